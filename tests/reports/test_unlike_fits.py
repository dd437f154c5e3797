"""Only repeats are averaged. Any other difference is a column, a panel or a refusal."""

import pytest
from support.made_up_results import record, results

from selfbound.errors import InputError
from selfbound.experiments.results.merging import merge
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.reports.averages import over_repeats
from selfbound.reports.fits import Fits
from selfbound.reports.followups import ladder
from selfbound.reports.followups.table import wide_tables
from selfbound.reports.paper import tables
from selfbound.reports.scores import Scores


def printed(table):
    return [list(map(str, row)) for row in table.rows]


def test_two_kinds_of_voters_and_two_deltas_are_four_rows(tmp_path):
    bounds = {
        ("trees", 0.05): 0.4,
        ("trees", 0.01): 0.5,
        ("stumps", 0.05): 0.6,
        ("stumps", 0.01): 0.7,
    }
    fits = [record("t", "x", 0.1, b, voters=v, delta=d) for (v, d), b in bounds.items()]
    table = tables.table1(results(tmp_path, fits))
    assert table.columns[:3] == ["Task", "voters", "delta"]
    assert [[*row[1:3], row[4]] for row in printed(table)] == [
        ["trees", "0.01", "0.500"],
        ["trees", "0.05", "0.400"],
        ["stumps", "0.01", "0.700"],
        ["stumps", "0.05", "0.600"],
    ]


def test_a_mean_over_seeds_is_called_one_and_has_its_spread(tmp_path):
    fits = [record("t", "x", 0.1, 0.1 * (seed + 1), seed=seed) for seed in range(3)]
    table = tables.table1(results(tmp_path, fits))
    assert table.title.endswith("mean ± half the 95% Student interval over 3 seeds")
    assert printed(table)[0][2] == "0.200 ± 0.248"  # 4.303 × 0.1 / √3
    assert "x bound ±,x bound repeats" in table.csv()
    assert "Mean is the mean over the tasks" in table.markdown()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"dataset": "tictactoe"}, {"dataset": "tictactoe_ordinal"}),
        (
            {"settings": {"dataset": {"path": "a.csv"}}},
            {"settings": {"dataset": {"path": "b.csv"}}},
        ),
        ({"settings": {"dataset": {"n": 1}}}, {"settings": {"dataset": {"n": "1"}}}),
        ({"inputs": {"data": "abcdef1"}}, {"inputs": {"data": "abcdef2"}}),
    ],
)
def test_data_that_share_a_title_or_a_name_stay_apart(tmp_path, first, second):
    fits = []
    for seed, (own, bound) in enumerate([(first, 0.022), (second, 0.513)]):
        names = own.get("dataset", "csv"), "x"
        fit = record(*names, 0, bound, seed=seed, dataset_title="T", settings=own.get("settings"))
        fits.append(fit | {"inputs": own.get("inputs", {})})
    run = results(tmp_path, fits)
    by_task = Scores(Fits.of(run)).by_task_table()
    assert [row[-5].value for row in by_task.rows] == [0.022, 0.513]
    assert len({tuple(row[:-5]) for row in printed(by_task)}) == 2
    assert [row[-1] for row in printed(tables.table1(run))[:2]] == ["0.022", "0.513"]
    assert len({row[0] for row in tables.table2(run).rows}) == 2


def test_entries_that_differ_in_set_get_a_column_and_a_copy_no_row(tmp_path):
    fits = [
        record("t", "x", 0.1, keep / 100, settings={"algorithm": {"options": {"keep": keep}}})
        for keep in (5, 15, 5)
    ]
    run = results(tmp_path, fits)
    assert run.table["algorithm.options.keep"].tolist() == [5, 15]
    table = tables.table1(run)
    assert table.groups[1::2] == ["x, keep=5", "x, keep=15"]
    assert "±" not in table.markdown()


