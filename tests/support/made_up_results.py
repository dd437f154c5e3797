"""Results with chosen numbers, for testing reports without fitting anything."""

import re

from selfbound.experiments.fits.fitting import COLUMNS
from selfbound.experiments.results.folder import Results
from selfbound.experiments.results.records import new_record, write_records


def record(dataset, algorithm, test_risk, bound, *, large=False, settings=None, draw=0, **columns):
    row = {
        **dict.fromkeys(COLUMNS),
        **{"grid": "table1", "dataset": dataset, "dataset_title": dataset, "algorithm": algorithm},
        **{"certificate": "own", "seed": 0, "delta": 0.05, "covers": "vote", "certified": True},
        **{"status": "ok", "test_risk": test_risk, "bound": bound, "seconds": 0.1},
        **{"joint_error": 0.1, "disagreement": 0.2, "n_train": 9, "n_test": 8, "n_features": 7},
        **columns,
    }
    described = {
        "dataset": {"name": dataset, "large": large, "source": {"name": dataset}},
        "voters": {"name": row["voters"]},
        "algorithm": {"name": algorithm},
        **{"seed": row["seed"], "draw": draw, "delta": row["delta"]},
    }
    for key, value in (settings or {}).items():
        described[key] = described.get(key, {}) | value if isinstance(value, dict) else value
    made = new_record(described, row, vote={"details": {"trace": [[0, 1.0], [1, bound]]}})
    return made | {"inputs": {"data": dataset, "code": algorithm}}


def results(folder, records, swept=(), **run):
    return Results(folder, records, "made up", list(swept), **run)


def sweep(folder, records):
    """As Hydra lays them out: a folder for each."""
    for number, fit in enumerate(records):
        row = {key: value for key, value in fit["row"].items() if key != "grid"}
        write_records([fit | {"row": row}], folder / str(number) / "result.json")
    return folder


def svg_text(path):
    """Matplotlib draws letters as paths, and notes each text in a comment."""
    return " ".join(re.findall(r"<!-- (.*?) -->", path.read_text("utf-8"), re.S))
