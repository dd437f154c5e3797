"""How a training table was read, kept with the model so that later tables are read alike."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

from selfbound.errors import InputError
from selfbound.files import picked, require_keys

_SCHEMA_1 = (
    *("target", "columns", "spellings", "fold", "missing"),
    *("separator", "encoding", "headerless_width"),
)
_COLUMN_1 = ("name", "kind", "unit", "convention", "categories")
# For each format version: the keys of the table, and of a column.
_KEYS = {1: (_SCHEMA_1, _COLUMN_1), 2: ((*_SCHEMA_1, "origin"), (*_COLUMN_1, "gaps", "grouped"))}
_MAX_REORDERED = 8


@dataclass(frozen=True)
class Column:
    name: str
    # "number", "text" or "duration"; "date" is read as days, and "moment" as a datetime64.
    kind: str
    unit: str = ""  # what stands beside each number: "kg", "%"
    convention: str = ""  # the decimal mark, or the order of day and month, where cells show one
    categories: list[str] = field(default_factory=list)
    gaps: float = 0.0  # the share of the voters' rows that had no value
    grouped: bool = False  # whether 52.300 stood for 52300, which pandas would not guess


@dataclass(frozen=True)
class Schema:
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
    version: int = 2

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def spelled(self, label: object) -> str:
        """One of the model's labels as the table wrote it: the integer 1 may have been +1."""
        return self.spellings.get(str(label), str(label))

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    def matching(self, fingerprint: str) -> "Schema | None":
        """This schema, if it has that fingerprint.

        That of version 1 depends on the order of the spellings, which a JSON tool may have sorted.
        """
        if self.fingerprint() == fingerprint:
            return self
        if self.version > 1 or len(self.spellings) > _MAX_REORDERED:
            return None
        head, tail = replace(self, spellings={}).to_json().split('\n "spellings": {}')
        start = hashlib.sha256(f'{head}\n "spellings": {{'.encode())
        lines = {f"\n  {json.dumps(k)}: {json.dumps(v)}": (k, v) for k, v in self.spellings.items()}
        for order in permutations(lines):
            digest = start.copy()
            digest.update(f"{','.join(order)}\n }}{tail}".encode())
            if digest.hexdigest() == fingerprint:
                return replace(self, spellings=dict(map(lines.__getitem__, order)))
        return None

    def to_json(self) -> str:
        keys, column_keys = _KEYS[self.version]
        content = {"format_version": self.version, **picked(self, keys)}
        content["columns"] = [picked(column, column_keys) for column in self.columns]
        return json.dumps(content, indent=1, sort_keys=self.version > 1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        try:
            stored: dict[str, Any] = json.loads(text)
            if (version := stored.pop("format_version")) not in _KEYS:
                raise ValueError(f"its format version is {version!r}; try a newer selfbound")
            keys, column_keys = _KEYS[version]
            columns = [Column(**require_keys(entry, column_keys)) for entry in stored["columns"]]
            stored["columns"] = columns
            return cls(**require_keys(stored, keys), version=version)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"not a description of a table that `fit` wrote ({error}).") from None
