"""Opens any source."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from opp_pack.engine.model.feedback import Feedback
from opp_pack.project import Project

from .options import SourceOptions
from .recognition import kind_of, recognise
from .source import Request, Source
lazy from .manifest import manifest_source

__all__ = ["kind_of", "open_source"]


@contextmanager
def open_source(
    path: str | None,
    options: SourceOptions,
    project: Project,
    feedback: Feedback,
    scratch: Callable[[], int] | None = None,
) -> Iterator[Source]:
    """Without a path, the project's manifest. Content can be read until the block ends. See `Request.scratch`."""
    opener = recognise(path)[1] if path else None
    with ExitStack() as resources:
        request = Request(path or "", options, feedback, resources, scratch)
        source = opener(request) if opener else manifest_source(path, request, project)
        request.require_arch(source)
        yield source
