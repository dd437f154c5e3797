"""How a training table was read, kept with the model so that later tables are read alike."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from selfbound.errors import InputError

FORMAT_VERSION = 1
KINDS = ("number", "text", "date")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    unit: str = ""  # what stands beside each number: "kg", "%"
    convention: str = ""  # the decimal mark, or the order of day and month, where cells show one
    categories: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Schema:
    target: str
    columns: list[Column]
    spellings: dict[str, str]  # how the table wrote each label, by its canonical form
    fold: bool  # whether letter case and the spelling of numbers are ignored
    missing: list[str]
    separator: str  # "" for Excel and Parquet
    encoding: str  # "" unless the user named it
    headerless_width: int  # 0 if the table had a header

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        try:
            stored = json.loads(text)
            if (version := stored.pop("format_version")) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version!r}; try a newer selfbound")
            schema = cls(**{**stored, "columns": [Column(**entry) for entry in stored["columns"]]})
            if not (schema.columns and all(map(_well_typed, [schema, *schema.columns]))):
                raise ValueError("an entry has the wrong type")
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"not a description of a table that `fit` wrote ({error}).") from None
        return schema


def _well_typed(record: Any) -> bool:
    for name, declared in record.__annotations__.items():
        value = getattr(record, name)
        if type(value) is not getattr(declared, "__origin__", declared):
            return False
        inner = value.values() if isinstance(value, dict) else value
        if str in getattr(declared, "__args__", ()) and any(type(x) is not str for x in inner):
            return False
    return not isinstance(record, Column) or (
        record.kind in KINDS and record.convention in ("", "point", "comma", "dmy", "mdy")
    )
