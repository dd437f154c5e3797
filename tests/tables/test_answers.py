"""A panel's answers read alike one to a row and one judge to a column."""

import numpy as np
import pandas as pd
import pytest
from support.tables import saved

from selfbound.errors import InputError
from selfbound.tool.columns import ReadOptions, Roles, read_answers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LONG = ("item", "judge", "answer")
ANSWERS = "item,judge,answer\n2,bob,no\n10,ann,yes\n2,ann,yes\n7,bob,yes\n10,cy,\n"
GOLD = "item,truth\n10,yes\n2,no\n"
VOTES = [["yes", "no", None], [None, "yes", None], ["yes", None, None]]


@pytest.fixture
def read(tmp_path):
    def read(answers=ANSWERS, gold=GOLD, options=None, **asked):
        asked = {
            "long": LONG,
            "target": "truth",
            "truth": gold and saved(tmp_path, gold, "gold.csv"),
        } | asked
        return read_answers(saved(tmp_path, answers), options or ReadOptions(), **asked)

    return read


def everything(answers):
    votes = answers.votes(np.arange(len(answers.truth))).tolist()
    return answers.voters, answers.classes, votes, answers.truth.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_reads_as_pandas_pivots_it(read, seed):
    rng = np.random.default_rng(seed)
    pairs = rng.choice(120 * 15, 400, replace=False)
    long = pd.DataFrame(
        {"item": pairs // 15, "judge": pairs % 15, "answer": rng.choice([2, 10, 3], 400)}
    )
    wide = long.pivot(index="item", columns="judge", values="answer")
    gold = pd.Series(
        rng.choice([2, 10, 3], 30), rng.choice(wide.index, 30, replace=False), name="truth"
    )
    found = read(long.to_csv(index=False), gold.rename_axis("item").to_csv())
    assert (found.items, found.voters) == ([*map(str, wide.index)], [*map(str, wide.columns)])
    assert np.array_equal(found.votes(np.arange(len(wide))).astype(float), wide, equal_nan=True)
    assert (found.classes, found.labels.tolist()) == ([2, 3, 10], gold.sort_index().tolist())
    beside = read(wide.assign(truth=gold).to_csv(index=False), None, long=None, abstain="")
    joined = read(wide.to_csv(), gold.rename_axis("item").to_csv(), long=None, abstain="")
    inline = read(long.assign(truth=long["item"].map(gold)).to_csv(index=False), None)
    assert everything(beside) == everything(joined) == everything(inline) == everything(found)


@pytest.mark.parametrize(
    ("answers", "gold"),
    [
        (ANSWERS, GOLD),
        (ANSWERS + "2,bob,no\n", GOLD + "2,no\n7,\n"),
        (ANSWERS.replace("7,bob", "7,bob ").replace("10,cy,", "10,cy,skip"), GOLD + "99,no\n"),
        (ANSWERS.replace(",", ";"), "question\ttruth\n10.0\tyes\n002\tno\n"),
    ],
)
def test_untidy_files_give_the_same_answers(read, answers, gold):
    found = read(answers, gold, abstain="skip")
    assert everything(found) == (["ann", "bob", "cy"], ["no", "yes"], VOTES, [0, -1, 1])


def test_items_that_differ_in_letter_case_stay_apart(read):
    found = read("item,judge,answer\naB,x,no\nAb,x,yes\n", "item,truth\nAb,yes\n")
    assert (found.items, found.truth.tolist()) == (["Ab", "aB"], [1, -1])


def test_further_columns_of_the_items_come_from_either_file(read):
    answers = "item,judge,answer,site,secs\n1,a,no,N,3\n1,b,no,N,4\n2,a,yes,S,5\n3,a,no,S,5\n"
    found = read(answers, "item,truth,day\n2,yes,6\n1,no,5\n")
    metadata = Roles(time="day", by=["site"]).read(found.grid, ReadOptions())
    assert (metadata.times.tolist(), metadata.subgroups["site"].values) == ([5, 6], ["N", "S"])
    assert "secs" not in found.grid.columns


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"answers": ANSWERS + "2,bob,yes\n"},
            "table.csv: on lines 2 and 7.*two different answers",
        ),
        ({"answers": ANSWERS + ",bob,yes\n"}, "line 7 has nothing in column 'item'"),
        ({"answers": ANSWERS + "3,bob,YES\n"}, "letter case.*--spellings"),
        ({"gold": GOLD + "2,yes\n"}, "gold.csv: lines 3 and 4.*two different true labels"),
        ({"gold": "item,truth\na,yes\nb,no\n"}, "gold.csv: most items.*'a', 'b'.*no answers"),
        (
            {"gold": "item,truth\n2,1\n10,0\n"},
            "holds 'no', 'yes', but the target's labels are '0', '1'",
        ),
        ({"gold": GOLD + "7,NA\n"}, "gold.csv: .*--missing 'NA'"),
        ({"gold": "item,truth\n2,\n"}, "'truth' is empty"),
        ({"long": ("item", "item", "answer")}, "different columns"),
        ({"long": ("item", "worker", "answer")}, "no column 'worker'"),
        ({"long": None}, "repeats.*--long"),
        ({"target": None}, "--truth needs --target"),
    ],
)
def test_bad_input_names_its_file_and_cause(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(**changes)


def test_a_later_file_is_read_for_a_saved_vote(read):
    saved_vote = {
        "gold": None,
        "target": None,
        "voters": ["dee", "bob", "ann"],
        "classes": ["yes", "no"],
    }
    found = read("item,judge,answer\n1,ANN,NO\n2,bob,no\n", **saved_vote)
    assert found.codes.toarray().tolist() == [[0, 0, 2], [0, 2, 0]]
    with pytest.raises(InputError, match=r"does not know \('eve'\) gave 1 of 2 answers"):
        read("item,judge,answer\n1,ann,no\n2,eve,no\n", **saved_vote)
    with pytest.raises(InputError, match=r"line 3 has 'maybe'.*--missing"):
        read("item,judge,answer\n1,ann,no\n2,bob,maybe\n", **saved_vote)
    wide = read("ann,bob,dee,note\nno,yes,no,x\n,,,\nyes,yes,no,y\n", long=None, **saved_vote)
    assert wide.spread(wide.codes.toarray().tolist()) == [[2, 1, 2], None, [2, 1, 1]]


def test_the_columns_that_predict_adds_do_not_vote(read):
    table = "truth,prediction,answered,seen,probability_no\nyes,yes,no,no,0.1\nno,no,yes,no,0.8\n"
    found = read(table, None, long=None)
    assert (found.voters, "seen" in found.grid.columns) == (["prediction"], True)
