"""The nested tables of an experiment or a study, and their dotted keys, such as `task.modules`."""

import copy
import json
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from ...common.errors import InputError

Table = dict[str, Any]
_SPREADS = "reality.vary_"


def overridden(data: Mapping[str, Any], overrides: Sequence[str]) -> Table:
    """A copy. An override reads like `task.modules=5`."""
    result = copy.deepcopy(dict(data))
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not (key and equals and text):
            raise InputError(f"an override reads KEY=VALUE, such as task.modules=5, not {override!r}")
        _put(result, key, _parsed(text))
    return result


def set_by(overrides: Sequence[str]) -> Table:
    """The dotted keys that overrides set, with their values."""
    return as_written(overridden({}, overrides))


def flattened(data: Mapping[str, Any], prefix: str = "", keeps_no_spreads: bool = False) -> Table:
    """Nested tables as dotted keys."""
    flat: Table = {}
    for key, value in data.items():
        name = prefix + key
        is_kept = keeps_no_spreads and name.startswith(_SPREADS) and value == {}
        is_table = isinstance(value, Mapping) and not is_kept
        flat |= flattened(value, f"{name}.", keeps_no_spreads) if is_table else {name: value}
    return flat


def as_written(data: Mapping[str, Any]) -> Table:
    """A user's tables as dotted keys. An empty table of spreads is a value, which turns the task's own off."""
    return flattened(data, keeps_no_spreads=True)


def below(flat: Table, key: str) -> Table:
    """The entries of the table that `key` names."""
    return {own.removeprefix(f"{key}."): value for own, value in flat.items() if own.startswith(f"{key}.")}


def in_effect(flat: Table) -> Table:
    """Less the spreads of 0, which act as if they were not written."""
    return {key: value for key, value in flat.items() if value or not key.startswith(_SPREADS)}


def nested(flat: Table) -> Table:
    """Dotted keys as nested tables."""
    result: Table = {}
    for key, value in flat.items():
        _put(result, key, copy.deepcopy(value))  # a later key may be put into it
    return result


def shown(value: object) -> str:
    """A setting as a TOML file would write it, less the quotes."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def label(settings: Table) -> str:
    return ", ".join(f"{key} = {shown(value)}" for key, value in settings.items())


def _put(table: Table, key: str, value: Any) -> None:
    *path, last = key.split(".")
    for name in path:
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            raise InputError(f"cannot set {key}: {name} is not a table")
    table[last] = value


def _parsed(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        return text  # a shell has usually eaten the quotes of a string
