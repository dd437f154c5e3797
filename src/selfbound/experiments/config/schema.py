"""The one way that settings are checked: by pydantic, against a type, naming the key at fault."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from inspect import signature
from typing import Any, Self, get_type_hints

from selfbound.errors import InputError

Tree = dict[str, Any]  # settings as they are composed and stored

_DERIVED = ("resolved", "candidates")  # fields that no file sets
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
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


@dataclass(frozen=True)
class Context:
    """``read`` says whether another setting refers to a key. ``stored`` marks a result's."""

    read: Callable[[str], bool] = lambda key: False
    stored: bool = False


class Settings:
    """The base of frozen dataclasses. pydantic checks their fields, and then calls ``checked``.

    They are no pydantic models, so that a job can hold its settings without importing pydantic.
    """

    def checked(self, context: Context) -> Self:
        """Apply the rules between the fields, and return the settings with what those imply."""
        return self

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.with_info_after_validator_function(
            lambda settings, info: settings.checked(info.context), handler(source)
        )


def parse(kind: Any, value: Any, where: str = "", context: Context | None = None) -> Any:
    """``value`` as ``kind``. Nothing is converted, and an unknown key must be read by another."""
    from pydantic import ValidationError

    text, context = json.dumps(value), context or Context()
    for extra in ("forbid", "ignore"):
        try:
            return _adapter(kind).validate_json(text, strict=True, extra=extra, context=context)
        except ValidationError as failure:
            errors, value = failure.errors(), json.loads(text)
        faults = [
            (path, error)
            for error in errors
            for path in [_path(value, error["loc"], error["type"])]
            if error["type"] not in _UNKNOWN or not context.read(_dotted(where, path))
        ]
        if faults:
            break
    raise _refusal(kind, faults, where)


def _refusal(kind: Any, faults: list[tuple[list[Any], Any]], where: str) -> InputError:
    if all(error["type"] == "value_error" for _, error in faults):
        broken = faults[0][1]["ctx"]["error"]  # one of our rules, which has its own words
        return broken if isinstance(broken, InputError) else InputError(str(broken))
    faults = [fault for fault in faults if fault[1]["type"] != "value_error"]
    # Each side of a union complains, so take the deepest fault.
    path, error = max(faults, key=lambda fault: (len(fault[0]), fault[1]["type"] in _UNKNOWN))
    key = _dotted(where, path)
    if error["type"] in _UNKNOWN:
        schema = _adapter(kind).json_schema()
        known = [name for name in _keys_at(schema, path[:-1], schema) if name not in _DERIVED]
        lacking = any(at[:-1] == path[:-1] and e["type"] == "missing" for at, e in faults)
        remedy = f" {_START_FROM_OURS}" if lacking and path[0] == "dataset" else ""
        return InputError(f"Nothing reads {key}. {_choices(path[-1], known)}{remedy}")
    if error["type"].startswith("missing"):
        remedy = f" {_START_FROM_OURS}" if path[0] == "dataset" else ""
        return InputError(f"{key} is missing. Give it a value.{remedy}")
    forms = [other["msg"].removeprefix("Input should be ") for at, other in faults if at == path]
    wanted = " or ".join(dict.fromkeys(_PLAIN_WORDS.get(form, form) for form in forms))
    if error["input"] is None:
        return InputError(f"{key} is blank. It must be {wanted}: fill it in, or delete it.")
    return InputError(f"{key} cannot be {error['input']!r}. It must be {wanted}.")


def check_types(options: Tree, function: Callable[..., Any], where: str) -> None:
    """Hold each option against the annotation of the parameter that it goes to."""
    for name, kind in _annotations(function).items():
        if name in options:
            parse(kind, options[name], f"{where}.{name}")


def check_annotated(options: Tree, function: Callable[..., Any], where: str) -> None:
    """The same for a user's function, whose annotations may name what no YAML can hold."""
    from pydantic import PydanticUserError

    with suppress(NameError):  # a name that only a type checker imports
        for name, parameter in signature(function, eval_str=True).parameters.items():
            if name in options and parameter.annotation is not parameter.empty:
                with suppress(PydanticUserError):
                    parse(parameter.annotation, options[name], f"{where}.{name}")


def imported(function: str) -> Callable[..., Any]:
    """The user's function that a setting names."""
    from selfbound.experiments.cache.hashing import hash_code
    from selfbound.experiments.cache.importing import import_function, module_of

    # Hashed first, so that an edit after the import is seen as one.
    hash_code(module_of(function))
    try:
        return import_function(function)
    except Exception as error:
        raise InputError(f"Cannot import {function}: {error!r}.") from error


def with_number_keys(options: Any) -> Any:
    """Settings travel as JSON, whose keys are text. This gives `{-1: 3}` its number back."""
    if isinstance(options, list):
        return list(map(with_number_keys, options))
    if not isinstance(options, dict):
        return options
    return {
        json.loads(str(key)) if _NUMBER.fullmatch(str(key)) else key: with_number_keys(value)
        for key, value in options.items()
    }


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
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@cache
def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    hints = get_type_hints(getattr(function, "func", function), include_extras=True)
    return {name: hints[name] for name in keywords(function) if name in hints}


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
