"""Says which vendor provides an operator or an aclnn function."""

from opp_pack.engine.model.errors import UsageError
from opp_pack.engine.model.feedback import OnMessage
from opp_pack.runtime.host import find_host
from opp_pack.runtime.lookup import WhichResult, look_up

from .context import StrPath, make_feedback, optional_path, pack_errors


@pack_errors()
def which(
    name: str, *, prefix: StrPath | None = None, chip: str | None = None, on_message: OnMessage | None = None
) -> WhichResult:
    """Every provider, in the runtime's order. There may be none. See `opp-pack which`."""
    if not name.removeprefix("aclnn"):
        raise UsageError("the name is empty", "Give an operator such as Add, or a function such as aclnnAdd.")
    host = find_host(optional_path(prefix))
    make_feedback(on_message).message(f"Operators: {host.opp} ({host.chosen})")
    return look_up(host, name, chip or "")
