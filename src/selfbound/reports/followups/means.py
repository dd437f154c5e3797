"""A run's means over the seeds, under the names that the published results go by."""

from typing import Any

import numpy as np
import pandas as pd

from selfbound.core.bounds.values import TIE
from selfbound.experiments.fits.published.slips import Slips
from selfbound.experiments.results.folder import Results
from selfbound.reports.averages import over_repeats
from selfbound.reports.fits import Fits

NOTEBOOKS, THESIS = "zantedeschi2021_notebooks", "viallard_thesis_results"
KEYS = ["source", "voters", "dataset", "method", "metric"]

_DATASETS = {"a1a": "adult", "svmguide1": "svmguide", "tictactoe_ordinal": "tictactoe"}
_DATASETS |= {"cod_rna": "codrna"}
_METHODS = {"tandem": "second_order", "dirichlet": "dirichlet_exact"}
_STUMPS = "stumps_10_per_feature"
# Our grid and voters, and the source and voters of the published rows that they stand beside.
_PROTOCOLS = {
    ("stumps_published", "stumps_published"): (NOTEBOOKS, _STUMPS),
    ("stumps", "stumps"): (NOTEBOOKS, _STUMPS),
    ("halves", "forest_halves"): (NOTEBOOKS, "two_forests_100_trees_each"),
    ("thesis", "stumps_published"): (THESIS, _STUMPS),
    ("thesis", "stumps_inner"): (THESIS, _STUMPS),
    ("thesis", "trees"): (THESIS, "forest_100_trees"),
    ("thesis", "trees_halves"): (THESIS, "two_forests_50_trees_each"),
    ("thesis_moons", "stumps_published"): (THESIS, "stumps_{}_per_feature"),
    ("thesis_moons", "stumps_inner"): (THESIS, "stumps_{}_per_feature"),
}
_REPEAT = ["repeat", "seed", "draw"]
_OF_THE_DATA = {"fixed", "training_file", "even_moons", "inner_stumps"}


def means(results: Results) -> pd.DataFrame:
    """A row for each grid, set of switches and published mean; ``switches`` is "" for none."""
    keys, table = ["grid", "switches", *KEYS], results.table
    compared = [pair in _PROTOCOLS for pair in zip(table["grid"], table["voters"], strict=True)]
    fits = Fits.of(results, table[compared]).table
    rows = [
        (*row, *fits.loc[index, _REPEAT])
        for index in fits.index
        for row in _in_published_terms(results, index)
    ]
    values = pd.DataFrame(rows, columns=[*keys, "ours", *_REPEAT]).astype({"ours": float})
    found = over_repeats(values, keys, ["ours"]).dropna(subset="ours").drop(columns="unit")
    return found.rename(columns={"ours_sd": "our_std", "count": "seeds"}).reset_index()


def switches(settings: dict[str, Any]) -> list[str]:
    """What a fit does as its authors did and `followups` does not."""
    dataset = settings["dataset"]
    choices = (
        dataset.get("split", {}).get("kind"),
        dataset["source"].get("reader"),
        settings["voters"].get("family"),
    )
    slips = Slips(**settings["algorithm"].get("slips", {}))
    return [name for name in choices if name in _OF_THE_DATA] + slips.names


def _in_published_terms(results: Results, index: int) -> list[tuple[Any, ...]]:
    row, settings = (results.records[index][key] for key in ("row", "settings"))
    source, voters = _PROTOCOLS[row["grid"], row["voters"]]
    dataset = _DATASETS.get(row["dataset"], row["dataset"])
    method = _METHODS.get(row["algorithm"], row["algorithm"])
    if row["grid"] == "thesis_moons":
        # Our own stumps spend one more threshold, on the minimum.
        cuts = settings["voters"]["thresholds"] - (row["voters"] == "stumps_published")
        dataset, voters = f"moons_noise0.02_m{row['m']}", voters.format(cuts)
        if samples := settings["algorithm"]["options"].get("samples"):
            method = f"dirichlet_mc_{samples}_draws"
    tested = {"test_stochastic_risk" if "dirichlet" in method else "test_error": row["test_risk"]}
    if row["grid"] == "halves" and "test_error" in tested:
        tested = {"test_half_error": _half_error(results, index)}
    names = row["grid"], ", ".join(switches(settings)), source, voters, dataset, method
    return [(*names, *pair) for pair in {"bound": row["bound"], **tested}.items()]


def _half_error(results: Results, index: int) -> float:
    """The notebooks average the two forests' half-errors; results.csv has the merged vote's."""
    votes = results.votes(index)
    wrong = np.hsplit(votes.test_votes != votes.test_y[:, None], 2)
    halves = np.split(results.vote(index).weights, 2)
    return sum(
        weights.sum() * np.mean(errors @ weights / weights.sum() >= 0.5 - TIE)
        for errors, weights in zip(wrong, halves, strict=True)
    )
