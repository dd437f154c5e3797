"""On random grids, each printed cell is a plain recomputation from the fits that it names."""

import csv
import io
import itertools
import random
import re
from statistics import mean, stdev

import pytest
from scipy import stats
from support.made_up_results import record, results

from selfbound.experiments.results.merging import merge
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.reports.averages import Spread
from selfbound.reports.curves import trend_points
from selfbound.reports.fits import Fits
from selfbound.reports.pairwise import Pairs
from selfbound.reports.paper.tables import table1
from selfbound.reports.scores import Scores

AXES = {
    "dataset": ["a", "b", "c"],
    "algorithm": ["x", "y"],
    "voters": ["trees", "forest"],
    "dataset.noise": [0.3, 0.1],
    "voters.n_trees": [50, 10, 30],
    "delta": [0.05, 1e-06],
    "algorithm.options.keep": [5, 15],
    "inputs.code": ["old", "new"],
    "seed": [0, 1, 2],
    "draw": [0, 1],
}
TITLES = {"a": "a", "b": "a", "c": "C"}
KEY_OF = {"Task": "dataset", "Method": "algorithm"} | {k.rpartition(".")[2]: k for k in AXES}


def random_fits(rng):
    varied = ["seed", *rng.sample(list(AXES), 4)]
    values = [
        rng.sample(v, rng.randint(2, len(v))) if k in varied else v[:1] for k, v in AXES.items()
    ]
    points = [dict(zip(AXES, point, strict=True)) for point in itertools.product(*values)]
    kept = rng.choice([1, 1, 0.7])
    return [
        point | {"risk": rng.random() / 2, "bound": 1.3 * rng.random()}
        for point in points
        if rng.random() < kept
    ]


def as_record(fit):
    settings = {
        "dataset": {"noise": fit["dataset.noise"]},
        "voters": {"n_trees": fit["voters.n_trees"]},
        "algorithm": {"options": {"keep": fit["algorithm.options.keep"]}},
    }
    columns = {key: fit[key] for key in ("voters", "delta", "seed", "draw")}
    names = fit["dataset"], fit["algorithm"]
    title = TITLES[fit["dataset"]]
    made = record(
        *names, fit["risk"], fit["bound"], settings=settings, dataset_title=title, **columns
    )
    made["inputs"]["code"] = fit["inputs.code"]
    return made


def merged(fits, rng, folder):
    """Two overlapping folders, each with some fits listed twice."""
    cut = rng.randrange(len(fits))
    parts = fits[: cut + 3] + fits[:2], fits[cut:] + fits[-2:]
    return merge([results(folder, list(map(as_record, part))) for part in parts])


def named(fits, names):
    """The fits that these pairs of a heading and a text stand for."""
    datasets = {fit["dataset"] for fit in fits}
    task = {"a": "a", "b": "a (b)" if "a" in datasets else "a", "c": "C"}

    def holds(fit, heading, text):
        key = KEY_OF.get(heading, heading)
        if key == "dataset":
            return text == "Mean" or task[fit[key]] == text
        return text == "" or str(fit[key]) == text

    return [fit for fit in fits if all(holds(fit, *name) for name in names)]


def from_label(label):
    for part in filter(None, label.split(", ")):
        key, _, text = part.rpartition("=")
        yield key or ("algorithm" if text in AXES["algorithm"] else "dataset"), text


def repeats_of(fits, metric, top=9):
    """A value for each seed, or for each draw of a single seed. Nothing else may differ."""
    assert all(len({fit[key] for fit in fits}) == 1 for key in list(AXES)[:-2])
    unit = "seed" if len({fit["seed"] for fit in fits}) > 1 else "draw"
    units = {fit[unit] for fit in fits}
    return [mean(min(fit[metric], top) for fit in fits if fit[unit] == each) for each in units]


def tasks_of(fits, keys=("dataset", "dataset.noise")):
    tasks = {tuple(fit[key] for key in keys) for fit in fits}
    return [[fit for fit in fits if tuple(fit[key] for key in keys) == task] for task in tasks]


