"""Holding plain settings against a type, with messages that name the key."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from inspect import signature
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from selfbound.errors import InputError
from selfbound.experiments.config.settings import Tree

_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
_START_FROM_OURS = "A data set can start from one of ours, as with `defaults: [csv, _self_]`."
_PLAIN_WORDS = {
    "a valid boolean": "true or false",
    "a valid integer": "an integer",
    "a valid number": "a number",
    "a valid string": "text",
    "a valid array": "a list",
    "an object": "a mapping",
}
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(?:oc\.[\w.]+:)?(\.*)([\w.-]*)(?![\w.-]*:)")


@dataclass(frozen=True)
class References:
    """The dotted keys that interpolations refer to."""

    keys: frozenset[str] = frozenset()

    @classmethod
    def of(cls, *trees: Tree) -> "References":
        return cls(frozenset(key for tree in trees for key in _referred(tree, ())))

    def reach(self, key: str) -> bool:
        return any(within(key, other) or within(other, key) for other in self.keys)


def within(key: str, group: str) -> bool:
    return key == group or key.startswith(f"{group}.")


def parse(
    kind: Any, value: Any, where: str = "", read: Callable[[str], bool] = lambda key: False
) -> Any:
    """``value`` as ``kind``. Nothing is converted, and an unknown key must be ``read``."""
    text = json.dumps(value)
    try:
        return _adapter(kind).validate_json(text, strict=True, extra="forbid")
    except ValidationError as failure:
        errors, value = failure.errors(), json.loads(text)
    faults = [(_path(value, error["loc"], error["type"]), error) for error in errors]
    faults = [(path, error) for path, error in faults if not _helper(where, path, error, read)]
    if not faults:
        return _adapter(kind).validate_json(text, strict=True, extra="ignore")
    # Each side of a union complains, so take the deepest fault.
    path, error = max(faults, key=lambda fault: (len(fault[0]), fault[1]["type"] in _UNKNOWN))
    key = _dotted(where, path)
    if error["type"] in _UNKNOWN:
        schema = _adapter(kind).json_schema()
        known = [name for name in _keys_at(schema, path[:-1], schema) if name != "resolved"]
        lacking = any(at[:-1] == path[:-1] and e["type"] == "missing" for at, e in faults)
        remedy = f" {_START_FROM_OURS}" if lacking and path[0] == "dataset" else ""
        raise InputError(f"Nothing reads {key}. {_choices(path[-1], known)}{remedy}")
    if error["type"].startswith("missing"):
        remedy = f" {_START_FROM_OURS}" if path[0] == "dataset" else ""
        raise InputError(f"{key} is missing. Give it a value.{remedy}")
    forms = [other["msg"].removeprefix("Input should be ") for at, other in faults if at == path]
    wanted = " or ".join(dict.fromkeys(_PLAIN_WORDS.get(form, form) for form in forms))
    if error["input"] is None:
        raise InputError(f"{key} is blank. It must be {wanted}: fill it in, or delete it.")
    raise InputError(f"{key} cannot be {error['input']!r}. It must be {wanted}.")


def check_types(options: Tree, function: Callable[..., Any], where: str) -> None:
    """Hold each option against the annotation of the parameter that it goes to."""
    for name, kind in _annotations(function).items():
        if name in options:
            parse(kind, options[name], f"{where}.{name}")


@cache
def keywords(function: Callable[..., Any]) -> dict[str, bool]:
    """Each keyword-only parameter, and whether it needs a value."""
    parameters = signature(function).parameters.values()
    return {p.name: p.default is p.empty for p in parameters if p.kind is p.KEYWORD_ONLY}


def check_names(what: str, given: Iterable[Any], known: Iterable[str]) -> None:
    choices = list(known)
    for name in given:
        if name not in choices:
            raise InputError(f"Unknown {what}: {name!r}. {_choices(name, choices)}")


def _choices(name: Any, known: Collection[str]) -> str:
    close = get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"{hint}Known: {', '.join(known) or 'none'}."


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    hints = get_type_hints(getattr(function, "func", function), include_extras=True)
    return {name: hints[name] for name in keywords(function) if name in hints}


def _helper(where: str, path: list[Any], error: Any, read: Callable[[str], bool]) -> bool:
    return error["type"] in _UNKNOWN and read(_dotted(where, path))


def _path(value: Any, location: tuple[Any, ...], fault: str) -> list[Any]:
    """Pydantic's location without the names of the types in a union."""
    path = []
    for step in location:
        if step in (range(len(value)) if isinstance(value, list) else _keys(value)):
            path.append(step)
            value = value[step]
    return [*path, location[-1]] if fault.startswith("missing") else path


def _keys(value: Any) -> Collection[str]:
    return value if isinstance(value, Mapping) else ()


def _dotted(where: str, path: list[Any]) -> str:
    return ".".join(map(str, [where, *path] if where else path))


def _keys_at(part: Tree, path: list[Any], schema: Tree) -> list[str]:
    """The keys that a JSON schema allows in the mapping at ``path``."""
    if "$ref" in part:
        return _keys_at(schema["$defs"][part["$ref"].rpartition("/")[2]], path, schema)
    if "anyOf" in part:
        return [key for side in part["anyOf"] for key in _keys_at(side, path, schema)]
    if not path:
        return list(part.get("properties", ()))
    inner = part.get("properties", {}).get(path[0]) or part.get("items")
    inner = inner or part.get("additionalProperties")
    return _keys_at(inner, path[1:], schema) if isinstance(inner, dict) else []


def _referred(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, str) and "${" in value:
        for dots, key in _REFERENCE.findall(value):
            start = path[: -len(dots)] if dots else ()
            if name := ".".join([*start, key]).strip("."):
                yield name
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _referred(item, (*path, str(key)))
