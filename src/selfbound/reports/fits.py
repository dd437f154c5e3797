"""Fits as tables and figures name them, and the choice of fits by their settings."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import compress
from typing import Any

import pandas as pd

from selfbound.errors import InputError
from selfbound.experiments.cache.cache import digest
from selfbound.experiments.results import repeats
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.merging import refuse_disagreement
from selfbound.experiments.results.records import Record
from selfbound.rendering.formulas import with_formulas
from selfbound.rendering.names import MARKS, method_name

_SYNONYMS = {"voters.name": "voters", "task": "dataset", "method": "algorithm"}
_NONE = "–"


@dataclass(frozen=True)
class Fits:
    """Rows of results, in which ``repeat`` is equal for exactly those that may be averaged.

    ``keys`` are `dataset`, `algorithm` and the settings that differ, which together tell all
    repeats apart. ``texts`` has what is printed for each key, with the index of ``table``.
    """

    table: pd.DataFrame
    texts: pd.DataFrame

    @classmethod
    def of(
        cls, results: Results, rows: pd.DataFrame | None = None, asked: Sequence[str] = ()
    ) -> "Fits":
        """The fits that succeeded among ``rows`` of ``results.table``, each of them once.

        A path that only repeats its task's name is no key, unless it is ``asked`` for.
        """
        rows = results.table if rows is None else rows
        once: dict[str, int] = {}
        for index in rows.index[rows["status"] == "ok"]:
            if not results.fit_keys[index]:  # a row of a grid's own function
                continue
            first = once.setdefault(results.fit_keys[index], index)
            refuse_disagreement(*((results.records[i], results.folder) for i in (first, index)))
        table = rows.loc[list(once.values())].astype({"certified": bool, "seed": int})
        records = [results.records[index] for index in table.index]
        identities = [results.identities[index] for index in table.index]
        table["repeat"] = list(map(digest, identities))
        table["draw"] = list(map(repeats.draw_of, records))
        table["large"] = [bool(record["settings"]["dataset"].get("large")) for record in records]
        table["own_bound"] = list(map(repeats.has_own_bound, records))
        texts = {"dataset": _task_names(table)}
        swept = [key for key in results.swept if key != "dataset.path" or key in asked]
        for key in repeats.differences(identities, swept):
            name = _SYNONYMS.get(key, key)
            values = [repeats.value_of(each, key) for each in identities]
            table[name] = pd.Series(values, table.index, dtype=object).infer_objects()
            texts[name] = _distinct_texts(values, short=key.startswith("inputs."))
        fits = cls(table, pd.DataFrame(texts, table.index, dtype=str))
        fits.texts["algorithm"] = _method_names(fits, records)
        _refuse_unknown_changes(
            fits, ["data" not in record.get("inputs", {}) for record in records]
        )
        return fits

    def keys(self, *owners: str) -> list[str]:
        """The keys of the ``dataset``, the ``shared`` ones or those of the ``algorithm``."""
        return [
            key
            for owner in owners or ("dataset", "shared", "algorithm")
            for key in sorted(self.texts, key=lambda key: key != owner)
            if repeats.owner(key) == owner
        ]

    def settings(self, *owners: str) -> list[str]:
        return [key for key in self.keys(*owners) if key not in ("dataset", "algorithm")]

    def labels(self, keys: Sequence[str]) -> pd.Series:
        """Such as ``Alg.3, n_trees=10``. A name leaves out settings that do not differ under it."""
        # A key is written as its last part, unless another key ends in the same way.
        ends = [key.rpartition(".")[2] for key in self.texts]
        parts = []
        for key in keys:
            text, owner, end = self.texts[key], repeats.owner(key), key.rpartition(".")[2]
            if key != owner:
                text = f"{end if ends.count(end) == 1 else key}=" + text
                if owner in keys:
                    names = self.texts[owner].map(unmarked if owner == "algorithm" else str)
                    text = text.where(text.groupby(names).transform("nunique") > 1, "")
            parts.append(text)
        labels = [", ".join(filter(None, row)) for row in zip(*parts, strict=True)]
        return pd.Series(labels if keys else "", self.table.index, dtype=str)

    def in_order(self, keys: Sequence[str]) -> "Fits":
        """Sorted by these keys: numbers rise, and anything else stays in order of appearance."""
        places = pd.DataFrame(
            {
                key: self.table[key] if self.is_number(key) else pd.factorize(self.texts[key])[0]
                for key in keys
            },
            self.table.index,
        )
        return self.only(places.sort_values(list(keys), kind="stable").index)

    def is_number(self, key: str) -> bool:
        return key in self.settings() and self.table[key].dtype.kind in "if"

    def only(self, rows: Any) -> "Fits":
        return Fits(self.table.loc[rows], self.texts.loc[rows])

    def clipped(self) -> "Fits":
        """With bounds of at most 1, as users get them. Say so with `clipping_notes`."""
        bounds = self.table["bound"]
        return replace(
            self, table=self.table.assign(bound=bounds.clip(upper=1), clipped=bounds > 1)
        )

    def named(self, **keys: Sequence[str]) -> pd.DataFrame:
        """``table``, with a column of `labels` for each list of keys."""
        return self.table.assign(**{name: self.labels(each) for name, each in keys.items()})


def chosen_rows(results: Results, where: Sequence[Mapping[str, Sequence[Any]]]) -> pd.DataFrame:
    """The rows that meet any one of the mappings in all of its keys, in the order of its values."""
    table, identities, chosen = results.table, results.identities, []
    for wanted in where:
        places = {}
        for key, values in wanted.items():
            if key in table:
                found = list(table[key])
            elif any(key in each for each in identities):
                found = [repeats.value_of(each, key) for each in identities]
            else:
                raise unknown_key(key, [*table, *(k for each in identities for k in each)])
            place = {_plainly(value): index for index, value in enumerate(values)}
            places[key] = [place.get(_plainly(value)) for value in found]
        ranks = pd.DataFrame(places, table.index, dtype=float).dropna()
        chosen += list(ranks.sort_values(list(places), kind="stable").index)
    return table.loc[list(dict.fromkeys(chosen))]


def known_key(key: str, results: Results) -> str:
    """A user's name for a key of `Fits`."""
    key = _SYNONYMS.get(key, key)
    known = ["dataset", "algorithm", "voters", "inputs.data", "inputs.code", "inputs.versions"]
    known += [name for identity in results.identities for name in identity]
    if key not in known or key == "certificate":
        raise unknown_key(key, known)
    return key


