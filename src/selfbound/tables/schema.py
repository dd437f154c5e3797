"""How a training table was read, kept with the model so that later tables are read alike."""

import hashlib
import json
from dataclasses import asdict, dataclass, field

from selfbound.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # "number", "text" or "date"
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

    def spelled(self, label: object) -> str:
        """One of the model's labels as the table wrote it: the integer 1 may have been +1."""
        return self.spellings.get(str(label), str(label))

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        try:
            stored = json.loads(text)
            if (version := stored.pop("format_version")) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version!r}; try a newer selfbound")
            return cls(**{**stored, "columns": [Column(**entry) for entry in stored["columns"]]})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"not a description of a table that `fit` wrote ({error}).") from None
