"""A user's Hydra-style overrides of a whole workflow, and which of them were used."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from selfbound.errors import InputError
from selfbound.experiments.composing import GROUPS, assign, plain_errors
from selfbound.experiments.settings import Settings

# `dataset=wdbc,glass` is how a sweep says it, so a workflow takes that too.
_SUBSETS = {
    "datasets": "datasets",
    "dataset": "datasets",
    "algorithms": "algorithms",
    "algorithm": "algorithms",
    "grids": "grids",
    "without": "without",
}


class Overrides:
    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._subsets: dict[str, list[str]] = {}
        self._values: list[tuple[str, Any, bool]] = []
        with plain_errors():
            parsed = OverridesParser.create().parse_overrides(words)
        for word, override in zip(words, parsed, strict=True):
            key = override.key_or_group
            if key in _SUBSETS:
                listed = word.partition("=")[2].strip("[]").split(",")
                self._subsets[_SUBSETS[key]] = [name.strip(" '\"") for name in listed]
            elif override.is_sweep_override() or override.is_delete() or key in GROUPS:
                raise InputError(
                    f"A workflow cannot take {word!r}: its grids are in conf/experiment/. Give "
                    "one value to a key, or sweep with `selfbound run -m`."
                )
            else:
                add = override.is_add() or override.is_force_add()
                self._values.append((key, override.value(), add))
        self._unused = {key for key, _, _ in self._values}
        self._unused |= {f"{kind}={n}" for kind, names in self._subsets.items() for n in names}

    @classmethod
    def from_snakemake(cls, config: Mapping[str, Any]) -> "Overrides":
        """Snakemake's keys cannot hold dots, so those come in `--config overrides="a.b=1 c=2"`."""
        given = config.get("overrides") or []
        words = shlex.split(given) if isinstance(given, str) else list(given)
        for key, value in config.items():
            if key not in ("overrides", "config_dir"):
                text = f"[{','.join(map(str, value))}]" if isinstance(value, list) else value
                words.append(f"{key}={text}")
        return cls(words)

    def apply(self, tree: Settings, sections: Iterable[str], names: Mapping[str, set[str]]) -> None:
        """Set the keys under ``sections``.

        ``algorithm.lacasse.solver`` applies only if ``names["algorithm"]`` holds "lacasse", and a
        key of the experiment may leave out its "experiment.".
        """
        for given, value, add in self._values:
            key = f"experiment.{given}" if given in tree.get("experiment", ()) else given
            section, _, rest = key.partition(".")
            name, _, inner = rest.partition(".")
            if inner and name in names.get(section, ()):
                key = f"{section}.{inner}"
            elif add and inner and section in GROUPS and name not in tree[section]:
                continue  # meant for another file of that group
            if section in sections and assign(tree, key, value, add=add):
                self._unused.discard(given)

    def keeps(self, kind: str, names: set[str]) -> bool:
        """Whether the subsets keep a grid, data set or algorithm that goes by these names."""
        self._unused -= {f"{subset}={name}" for subset in (kind, "without") for name in names}
        if names.intersection(self._subsets.get("without", ())):
            return False
        return kind not in self._subsets or bool(names.intersection(self._subsets[kind]))

    def refuse_unused(self, targets: Iterable[str]) -> None:
        if self._unused:
            raise InputError(
                f"Nothing in {' or '.join(targets)} matches {', '.join(sorted(self._unused))}. "
                "Check the spelling against conf/, or write +KEY=VALUE for a new option."
            )