def unknown_key(key: str, known: Sequence[str]) -> InputError:
    ending = [each for each in dict.fromkeys(known) if each.endswith(f".{key}")]
    close = ending or get_close_matches(key, [each for each in known if each != key], n=1)
    hint = f"Did you mean {close[0]!r}?" if close else "Name one such as dataset or voters.n_trees."
    return InputError(f"These results have no setting {key!r} to arrange or choose by. {hint}")


def input_notes(fits: Fits) -> list[str]:
    """What a hash among the settings means."""
    changed = [key.removeprefix("inputs.") for key in fits.settings() if key.startswith("inputs.")]
    note = (
        f"Some fits were made with other {' and '.join(changed)}, so they stand apart under a hash "
        "of it. Run the older ones again to bring them together."
    )
    return [note] * bool(changed)


def unmarked(name: str) -> str:
    return name.rstrip("".join(MARKS))


def title_of(record: Record) -> str:
    """How tables name the algorithm of a record."""
    title = record["settings"]["algorithm"].get("title")
    return with_formulas(str(title)) if title else method_name(record["row"]["algorithm"])


def setting_text(value: object) -> str:
    if value is None or (isinstance(value, float) and pd.isna(value)):
        return _NONE
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _plainly(value: Any) -> Any:
    """So that 1e-6, "1e-06" and "0.000001" are one value, and likewise True and "true"."""
    text = "null" if value is None else str(value).strip().lower()
    try:
        return "null" if text in ("nan", "none") else float(text)
    except ValueError:
        return text


