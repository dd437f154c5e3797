"""A program against release 0.1.0: every name and argument of its API page.

It uses public names only. Change it only by an upgrade step that the changelog gives.
"""

import json

import numpy as np
import pandas as pd
import pytest

import selfbound as sb

rng = np.random.default_rng(0)
Y = rng.integers(2, size=400)
VOTES = Y[:, None] ^ (rng.random((400, 5)) < [0.05, 0.1, 0.1, 0.15, 0.2])
WEIGHTS = np.array([5.0, 4, 3, 2, 1])
MASK = rng.random(VOTES.shape) < 0.8
ADAM = {"epochs": 2, "batch_size": 128, "learning_rate": 0.05, "patience": 1}
STEPS = {"steps": 3}
LOCAL, GLOBAL = {"lbfgs": {}, "paper": ADAM}, {"exact": {}, "paper": STEPS}

# An algorithm's solvers with their options, and its own options.
ALGORITHMS = {
    "auto": ({"auto": {}}, {}),
    "holdout": ({"auto": {}}, {}),
    "sparse": ({"greedy": {}}, {}),
    "dirichlet_draw": (LOCAL, {}),
    "dirichlet_margin": (LOCAL, {"margins": [0.05], "form": "ratio"}),
    "dirichlet": (LOCAL, {"stochastic": False}),
    "dirichlet_mc": ({"adam": ADAM, "paper": ADAM}, {"samples": 3, "stochastic": True}),
    "binomial": (LOCAL, {"draws": 10, "sharp": True}),
    "first_order": (GLOBAL | {"adam": ADAM}, {}),
    "tandem": (GLOBAL | {"adam": ADAM}, {}),
    "mcallester": (GLOBAL, {}),
    "seeger": (GLOBAL, {}),
    "lacasse": ({"exact": {}, "paper": {"steps": 1, "worst_case": "bisection"}}, {}),
    "cctnd": ({"lbfgs": {}}, {}),
    "split_kl": ({"lbfgs": {}}, {}),
    "ccpbb": ({"lbfgs": {}}, {}),
    "gao_zhou": (LOCAL, {}),
    "biggs_guedj_plus": (LOCAL, {}),
    "cb_boost": ({"paper": {"steps": 10}}, {}),
    "mincq": ({"exact": {}, "paper": {}}, {"margin": 0.05}),
    "naive_bayes": ({"paper": {}}, {"estimate": "frequentist"}),
}
METHODS = [
    *((name, {}) for name in ("auto", "sparse", "first_order", "tandem", "mcallester", "seeger")),
    *((name, {}) for name in ("lacasse", "cctnd", "split_kl", "ccpbb", "gao_zhou", "dirichlet_mc")),
    *(("dirichlet_margin", {"form": f}) for f in ("ratio", "additive", "count", "plurality")),
    ("holdout", {"weights_fixed": True}),
    ("auto", {"weights_fixed": True}),
    ("dirichlet", {"stochastic": False}),
    ("binomial", {"draws": 10, "sharp": True}),
    ("biggs_guedj_plus", {"margins": [0.2, 0.3]}),
]


def test_the_public_names():
    names = "learn certify learn_halves Vote Certificate SelfBoundingClassifier voter_predictions"
    for name in [*names.split(), "certify_model", "rows_needed", "save", "load", "verify"]:
        assert callable(getattr(sb, name)) and name in sb.__all__
    assert isinstance(sb.__version__, str)


@pytest.mark.parametrize(
    ("algorithm", "solver"), [(name, s) for name, entry in ALGORITHMS.items() for s in entry[0]]
)
def test_learn(algorithm, solver):
    vote = sb.learn(
        votes=VOTES,
        y=Y,
        algorithm=algorithm,
        delta=0.1,
        solver=solver,
        random_state=np.random.default_rng(0),
        prior=None,
        classes=[0, 1],
        oob_mask=None,
        **ALGORITHMS[algorithm][0][solver],
        **ALGORITHMS[algorithm][1],
    )
    assert isinstance(vote, sb.Vote) and vote.classes.tolist() == [0, 1]
    assert vote.weights.size == (10 if vote.negations else 5)
    assert isinstance(vote.solver, str) and isinstance(vote.details, dict)
    assert vote.converged in (None, True, False)
    if algorithm == "naive_bayes":
        assert vote.certificate is None
    else:
        assert vote.risk(VOTES, Y) < vote.certificate.bound and vote.certificate.delta == 0.1


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_certify(method, options):
    certificate = sb.certify(
        votes=VOTES, y=Y, weights=WEIGHTS, method=method, delta=0.1, classes=[0, 1], **options
    )
    assert certificate.weights == pytest.approx(WEIGHTS / 15)
    assert sb.verify(certificate, VOTES, Y, classes=[0, 1]).bound <= certificate.raw_bound


