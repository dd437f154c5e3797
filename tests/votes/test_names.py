"""Names win over positions, in every library's tables, whole or in chunks."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.votes import noisy_votes

import selfbound as sb

NAMES = ["svm", "knn", "forest", "rule"]
CODES, TRUE_CODES = noisy_votes(rows=120, voters=4, classes=3, rates=(0.02, 0.6))
LABELS = np.array(["cat", "dog", "emu"], dtype=object)
FRAME, Y = pd.DataFrame(LABELS[CODES], columns=NAMES), LABELS[TRUE_CODES]
WEIGHTS = pd.Series([1.0, 2, 8, 4], NAMES)
LIBRARIES = {
    "pandas": lambda frame: frame,
    "categories": lambda frame: frame.astype("category"),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast(pl.Categorical),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
}
pytestmark = pytest.mark.filterwarnings("error")
orders, libraries = st.permutations(NAMES), st.sampled_from(list(LIBRARIES.values()))


@st.composite
def chunked(draw):
    """FRAME's rows, cut anywhere; all chunks but the first in any order of columns."""
    cuts = [0, *sorted(draw(st.lists(st.integers(0, 120), max_size=3))), 120]
    spans, library = list(map(slice, cuts, cuts[1:])), draw(libraries)
    columns = [NAMES, *(draw(orders) for _ in spans[1:])]
    chunks = [library(FRAME[rows][order]) for rows, order in zip(spans, columns, strict=True)]
    if draw(st.booleans()):
        return iter(chunks), Y
    return zip(chunks, [Y[rows] for rows in spans], strict=True), None


@given(chunked(), orders, st.booleans(), st.sampled_from(["holdout", "tandem"]))
def test_chunks_certify_as_the_whole(rows, order, as_dict, method):
    named = WEIGHTS[order].to_dict() if as_dict else WEIGHTS[order]
    options = {"method": method} | ({"weights_fixed": True} if method == "holdout" else {})
    plain = WEIGHTS.to_numpy()
    expected = sb.certify(CODES, TRUE_CODES, plain, prior=plain, **options)
    assert sb.certify(*rows, named, prior=named, **options) == expected


@settings(max_examples=30)
@given(chunked(), libraries, orders)
def test_a_vote_learned_on_chunks_predicts_by_name(rows, library, order):
    vote, whole = sb.learn(*rows, "first_order"), sb.learn(FRAME.to_numpy(), Y, "first_order")
    assert vote.voter_names == tuple(NAMES) and vote.certificate == whole.certificate
    assert (vote.predict(library(FRAME[order])) == whole.predict(FRAME.to_numpy())).all()
    assert vote.risk(library(FRAME[order]), pl.Series(list(Y))) == whole.risk(FRAME.to_numpy(), Y)


@settings(max_examples=30)
@given(libraries, orders, st.integers(0, 99))
def test_the_order_of_columns_and_rows_changes_no_bound(library, order, seed):
    rows = np.random.default_rng(seed).permutation(120)
    moved = sb.certify(
        library(FRAME.iloc[rows][order]), pa.array(Y[rows]), WEIGHTS, method="tandem"
    )
    assert moved.raw_bound == pytest.approx(
        sb.certify(FRAME, Y, WEIGHTS, method="tandem").raw_bound
    )


def test_integer_names_are_names():
    frame = FRAME.set_axis([7, 2, 0, 1], axis=1)
    weights = WEIGHTS.set_axis(frame.columns).sort_index()
    assert sb.certify(frame, Y, weights) == sb.certify(FRAME, Y, WEIGHTS)
    for learned_on in (frame, pd.DataFrame(FRAME.to_numpy())):
        vote = sb.learn(learned_on, Y, "first_order")
        assert (vote.predict(learned_on.iloc[:, ::-1]) == vote.predict(FRAME.to_numpy())).all()


def test_the_numbering_of_pandas_names_nothing():
    unnamed = pd.Series(WEIGHTS.to_numpy())
    assert sb.certify(FRAME, Y, unnamed) == sb.certify(FRAME, Y, WEIGHTS)


@pytest.mark.parametrize("argument", ["weights", "prior"])
@pytest.mark.parametrize(
    ("named", "message"),
    [
        (WEIGHTS.rename({"knn": "kNN"}), "'kNN' is not a voter .did you mean 'knn'"),
        (WEIGHTS.drop("rule"), "'rule' is missing"),
        (pd.concat([WEIGHTS, WEIGHTS[:1]]), "twice"),
    ],
)
def test_a_wrong_name_is_named(argument, named, message):
    with pytest.raises(ValueError, match=message):
        sb.certify(iter([FRAME]), Y, **{argument: named})


def test_other_tables_with_wrong_names_are_refused():
    renamed = FRAME.rename(columns={"svm": "svn"})
    with pytest.raises(ValueError, match="'svn' is not a voter"):
        sb.learn(iter([FRAME[:60], renamed[60:]]), Y, "tandem")
    with pytest.raises(ValueError, match="'svn' is not a voter"):
        sb.learn(FRAME, Y, "tandem").predict(pa.Table.from_pandas(renamed))
    with pytest.raises(ValueError, match="collect"):
        sb.learn(pl.from_pandas(FRAME).lazy(), Y)


def test_named_weights_for_unnamed_votes_are_refused():
    with pytest.raises(ValueError, match="no names to match"):
        sb.certify(FRAME.to_numpy(), Y, WEIGHTS)


def test_a_mask_is_matched_by_name():
    mask = pd.DataFrame(np.random.default_rng(0).random((120, 4)) < 0.7, columns=NAMES)
    expected = sb.certify(FRAME, Y, oob_mask=mask.to_numpy())
    assert sb.certify(FRAME, Y, oob_mask=mask[NAMES[::-1]]) == expected


def test_two_halves_keep_their_names():
    first, second = (FRAME[:60][NAMES[:2]], Y[:60]), (FRAME[60:][NAMES[2:]], Y[60:])
    vote = sb.learn_halves(first, second, "first_order")
    assert (vote.predict(FRAME[NAMES[::-1]]) == vote.predict(FRAME.to_numpy())).all()

    alike = sb.learn_halves(first, (second[0].set_axis(NAMES[:2], axis=1), Y[60:]), "first_order")
    for names in (NAMES[:2] * 2, list("abcd")):
        assert (alike.predict(FRAME.set_axis(names, axis=1)) == vote.predict(FRAME)).all()
    with pytest.raises(ValueError, match="twice"):
        alike.predict(FRAME.set_axis(["knn", "svm", "svm", "knn"], axis=1))


@pytest.mark.parametrize(
    "call",
    [
        lambda y: sb.certify(FRAME, y),
        lambda y: sb.learn(iter([FRAME[:50], FRAME[50:]]), y, "tandem"),
        lambda y: sb.learn(iter([(FRAME, y)]), algorithm="tandem"),
        lambda y: sb.learn_halves((FRAME, y), (FRAME, Y), "first_order"),
        lambda y: sb.learn(FRAME, Y, "tandem").risk(FRAME, y),
    ],
)
def test_labels_with_a_reordered_index_are_refused(call):
    call(pd.Series(Y))
    call(pd.Series(Y, range(500, 620)))
    with pytest.raises(ValueError, match="another order"):
        call(pd.Series(Y).sample(frac=1, random_state=0))