def _distinct_texts(values: Sequence[Any], short: bool) -> list[str]:
    exact = [json.dumps(value) for value in values]
    texts = [setting_text(value)[: 6 if short else None] for value in values]
    return texts if len(set(texts)) == len(set(exact)) else exact


def _task_names(table: pd.DataFrame) -> list[str]:
    """The title, and the name beside it where two data sets share a title."""
    pairs = zip(table["dataset"], table["dataset_title"].fillna(table["dataset"]), strict=True)
    titles = {name: str(title) for name, title in pairs}
    shared = pd.Series(titles, dtype=str).duplicated(keep=False)
    return [
        f"{titles[name]} ({name})" if shared[name] and titles[name] != name else titles[name]
        for name in table["dataset"]
    ]


def _method_names(fits: Fits, records: list[Record]) -> pd.Series:
    """``A on B`` is the bound A, of the weights that B learned."""
    table = fits.table
    # A learner of the user's has no bound of its own, and gets that of its `method`.
    borrowed: dict[tuple[str, str, Any], dict[str, None]] = defaultdict(dict)
    kinds = []
    for record in records:
        row, algorithm = record["row"], record["settings"]["algorithm"]
        kinds.append((row["algorithm"], row["certificate"], algorithm.get("method")))
        if "." in (algorithm.get("learn") or "") and row["certificate"] == "own" and row["method"]:
            # The row names the winner of `auto`, which had only a share of δ.
            shared = (record.get("certificate") or {}).get("alternatives")
            auto = shared and algorithm.get("method") == "auto"
            borrowed[kinds[-1]][method_name("auto" if auto else row["method"])] = None
    firsts = {record["row"]["algorithm"]: record for record in reversed(records)}
    titles = {name: title_of(record) for name, record in firsts.items()}
    names = {}
    for kind in dict.fromkeys(kinds):
        bound = " or ".join(sorted(borrowed[kind])) if kind[1] == "own" else method_name(kind[1])
        names[kind] = f"{bound} on {titles[kind[0]]}" if bound else titles[kind[0]]
    # Two algorithms may have one title.
    owners = Counter(name for name, _ in {(name, kind[:2]) for kind, name in names.items()})
    names = {k: f"{name} ({k[0]})" if owners[name] > 1 else name for k, name in names.items()}
    texts = pd.Series([names[kind] for kind in kinds], table.index, dtype=str)
    # One fit without a certificate is enough for the mark on all the means that it enters.
    variants = [texts, *(fits.texts[key] for key in fits.settings("shared", "algorithm"))]
    own = table["own_bound"].astype(bool)
    marks = {"†": ~table["certified"] & ~own, "‡": own, "*": table["covers"] == "stochastic vote"}
    marked = pd.DataFrame(marks).groupby(variants).transform("any")
    ends = ["".join(compress(marks, row)) for row in marked.to_numpy()]
    return texts + pd.Series(ends, table.index, dtype=str)


def _refuse_unknown_changes(fits: Fits, unknown: list[bool]) -> None:
    """Records that do not say what data made them may still betray a change."""
    if not any(unknown):
        return
    table = fits.named(task=fits.keys("dataset"))
    # Later ones may differ for another reason: some voters take their task unscaled.
    prints = table["fingerprint"].where(unknown)
    data = prints.groupby([table["task"], table["seed"]]).transform("nunique") > 1
    for _, fit in table[data].head(1).iterrows():
        raise InputError(
            f"The results for {fit['task']} with seed {fit['seed']} were made from different data "
            "or code under the same settings. Report their folders apart, or run the older again."
        )
