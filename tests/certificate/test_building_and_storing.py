"""The builder of certificates, and the keys of each stored version."""

import ast
from dataclasses import fields
from pathlib import Path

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
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Certificate")
    }
    assert makers == {"certificate/draft.py"}


@pytest.mark.parametrize(("codec", "kind"), [(CERTIFICATE, sb.Certificate), (VOTE, sb.Vote)])
def test_every_field_is_stored(codec, kind):
    assert sorted(codec.first + codec.added) == sorted(item.name for item in fields(kind))


def test_a_new_field_makes_version_2_and_version_1_cannot_hold_it():
    assert DRAFT.issue().to_dict()["format_version"] == 1
    certificate = DRAFT.adding(tie_order=["b", "a"]).issue()
    content = certificate.to_dict()
    assert content["format_version"] == 2 and "claims" not in content
    assert sb.Certificate.from_dict(content) == certificate
    with pytest.raises(ValueError, match="unknown key 'tie_order'"):
        sb.Certificate.from_dict(resealed(content | {"format_version": 1}))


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
            kind.from_dict(seal(content | {"format_version": 3}))
