"""A user's Hydra-style overrides of a whole workflow, and which of them were used."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from selfbound.errors import InputError
from selfbound.experiments.config.composing import GROUPS, assign, quoted
from selfbound.experiments.config.schema import Tree

# `dataset=wdbc,glass` is how a sweep says it, so a workflow takes that too.
_SUBSETS = {
    "datasets": "datasets",
    "dataset": "datasets",
    "algorithms": "algorithms",
    "algorithm": "algorithms",
    "grids": "grids",
    "without": "without",
}
_WORD_LISTS = ("overrides", "command_line")


def parse_word(word: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException:
        key, equals, value = word.partition("=")
        example = f'"{key}={quoted(value)}"' if equals else "KEY=VALUE"
        raise InputError(
            f"Hydra cannot read {word!r}. A value with accents, brackets or other signs needs "
            f"quotes that get past the shell: write {example}."
        ) from None


class Overrides:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._subsets: dict[str, list[str]] = {}
        self._added: dict[str, list[str]] = {}
        self._values: list[tuple[str, Any, bool]] = []
        for word in words:
            override = parse_word(word)
            key, add = override.key_or_group, override.is_add() or override.is_force_add()
            if key in _SUBSETS and not override.is_delete():
                listed = word.partition("=")[2].strip("[]").split(",")
                kind = _SUBSETS[key]
                names = self._added if add and kind in ("datasets", "algorithms") else self._subsets
                names.setdefault(kind, []).extend(name.strip(" '\"") for name in listed)
            elif override.is_sweep_override() or override.is_delete() or key in GROUPS:
                raise InputError(
                    f"A workflow cannot take {word!r}: its grids are in conf/experiment/. Give "
                    "one value to a key, or sweep with `selfbound run -m`."
                )
            else:
                self._values.append((key, override.value(), add))
        self._unused = dict.fromkeys((key for key, _, _ in self._values), "")
        for kind, names_of_kind in [*self._subsets.items(), *self._added.items()]:
            self._unused |= {f"{kind}={name}": "" for name in names_of_kind}

    @classmethod
    def from_snakemake(cls, config: Mapping[str, Any]) -> "Overrides":
        """Snakemake's keys cannot hold dots, so those are nested, or come in `overrides`."""
        nested = {k: v for k, v in config.items() if k not in (*_WORD_LISTS, "config_dir")}
        words = list(_words(nested))
        for given in (config.get(key) or [] for key in _WORD_LISTS):
            words += shlex.split(given) if isinstance(given, str) else map(str, given)
        return cls(words)

    def apply(
        self, tree: Tree, sections: Iterable[str] | None, names: Mapping[str, set[str]]
    ) -> dict[str, str]:
        """Set the keys under ``sections``, and map each as it was given to the key that was set.

        None stands for a fit's sections. ``algorithm.lacasse.solver`` applies only if
        ``names["algorithm"]`` holds "lacasse", and a target's key may leave out "experiment.".
        """
        applied = {}
        for given, value, add in self._values:
            own = given.partition(".")[0] in tree.get("experiment", ()) and sections is not None
            key = f"experiment.{given}" if own else given
            section, _, rest = key.partition(".")
            name, _, inner = rest.partition(".")
            if inner and name in names.get(section, ()):
                key = f"{section}.{inner}"
            elif add and inner and section in GROUPS and name not in tree[section]:
                continue  # meant for another file of that group
            wanted = (
                section in sections if sections else section not in ("experiment", "data", "seed")
            )
            if wanted and assign(tree, key, value, add=add):
                applied[given] = key
        return applied

    def note(self, given: str, unused_because: str | None = None) -> None:
        """Record that an override took effect, or why it did not in one place."""
        if unused_because is None:
            self._unused.pop(given, None)
        elif given in self._unused:
            self._unused[given] = f" ({unused_because})"

    def named(self, kind: str) -> tuple[list[str], list[str]]:
        """The data sets or algorithms that are to be kept, and those that are to be added."""
        return self._subsets.get(kind, []), self._added.get(kind, [])

    def keeps(self, kind: str, names: set[str]) -> bool:
        """Whether the subsets keep a grid, data set or algorithm that goes by these names."""
        for name in names:
            self.note(f"{kind}={name}")
            self.note(f"without={name}")
        if names.intersection(self._subsets.get("without", ())):
            return False
        kept, added = self.named(kind)
        return not kept or not names.isdisjoint([*kept, *added])

    def refuse_unused(self, targets: Iterable[str]) -> None:
        if self._unused:
            unused = ", ".join(key + why for key, why in sorted(self._unused.items()))
            raise InputError(
                f"Nothing in {' or '.join(targets)} matches {unused}. "
                "Check the spelling against conf/, or write +KEY=VALUE for a new option."
            )


def _words(nested: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for name, value in nested.items():
        key = above + str(name)
        if isinstance(value, Mapping) and value:
            yield from _words(value, f"{key}.")
        else:
            plain = (
                value if key.lstrip("+") in _SUBSETS and isinstance(value, str) else _text(value)
            )
            yield f"{'+' * ('+' in key)}{key.replace('+', '')}={plain}"


def _text(value: Any) -> str:
    """``value`` in Hydra's grammar. Simple text is bare, as Snakemake makes text of numbers."""
    if isinstance(value, list):
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, Mapping):
        return f"{{{','.join(f'{key}:{_text(item)}' for key, item in value.items())}}}"
    text = "null" if value is None else str(value)
    return text if re.fullmatch(r"[\w./+-]+", text, re.ASCII) else quoted(text)
