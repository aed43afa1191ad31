"""What the API's functions share: their arguments, their errors, and the choice of the prefix."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from opp_pack.engine.cann.layout import default_install_path, vendor_prefix, version_directory
from opp_pack.engine.model.errors import PackError, UsageError, as_pack_error
from opp_pack.engine.model.feedback import Feedback, OnMessage, OnProgress
from opp_pack.engine.model.paths import STATE_DIR
from opp_pack.project import find_project

type StrPath = str | os.PathLike[str]


class _CallbackFailed(Exception):
    """Carries a callback's exception past the code that would take it for a failure of its own."""


@contextmanager
def pack_errors() -> Iterator[None]:
    """Decorates each function of the API, so that its callers have one exception to catch."""
    try:
        yield
    except OSError as error:
        raise as_pack_error(error) from error
    except _CallbackFailed as failure:
        raise failure.args[0] from failure.args[0].__cause__


def make_feedback(on_message: OnMessage | None, on_progress: OnProgress | None = None) -> Feedback:
    silent = Feedback()
    return Feedback(_guarded(on_message or silent.message), _guarded(on_progress or silent.progress))


def _guarded[**P](callback: Callable[P, object]) -> Callable[P, object]:
    def call(*arguments: P.args, **keywords: P.kwargs) -> object:
        try:
            return callback(*arguments, **keywords)
        except (OSError, PackError) as error:
            raise _CallbackFailed(error) from None

    return call


def optional_path(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def one_or_more(values: str | Iterable[str] | None) -> list[str]:
    return [values] if isinstance(values, str) else list(dict.fromkeys(values or ()))


def require_known(option: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f'unknown {option} "{name}"', f"--{option} takes {', '.join(known)}.")


def choose_prefix(given: StrPath | None, project: StrPath | None, feedback: Feedback) -> str:
    """The choice is always reported, because sudo drops $ASCEND_HOME_PATH and the default then differs."""
    if given == "":
        raise UsageError("--prefix is empty")
    if given:
        path, origin = os.path.expanduser(given), "from --prefix"
    elif configured := (settings := find_project(project)).path("prefix"):
        path, origin = configured, f"from {settings.file}"
    elif variable := os.environ.get("ASCEND_HOME_PATH"):
        path, origin = variable, "from $ASCEND_HOME_PATH"
    else:
        path, origin = version_directory(default_install_path()), "the default"
    if path.startswith("~"):
        raise PackError(f"there is no home directory for {path}", "Give --prefix in full.")
    path = os.path.abspath(path)
    feedback.message(f"Prefix: {path} ({origin})")
    return path


def existing_prefix(given: StrPath | None, project: StrPath | None, feedback: Feedback) -> str:
    """For a command that works on what is installed. In a CANN 8 toolkit, that lies behind the link latest/opp."""
    path = choose_prefix(given, project, feedback)
    return path if os.path.lexists(os.path.join(path, STATE_DIR)) else behind_opp_link(path, feedback)


def behind_opp_link(path: str, feedback: Feedback) -> str:
    prefix = vendor_prefix(path)
    if prefix != path:
        feedback.message(f"Prefix: {prefix} (where {path}/opp leads)")
    return prefix
