"""Puts the parts of an operator into words."""

import json

from .model import Attribute, Checkpoint, Port, Update, Value


def value_words(value: Value | None) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def port_words(port: Port) -> str:
    dtypes, formats = (", ".join(dict.fromkeys(cells)) for cells in (port.dtypes, port.formats))
    depend = port.value_depend and f"valueDepend {port.value_depend}"
    return "; ".join(filter(None, (port.presence, dtypes, formats, depend, port.scalar)))


def attribute_words(attribute: Attribute) -> str:
    if attribute.required:
        return f"required {attribute.type}"
    return f"{attribute.type}, default {value_words(attribute.default)}"


def update_words(update: Update) -> str:
    default = f" = {value_words(update.default)} ({update.type})" if update.type else ""
    return f"{update.kind} {update.name}".strip() + f"{default}: {_one_line(update.remark)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def checkpoint_lines(checkpoint: Checkpoint) -> list[str]:
    updates = [
        f"    {update_words(each)}{'' if each.compatible else '  (incompatible)'}" for each in checkpoint.updates
    ]
    return [f"  checkpoint {checkpoint.version}: {_one_line(checkpoint.note)}", *updates]
