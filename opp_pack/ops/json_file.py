"""Parses a JSON file, and says where it is broken."""

import json
from typing import Any

from opp_pack.engine.model.errors import PackError


def parse_json(data: bytes, path: str, **hooks: Any) -> Any:
    try:
        return json.loads(data, **hooks)
    except json.JSONDecodeError as error:
        message = f"not valid JSON at column {error.colno}: {error.msg}"
        raise PackError(message, where=f"{path}:{error.lineno}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PackError("not UTF-8 text, as JSON must be", where=f"{path}:{line}") from None
    except ValueError as error:
        raise PackError(str(error), where=path) from None
    except RecursionError:
        raise PackError("the JSON is nested too deeply", where=path) from None
