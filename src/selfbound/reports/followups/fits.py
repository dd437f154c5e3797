"""The fits as the tables and figures name them, and their means over the seeds."""

from collections.abc import Sequence

import pandas as pd

from selfbound.experiments.results.folder import Results
from selfbound.rendering.names import method_name
from selfbound.reports.fits import Fits, over_repeats
from selfbound.reports.provenance import grid_rows

# The later papers call two of the first paper's methods by other names.
_NAMES = {
    "first_order": "First order",
    "tandem": "Second order",
    "factor_two": "Dirichlet mean",
    "factor_two_mc": "Dirichlet MC mean",
    "plurality": "Plurality margin",
}
_WEIGHTS = {"holdout": "Uniform", "dirichlet_margin": "Margin"}


def name(algorithm: str) -> str:
    return _NAMES.get(algorithm, method_name(algorithm))


def named_fits(results: Results, grid: str) -> pd.DataFrame:
    """A grid's rows, with bounds clipped at 1 as users get them, and these columns:

    ``certifier``, the key of what gave the bound; ``weights``, the name of what trained the vote;
    ``label``, a name for the two together; ``stochastic``. ``dataset_title`` names the task and
    the settings that differ on it.
    """
    described = Fits.of(results, grid_rows(results, grid))
    fits = described.table
    # Other data, another δ, or a second setting of one method get a column or panel of their own.
    cells = [described.texts["dataset"], fits["algorithm"], fits["certificate"]]
    varied = [
        key
        for key in described.settings()
        if key in [*described.settings("dataset"), "delta"]
        or (described.texts[key].groupby(cells).nunique() > 1).any()
    ]
    own = fits["certificate"] == "own"
    certifier = fits["algorithm"].where(own, fits["certificate"])
    weights = fits["algorithm"].map(lambda key: _WEIGHTS.get(key, name(key)))
    labels = [
        name(key)
        if is_own
        else f"{name(key)} on {trainer.replace('Dirichlet ', '').lower()} weights"
        for key, trainer, is_own in zip(certifier, weights, own, strict=True)
    ]
    return fits.assign(
        bound=fits["bound"].clip(upper=1),
        dataset_title=described.labels(["dataset", *varied]),
        certifier=certifier,
        weights=weights,
        label=labels,
        stochastic=fits["covers"] == "stochastic vote",
    )


def over_seeds(fits: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A row for each group, in order of appearance; one seed leaves the ``_sd`` columns NaN."""
    means = over_repeats(fits, by, ["bound", "test_risk", "train_risk"])
    facts = fits.groupby(list(by), sort=False).agg(
        seeds=("seed", "nunique"), stochastic=("stochastic", "any"), certified=("certified", "all")
    )
    return means.join(facts).reset_index()
