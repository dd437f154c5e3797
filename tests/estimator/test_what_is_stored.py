"""What someone who gets a saved model, or its pickle, can read out of it."""

import pickle
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier

import selfbound as sb

rng = np.random.default_rng(0)
RARE = [f"Secret{i}" for i in range(40)]
TABLE = pd.DataFrame(
    {
        "surname": rng.permutation([*RARE * 3, *["Miller", "Jones"] * 50]),
        "weight": rng.normal(80, 9, 220),
        "level": rng.normal(500, 99, 220),
    }
)
LABELS = np.hypot((TABLE.weight - 80) / 9, (TABLE.level - 500) / 99) > 1.2


def holds_a_column(arrays, column):
    """Whether some line of an array is that column, in any order, scale and offset."""
    lines = (
        line
        for array in arrays
        for axis in np.flatnonzero(np.equal(array.shape, len(column)))
        for line in np.moveaxis(array, axis, -1).reshape(-1, len(column))
        if array.dtype.kind == "f" and np.ptp(line)
    )
    return any(np.corrcoef(np.sort(line), np.sort(column))[0, 1] > 0.999 for line in lines)


@pytest.mark.parametrize(
    "settings",
    [
        {"voters": "strong"},
        {"voters": "boosting"},
        {"voters": "forest"},
        {"voters": BaggingClassifier(n_estimators=5)},
        {"out_of_bag": True, "algorithm": "first_order"},
    ],
    ids=str,
)
def test_a_model_holds_no_row_and_no_rare_text(settings, tmp_path):
    clf = sb.SelfBoundingClassifier(random_state=0, **settings).fit(TABLE, LABELS)
    if settings.get("voters") == "strong":
        assert "kernel" in clf.predictor_.panel.blend.names
    sb.save(clf, tmp_path)
    with np.load(tmp_path / "model.npz") as archive:
        arrays = list(archive.values())
    hashes = [(zlib.crc32(name.encode()) >> 8) / 2**24 for name in RARE]
    for content in (b"".join(p.read_bytes() for p in tmp_path.iterdir()), pickle.dumps(clf)):
        assert not any("Secret".encode(code) in content for code in ("utf-8", "utf-32-le"))
        # A threshold halfway between two hashes can be a third by chance.
        assert sum(np.float32(own).tobytes() in content for own in hashes) < 2
        for width in ("f4", "f8"):
            rows = TABLE[["weight", "level"]].to_numpy(width)
            # Thresholds can be cells' values, and two that cut off one row can stand side by side.
            assert sum(row.tobytes() in content for row in rows) < 3
    trained = TABLE if clf.out_of_bag else TABLE.drop(index=clf.certifying_rows_)
    assert not holds_a_column(arrays, trained["weight"])
    assert holds_a_column([np.c_[trained["level"], trained["weight"] / 9 - 1]], trained["weight"])