def width(values, spread):
    factor = stats.t.ppf(0.975, len(values) - 1) / len(values) ** 0.5
    return stdev(values) * (1 if spread == "sd" else factor)


@pytest.mark.parametrize("seed", range(24))
def test_every_cell_of_table_1(seed, tmp_path):
    rng = random.Random(seed)
    fits, keys = random_fits(rng), rng.sample(list(AXES)[:-3], 3)
    given = {"spread": rng.choice(["sd", "interval"]), "digits": 6}
    given |= {"rows": keys[:1], "columns": keys[1:]} if seed % 2 else {}
    table = table1(merged(fits, rng, tmp_path), ReportOptions.parse(given))
    covered, stub = [], table.columns.index("risk")
    for row, column in itertools.product(table.rows, range(stub, len(table.columns))):
        names = [*zip(table.columns, row[:stub], strict=False)]
        names += from_label(table.groups[column])
        own, metric = named(fits, names), table.columns[column]
        printed = [float(x) for x in re.findall(r"\d\.\d+", str(row[column]))]
        if any(text == "Mean" for _, text in names):
            if printed:
                expected = mean(mean(repeats_of(task, metric)) for task in tasks_of(own))
                assert printed[0] == pytest.approx(expected, abs=1e-6)
            if printed[1:]:
                seeds = [[f for f in own if f["seed"] == s] for s in {f["seed"] for f in own}]
                values = [mean(mean(repeats_of(t, metric)) for t in tasks_of(s)) for s in seeds]
                assert printed[1] == pytest.approx(width(values, given["spread"]), abs=1e-6)
            continue
        values = repeats_of(own, metric) if own else []
        expected = [mean(values)] if values else []
        expected += [width(values, given["spread"])] if len(values) > 1 else []
        assert printed == pytest.approx(expected, abs=1e-6)
        covered += own * (metric == "bound")
    assert sorted(map(id, covered)) == sorted(map(id, fits))


@pytest.mark.parametrize("seed", range(100, 112))
def test_every_cell_and_point_of_a_sweeps_report(seed, tmp_path):
    rng = random.Random(seed)
    fits = random_fits(rng)
    run = merged(fits, rng, tmp_path)
    scores = Scores(Fits.of(run), Spread("sd"))
    covered = 0
    for row in csv.DictReader(io.StringIO(scores.by_task_table().csv())):
        own = named(fits, list(row.items())[:-5])
        values = repeats_of(own, "bound", top=1)
        assert float(row["Certificate mean"]) == pytest.approx(mean(values))
        assert float(row["Certificate s.d."] or 0) == pytest.approx(
            stdev(values * (1 + (len(values) < 2)))
        )
        covered += len(own)
    assert covered == len(fits)

    pairs = Pairs(run, run.table, ReportOptions())
    for pair in pairs.pairs:
        for (task, label), risk in pairs.points(pair, "test_risk").stack().dropna().items():
            own = named(fits, [*from_label(task), *from_label(label)])
            assert risk == pytest.approx(mean(repeats_of(own, "risk")))

    if len(fits) < len([*itertools.product(*({fit[key] for fit in fits} for key in AXES))]):
        return  # means over tasks then keep only what all methods share
    for row in csv.DictReader(io.StringIO(scores.means_table().csv())):
        tasks = tasks_of(named(fits, list(row.items())[:-8]))
        expected = mean(mean(repeats_of(task, "risk")) for task in tasks)
        assert float(row["Test risk mean"]) == pytest.approx(expected)
    for key in {"delta", "voters.n_trees"} & set(scores.fits.settings()):
        for point in trend_points(scores, key).to_dict("records"):
            own = [
                f for f in named(fits, list(from_label(point["label"]))) if f[key] == point["value"]
            ]
            expected = mean(mean(repeats_of(task, "risk")) for task in tasks_of(own))
            assert point["test_risk"] == pytest.approx(expected)