@pytest.mark.parametrize("name", ["auto", "first_order", "tandem", "cctnd", "split_kl", "ccpbb"])
def test_out_of_bag_with_a_prior(name):
    learned = sb.learn(VOTES, Y, name, oob_mask=MASK, prior=WEIGHTS)
    given = sb.certify(VOTES, Y, learned.weights, method=name, oob_mask=MASK, prior=WEIGHTS)
    assert given.bound == pytest.approx(learned.certificate.bound)
    assert sb.verify(given, VOTES, Y, oob_mask=MASK).certificate == given


def test_every_form_of_votes(tmp_path):
    np.save(tmp_path / "votes.npy", VOTES)
    frame, text = pd.DataFrame(VOTES, columns=list("abcde")), np.array(["no", "yes"])
    expected = sb.learn(VOTES, Y, "lacasse").certificate.bound
    for rows in [
        (VOTES.tolist(), Y.tolist()),
        (text[VOTES], text[Y]),
        (frame, pd.Series(Y)),
        (np.load(tmp_path / "votes.npy", mmap_mode="r"), Y),
        (iter(np.split(VOTES, 4)), Y),
        (zip(np.split(VOTES, 4), np.split(Y, 4), strict=True),),
    ]:
        assert sb.learn(*rows, algorithm="lacasse").certificate.bound == expected

    named = pd.Series(WEIGHTS, frame.columns)[::-1]
    assert sb.certify(frame, Y, named, prior=named) == sb.certify(VOTES, Y, WEIGHTS, prior=WEIGHTS)
    vote = sb.learn(frame, Y, "first_order")
    assert (vote.predict(frame[list("edcba")]) == vote.predict(VOTES)).all()


@pytest.mark.parametrize(
    "algorithm",
    ["first_order", "tandem", "binomial", "dirichlet", "dirichlet_mc", "dirichlet_margin"],
)
def test_learn_halves(algorithm):
    first, second = (VOTES[:250, :3], Y[:250]), (VOTES[250:, 3:], Y[250:])
    options = {"dirichlet_mc": {"epochs": 2}, "dirichlet_margin": {"margins": [0.05]}}
    vote = sb.learn_halves(
        first=first,
        second=second,
        algorithm=algorithm,
        delta=0.1,
        solver="auto",
        random_state=0,
        classes=[0, 1],
        **options.get(algorithm, {}),
    )
    assert vote.stochastic == (algorithm not in ("first_order", "tandem"))
    assert np.mean(vote.predict(VOTES, random_state=0) != Y) < vote.certificate.bound
    assert sb.verify(vote.certificate, *zip(first, second, strict=True)).bound > 0


def test_the_members_of_a_vote():
    vote = sb.learn(VOTES, Y, "dirichlet")
    assert vote.stochastic and vote.weights == pytest.approx(vote.alpha / vote.alpha.sum())
    assert not (vote.weights.flags.writeable or vote.classes.flags.writeable)
    assert (vote.predict(votes=VOTES, random_state=1) == vote.predict(VOTES, 1)).all()
    assert vote.shares(votes=VOTES)[:, 1] == pytest.approx(VOTES @ vote.weights)
    assert vote.risk(votes=VOTES, y=Y) == pytest.approx(
        vote.certificate.statistics["empirical_loss"]
    )
    mean = vote.mean_vote()
    assert not mean.stochastic and mean.alpha is None and mean.certificate.covers == "vote"
    assert mean.certificate.raw_bound == pytest.approx(2 * vote.certificate.raw_bound)
    stored = sb.Vote.from_dict(content=json.loads(json.dumps(vote.to_dict())))
    assert stored.certificate == vote.certificate


def test_the_members_of_a_certificate(tmp_path):
    certificate = sb.certify(VOTES, Y)
    assert (certificate.method, certificate.covers) == ("holdout", "vote")
    assert (certificate.delta, certificate.n_samples, certificate.vacuous) == (0.05, 400, False)
    assert certificate.bound == certificate.raw_bound < 0.05
    assert "95% confidence" in str(certificate) and str(certificate) in certificate.to_html()
    assert certificate._repr_html_() == certificate.to_html()
    assert sb.Certificate.from_json(text=certificate.to_json()) == certificate
    content = json.loads(certificate.to_json())
    for key in content.keys() - {"format", "format_version", "checksum"}:
        assert getattr(certificate, key) == content[key]
    (tmp_path / "c.json").write_text(certificate.to_json())
    for source in (certificate, certificate.to_json(), content, tmp_path / "c.json"):
        result = sb.verify(certificate=source, rows=VOTES, y=Y)
        assert result.certificate == certificate and "the bound" in result.checked


@pytest.mark.parametrize(
    "arguments", [{"delta": 1}, {"classes": [0]}, {"weights": -WEIGHTS}, {"method": "other"}]
)
def test_bad_input_is_a_value_error(arguments):
    with pytest.raises(ValueError):
        sb.certify(VOTES, Y, **arguments)
