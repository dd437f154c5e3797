"""The builder of certificates, and the keys of each stored version."""

import ast
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from support.certificates import issued, noisy_votes, resealed

import selfbound as sb
from selfbound.core.certificate import Draft
from selfbound.core.certificate.formats import CERTIFICATE, VOTE

DRAFT = Draft.start(0.25, method="holdout", delta=0.04, n_samples=9, statistics={"errors": 0})


def test_a_draft_rounds_up_and_only_ever_gains():
    certificate = DRAFT.adding(statistics={"more": 1}, assumptions=["So."]).issue()
    assert 0.25 < certificate.raw_bound < 0.25 + 1e-9
    assert certificate.statistics == {"errors": 0, "more": 1} != DRAFT.statistics
    assert certificate.assumptions == [*DRAFT.assumptions, "So."]
    with pytest.raises(RuntimeError, match="already"):
        DRAFT.adding(statistics={"errors": 1})


def test_shares_that_exceed_delta_are_not_issued():
    shared = DRAFT.sharing(0.05, {"other": 0.01}).issue()
    assert (shared.delta, shared.delta_split) == (0.05, {"holdout": 0.04, "other": 0.01})
    with pytest.raises(RuntimeError, match="more than delta"):
        DRAFT.sharing(0.05, {"other": 0.011}).issue()


def test_only_the_builder_makes_certificates():
    source = Path(sb.__file__).parent
    makers = {
        path.relative_to(source).as_posix()
        for path in source.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("Certificate", "sb.Certificate")
    }
    assert makers == {"core/certificate/record.py"}


@pytest.mark.parametrize(("codec", "kind"), [(CERTIFICATE, sb.Certificate), (VOTE, sb.Vote)])
def test_every_field_is_stored(codec, kind):
    required, optional = codec.keys()
    assert sorted(required + optional) == sorted(item.name for item in fields(kind))


def test_empty_fields_are_left_out_and_an_older_version_cannot_hold_a_newer_one():
    certificate = DRAFT.adding(tie_order=["b", "a"]).issue()
    content = certificate.to_dict()
    assert (content["format_version"], content["kind"], "claims" in content) == (3, "panel", False)
    assert sb.Certificate.from_dict(content) == certificate
    with pytest.raises(ValueError, match="unknown key 'kind'"):
        sb.Certificate.from_dict(resealed(content | {"format_version": 2}))


def test_a_pickle_holds_the_versioned_format_and_names_no_private_module():
    votes, y = noisy_votes(0, 50, 3)
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[D]")
    for labels in (np.array(["no", "yes"]), days):
        vote = sb.learn(labels[votes], labels[y], "tandem")
        for stored in (vote, vote.certificate):
            assert b"format_version" in pickle.dumps(stored)
            assert b"selfbound.core" not in pickle.dumps(stored)
        again = pickle.loads(pickle.dumps(vote))
        assert again.certificate == vote.certificate == pickle.loads(pickle.dumps(vote.certificate))
        assert (again.predict(labels[votes]) == vote.predict(labels[votes])).all()


def test_readers_name_an_unknown_or_missing_key():
    stored = {
        sb.Certificate: issued("holdout").certificate.to_dict(),
        sb.Vote: sb.learn(*noisy_votes(0, 50, 3), "holdout").to_dict(),
    }
    for kind, content in stored.items():
        seal = resealed if kind is sb.Certificate else dict
        with pytest.raises(ValueError, match="unknown key 'only_on_mondays'"):
            kind.from_dict(seal(content | {"only_on_mondays": True}))
        with pytest.raises(ValueError, match="lacks the key 'weights'"):
            kind.from_dict(seal({key: content[key] for key in content if key != "weights"}))
        with pytest.raises(ValueError, match="Upgrade"):
            kind.from_dict(seal(content | {"format_version": 4}))
