"""How a training table was read, kept with the model so that later tables are read alike."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

from selfbound.errors import InputError
from selfbound.files import require_keys

FORMAT_VERSION = 3

_TABLE_1 = (
    *("target", "columns", "spellings", "fold", "missing"),
    *("separator", "encoding", "headerless_width"),
)
_TABLE_2 = (*_TABLE_1, "origin")
_TABLE_3 = (*_TABLE_2, "unused", "rows_per_subject", "time_convention", "flags", "counts_ticks")
_COLUMN_1 = ("name", "kind", "unit", "convention", "categories")
_COLUMN_2 = (*_COLUMN_1, "gaps", "grouped")
_COLUMN_3 = (*_COLUMN_2, "rare", "magnitudes")
_KEYS = {1: (_TABLE_1, _COLUMN_1), 2: (_TABLE_2, _COLUMN_2), 3: (_TABLE_3, _COLUMN_3)}
_MAX_REORDERED = 8


@dataclass(frozen=True)
class Column:
    """One feature. The shares and magnitudes are those of the training rows."""

    name: str
    # "number", "text" (categories), "words" (free text) or "duration"; "date" is read as days, and
    # "moment" as a datetime64. "constant" is an id that a pipeline gets as zeros.
    kind: str
    unit: str = ""  # what stands beside each number: "kg", "%"
    convention: str = ""  # the decimal mark, or the order of day and month, where cells show one
    categories: list[str] = field(default_factory=list)  # without the rare ones
    gaps: float = 0.0  # the share of rows without a value
    grouped: bool = False  # whether 52.300 stood for 52300, which pandas would not guess
    rare: float = 0.0  # the share of rows with a value that is not among the categories
    magnitudes: list[int] = field(default_factory=list)  # powers of two; see ``coverage``


@dataclass(frozen=True)
class Schema:
    """The content of ``table.json``."""

    target: str
    columns: list[Column]
    spellings: dict[str, str] = field(default_factory=dict)  # of each label, by its canonical form
    fold: bool = False  # whether letter case and the spelling of numbers are ignored
    missing: list[str] = field(default_factory=list)
    separator: str = ""  # "" for Excel and Parquet
    encoding: str = ""  # "" unless the user named it
    headerless_width: int = 0  # 0 if the columns had names
    # "file" for `selfbound fit` and "frame" for Python; "encoder" where a model of format 1, which
    # has no schema, leaves only its encoder to go by.
    origin: str = "file"
    unused: list[int] = field(default_factory=list)  # the positions in X of the columns left out
    rows_per_subject: int = 1
    time_convention: str = ""  # of the column of times
    flags: dict[str, Any] = field(default_factory=dict)  # that found the table in its file
    counts_ticks: bool = False  # whether a duration among numbers is its count of any tick
    # A certificate holds the digest of the text that was written, so a migration keeps that text.
    written: str = field(default="", repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def spelled(self, label: object) -> str:
        """One of the model's labels as the table wrote it: the integer 1 may have been +1."""
        return self.spellings.get(str(label), str(label))

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    def matching(self, fingerprint: str) -> "Schema | None":
        """This schema, if it has that fingerprint."""
        if self.fingerprint() == fingerprint:
            return self
        written = _with_spellings_in_order(self.written, fingerprint)
        return replace(self, written=written) if written else None

    def to_json(self) -> str:
        if self.written:
            return self.written
        content = vars(self) | {"columns": list(map(vars, self.columns))}
        return _text(content, FORMAT_VERSION)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        try:
            content: dict[str, Any] = json.loads(text)
            if (version := content.pop("format_version")) not in _KEYS:
                raise ValueError(f"its format version is {version!r}; try a newer selfbound")
            keys, column_keys = _KEYS[version]
            for entry in require_keys(content, keys)["columns"]:
                require_keys(entry, column_keys)
            written = "" if version == FORMAT_VERSION else _text(content, version)
            for step in range(version, FORMAT_VERSION):
                content = _MIGRATIONS[step](content)
            content["columns"] = [Column(**entry) for entry in content["columns"]]
            return cls(**content, written=written)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"not a description of a table that `fit` wrote ({error}).") from None


def _text(content: dict[str, Any], version: int) -> str:
    keys, column_keys = _KEYS[version]
    ordered = {"format_version": version, **{key: content[key] for key in keys}}
    ordered["columns"] = [{key: entry[key] for key in column_keys} for entry in content["columns"]]
    return json.dumps(ordered, indent=1, sort_keys=version > 1) + "\n"


def _to_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """Nothing is known of the gaps, so any share of them passes."""
    columns = [entry | {"gaps": 1.0, "grouped": False} for entry in content["columns"]]
    return content | {"columns": columns, "origin": "file", "counts_ticks": True}


def _to_version_3(content: dict[str, Any]) -> dict[str, Any]:
    """Without magnitudes no unit is checked. Among many categories, new ones are to be expected."""
    unknown = {"gaps": 1.0} if content["origin"] == "encoder" else {}
    columns = [
        entry | unknown | {"rare": float(not 0 < len(entry["categories"]) <= 20)}
        for entry in content["columns"]
    ]
    return content | {"columns": columns}


_MIGRATIONS = {1: _to_version_2, 2: _to_version_3}


def _with_spellings_in_order(written: str, fingerprint: str) -> str | None:
    """Version 1's digest depends on the spellings' order, which a JSON tool may have changed."""
    content = json.loads(written or "{}")
    if content.get("format_version") != 1 or len(content["spellings"]) > _MAX_REORDERED:
        return None
    head, tail = _text(content | {"spellings": {}}, 1).split('\n "spellings": {}')
    head += '\n "spellings": {'
    start = hashlib.sha256(head.encode())
    lines = [f"\n  {json.dumps(k)}: {json.dumps(v)}" for k, v in content["spellings"].items()]
    for order in permutations(lines):
        digest = start.copy()
        digest.update((rest := f"{','.join(order)}\n }}{tail}").encode())
        if digest.hexdigest() == fingerprint:
            return head + rest
    return None
