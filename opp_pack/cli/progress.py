"""A progress bar for work that takes long enough to want one."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from opp_pack.engine.model.feedback import OnProgress

_QUIET_SECONDS = 0.3  # loading rich takes a good part of a short run


@contextmanager
def progress_bar() -> Iterator[OnProgress | None]:
    bar = _Bar()
    try:
        yield bar.update if sys.stderr.isatty() else None
    finally:
        bar.hide()


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._progress: Progress | None = None

    def update(self, activity: str, done: int, total: int) -> None:
        if done >= total:
            self.hide()
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + 0.1
            progress = self._progress or self._show()
            progress.update(progress.task_ids[0], description=activity, completed=done, total=total, refresh=True)

    def hide(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None

    def _show(self) -> Progress:
        columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
        # No refresh thread: workers are forked while the bar shows.
        self._progress = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
        self._progress.add_task("")
        self._progress.start()
        return self._progress
