"""A model's folder is the old one or the new one, whole, and its files belong together."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import run
from support.rows import noisy_rows
from support.tables import as_csv, records, saved

import selfbound as sb
from selfbound.errors import InputError
from selfbound.files import replacing_together
from selfbound.tool.model_file.folders import FILES


@pytest.fixture
def model(fitted, tmp_path):
    return shutil.copytree(fitted / "model", tmp_path / "m")


def refit(model, *flags):
    rows = [[x, y] for x, _, _, y in records(30, seed=4)]
    table = saved(model.parent, as_csv(rows, ["amount", "label"]))
    return run(
        "fit",
        table,
        "--target",
        "label",
        "--out",
        model,
        "--voters",
        "forest",
        "--overwrite",
        *flags,
    )


@pytest.mark.parametrize("dies", [False, True], ids=["interrupted", "killed"])
@pytest.mark.parametrize("step", range(5))
@pytest.mark.slow
def test_a_replacement_that_is_cut_short_leaves_a_whole_model(model, monkeypatch, step, dies):
    renames, rename = [], Path.replace

    def cut_short(path, target):
        if Path(target).parent == model:
            renames.append(target)
            if len(renames) == step + 1 or (dies and len(renames) > step):
                raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", cut_short)
        assert refit(model).status == 130
    assert run("verify", model).status == 0
    assert sb.load(model).n_features_in_ == (1 if step else 3)
    assert {path.name for path in model.iterdir()} == set(FILES)


def test_the_next_fit_removes_abandoned_folders_but_not_a_living_one(model):
    (model / ".partial-abandoned/files").mkdir(parents=True)
    (model / ".partial-abandoned/lock").touch()
    (model / ".partial-older").mkdir()
    with replacing_together(model, []) as living:
        assert refit(model).status == 0
        assert list(model.glob(".partial-*")) == [living.parent]


def test_saving_over_a_folder_of_fit_leaves_none_of_its_files(model):
    sb.save(sb.load(model), model, overwrite=True)
    assert {path.name for path in model.iterdir()} == set(FILES)
    sb.save(sb.SelfBoundingClassifier("forest").fit(*noisy_rows(30)), model, overwrite=True)
    assert {path.name for path in model.iterdir()} == set(FILES[:2])


def test_another_models_certificate_is_refused(fitted, model):
    assert refit(model).status == 0
    shutil.copy(fitted / "model/certificate.json", model)
    for words, status in [(["verify", model], 1), (["predict", model, fitted / "table.csv"], 2)]:
        outcome = run(*words)
        assert (outcome.status, outcome.out) == (status, "")
        assert "another model" in outcome.err
    with pytest.raises(InputError, match="another model"):
        sb.load(model)


def test_table_json_may_be_saved_again_but_takes_no_unknown_key(fitted, model):
    content = json.loads((model / "table.json").read_bytes())
    (model / "table.json").write_text(json.dumps(dict(reversed(content.items()))))
    assert run("predict", model, fitted / "table.csv").status == 0
    (model / "table.json").write_text(json.dumps(content | {"scale": 2}))
    assert "unknown key 'scale'" in run("predict", model, fitted / "table.csv").err


@pytest.mark.parametrize("part", [[], ["settings"], ["panel", "encoder"], ["split"]])
def test_the_model_takes_no_unknown_key(model, part):
    with np.load(model / "model.npz") as archive:
        entries = dict(archive)
    owner = manifest = json.loads(entries["manifest"].tobytes())
    for key in part:
        owner = owner[key]
    owner["scale"] = 2
    entries["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(model / "model.npz", **entries)
    with pytest.raises(InputError, match="scale"):
        sb.load(model)


@pytest.mark.parametrize("repeated", [True, False])
def test_training_rows_cannot_pass_for_certifying_ones(fitted, repeated):
    clf, table = sb.load(fitted / "model"), pd.read_csv(fitted / "table.csv")
    split, old = clf.predictor_.split, clf.certificate_
    rows = split.voter_rows[np.arange(old.n_samples) * (not repeated)]
    votes = np.searchsorted(clf.classes_, sb.voter_predictions(clf, table.iloc[rows]))
    truth = np.searchsorted(clf.classes_, table["label"].to_numpy()[rows])
    new = sb.certify(votes, truth, clf.weights_, weights_fixed=True, classes=[0, 1])
    forged = replace(new, kind="fit", fingerprints=old.fingerprints | new.fingerprints)
    clf.predictor_ = replace(clf.predictor_, split=replace(split, certifying_rows=rows))
    with pytest.raises(InputError, match="certifying rows are not"):
        sb.verify(forged, table, table["label"], model=clf)