def test_the_papers_settings_for_large_tasks_are_one_method_but_another_solver_is_not(tmp_path):
    def columns(small, large):
        fits = [
            record("s", "x", 0.1, 0.2, settings={"algorithm": small}),
            record("l", "x", 0.1, 0.4, settings={"algorithm": large}, large=True),
        ]
        return printed(tables.table1(results(tmp_path, fits)))[-1][2::2]

    assert columns({"paper": {"steps": 2000}}, {"paper": {"steps": 200}}) == ["0.300"]
    assert columns({"solver": "paper"}, {"solver": "exact"}) == ["–", "–"]


def test_a_mean_that_holds_an_uncertified_or_missing_bound_says_so(tmp_path):
    void = {"certified": False, "protocol": "it used another δ"}
    fits = [record("t", "x", 0.1, 0.2), record("t", "x", 0.1, 0.4, seed=1, **void)]
    fits += [record("t", "y", 0.1, 0.2), record("t", "y", 0.1, None, seed=1, certified=False)]
    table = tables.table1(results(tmp_path, fits))
    assert table.groups[1::2] == ["x†", "y†"]
    assert printed(table)[0][4] == "–"
    assert "† No certificate for x: it used another δ." in table.notes


def test_a_second_certificate_of_the_same_weights_is_another_column(tmp_path):
    fits = [record("t", "x", 0.1, 0.2), record("t", "x", 0.1, 0.4, certificate="z")]
    assert tables.table1(results(tmp_path, fits)).groups[1::2] == ["x", "z on x"]


def test_the_follow_ups_keep_unlike_fits_apart(tmp_path):
    fits = [
        record(name, "tandem", 0.1, bound, grid=grid, dataset_title="T", n_classes=2, delta=delta)
        for grid in ("stumps", "ladder")
        for name, delta, bound in [("a", 0.05, 0.2), ("b", 0.05, 0.4), ("b", 0.5, 0.3)]
    ]
    run = results(tmp_path, fits)
    assert printed(wide_tables(run, "stumps")[0])[0][3:] == ["0.200", "0.400", "0.300"]
    assert ladder.by_task_table(ladder.ladder_fits(run)).rows[0][1:] == [0.2, 0.4, 0.3]


def test_a_report_with_no_place_for_a_difference_refuses(tmp_path):
    run = results(tmp_path, [record("t", "x", 0.1, 0.2, delta=delta) for delta in (0.05, 0.5)])
    with pytest.raises(InputError, match="t, x differ in more than their seed and draw"):
        over_repeats(Fits.of(run).table, ["dataset", "algorithm"])


@pytest.mark.parametrize("algorithm", ["x", "y"])
def test_released_records_of_an_edited_file_are_refused(tmp_path, algorithm):
    fits = [
        record("t", "x", 0, 0.2, fingerprint="1"),
        record("t", algorithm, 0, 0.5, fingerprint="2"),
    ]
    old = [results(tmp_path, [{k: v for k, v in fit.items() if k != "inputs"}]) for fit in fits]
    with pytest.raises(InputError, match=r"different data or code|one fit disagree"):
        Fits.of(merge(old))


def test_a_failure_is_dropped_once_another_folder_has_its_fit(tmp_path):
    failed = [record("t", "x", None, None, status="failed", seed=seed) for seed in (0, 1)]
    run = merge([results(tmp_path, failed), results(tmp_path, [record("t", "x", 0.1, 0.2)])])
    assert run.table[["seed", "status"]].to_numpy().tolist() == [[1, "failed"], [0, "ok"]]


@pytest.mark.parametrize(
    ("names", "rows", "shown"),
    [("ab", [], False), ("aa", [], True), ("ab", ["dataset.path"], True)],
)
def test_a_swept_path_is_shown_if_it_tells_tasks_apart_or_is_asked_for(
    tmp_path, names, rows, shown
):
    fits = [
        record(name, "x", 0.1, 0.2, settings={"dataset": {"path": f"{number}/{name}.csv"}})
        for number, name in enumerate(names)
    ]
    table = tables.table1(results(tmp_path, fits, ["dataset.path"]), ReportOptions(rows=rows))
    assert ("dataset.path" in table.columns) == shown
