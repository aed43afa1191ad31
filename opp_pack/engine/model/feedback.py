"""How the engine talks to its caller. It never prints."""

from __future__ import annotations

from typing import Callable, NamedTuple

OnMessage = Callable[[str], object]
# Called with what is being done, the bytes done and the bytes in all. The last call has them equal.
OnProgress = Callable[[str, int, int], object]


class Feedback(NamedTuple):
    message: OnMessage = lambda text: None
    progress: OnProgress = lambda activity, done, total: None
