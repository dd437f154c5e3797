"""The options of reports, in config and as flags, and the way into a paper."""

from pathlib import Path

import matplotlib
import pandas as pd
import pytest
import yaml
from PIL import Image
from support.commands import run
from support.latex import has_package, needs_latex, typeset
from support.made_up_results import record, results, svg_text, sweep
from support.pipeline import ROOT, SELFBOUND
from support.pipeline import run as run_process

from selfbound.errors import InputError
from selfbound.experiments.cache.importing import import_function
from selfbound.experiments.results.report_options import ReportOptions
from selfbound.rendering import plots
from selfbound.rendering.saving import write_figure
from selfbound.reports import curves
from selfbound.reports.fits import Fits
from selfbound.reports.pairwise import Pairs
from selfbound.reports.paper import figures, tables
from selfbound.reports.scores import Scores


def fits(trees=(10,), seeds=(0,), algorithms=("lacasse", "mine"), task="t", **columns):
    return [
        record(
            task,
            name,
            0.1,
            3 / n + seed / 5 + k / 50,
            seed=seed,
            settings={"voters": {"n_trees": n}},
            **columns,
        )
        for n in trees
        for seed in seeds
        for k, name in enumerate(algorithms)
    ]


def test_folders_merge_and_a_repeated_fit_counts_once(tmp_path):
    first = sweep(tmp_path / "a", fits([10, 30], [0, 1]))
    second = sweep(tmp_path / "b", fits([30, 20], [0, 1]))
    out = tmp_path / "merged"
    flags = ["--spread", "sd", "--digits", 2, "--format", "svg"]
    assert run("report", first, second, "--out", out, *flags).status == 0
    assert pd.read_csv(out / "results.csv")["voters.n_trees"].value_counts().to_dict() == {
        10: 4,
        30: 4,
        20: 4,
    }
    assert pd.read_csv(out / "table1.csv")["voters.n_trees"].tolist() == [10, 20, 30]
    assert "0.20 ± 0.14" in (out / "table1.md").read_text("utf-8")
    assert {path.suffix for path in out.glob("figure1.*")} == {".svg"}
    # Tests of significance need more than one task.
    assert not list(out.glob("tests.*"))
    assert "tests of significance are left out" in (out / "report.html").read_text("utf-8")

    (out / "trends.tex").write_text("the user's own")
    assert run("report", out, "--where", "voters.n_trees=10", "--format", "png").status == 0
    assert [path.name for path in out.glob("trends.*")] == ["trends.tex"]
    assert len(pd.read_csv(out / "results.csv")) == 12


def test_a_sweep_stands_beside_one_grid_of_a_target(tmp_path):
    target = fits(algorithms=["lacasse"]) + fits(algorithms=["tandem", "seeger"], grid="exact")
    results(tmp_path / "target", target).write()
    own = sweep(tmp_path / "own", fits(algorithms=["tandem", "mine"]))
    flags = ["--grid", "table1", "--format", "png", "--out", tmp_path / "both"]
    assert run("report", tmp_path / "target", own, *flags).status == 0
    assert list(pd.read_csv(tmp_path / "both/table1.csv"))[2::2] == [
        f"{name} bound" for name in ("Alg.3", "Masegosa", "mine")
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a b", "Add --out"),
        ("a b --out a", "being merged"),
        ("a b --out a/inner", "being merged"),
        ("a --out mine", "would be lost"),
        ("a --spread variance", "spread must be interval or sd"),
        ("a --digits 2.5", "digits must be a whole number"),
        ("a --size 0x3", "size must be a width"),
        ("a --format eps", "format must be one or more of pdf"),
        ("a --style absent.mplstyle", "style must be the path"),
        ("a --style typo.mplstyle", "'font.sise' is not one of its settings"),
        ("a --style value.mplstyle", "cannot use the style"),
        ("a --style tex.mplstyle", "use the format pgf"),
        ("a --rows n_trees", "Did you mean 'voters.n_trees'"),
        ("a --rows delta --columns delta", "both rows and columns"),
        ("a --pairs lacasse", "pairs must be"),
        ("a --pairs lacasse:mnie", "They have: lacasse, mine"),
        ("a --where delta=0.5", "matches `where`"),
        ("a --where detla=0.5", "Did you mean 'delta'"),
        ("a --grid table1", "has no grid"),
    ],
)
def test_what_cannot_be_applied_is_refused_and_nothing_is_written(
    tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    sweep(Path("a"), fits()), sweep(Path("b"), fits([20]))
    Path("mine").mkdir()
    Path("mine/results.csv").write_text("mine")
    for name, line in {
        "typo": "font.sise: 9",
        "value": "font.size: big",
        "tex": "text.usetex: true",
    }.items():
        Path(f"{name}.mplstyle").write_text(line)
    before = set(tmp_path.rglob("*"))
    outcome = run("report", *words.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert set(tmp_path.rglob("*")) == before


def test_rows_and_columns_arrange_table_1_under_the_declared_name(tmp_path):
    made = results(tmp_path, fits([30, 10]))
    tables.write_table1(
        made, [tmp_path / "own.md"], rows="algorithm", columns=["voters.n_trees"], digits=1
    )
    assert [path.name for path in tmp_path.iterdir()] == ["own.md"]
    text = (tmp_path / "own.md").read_text("utf-8")
    assert "| Task | Method | n_trees=10 risk | n_trees=10 bound | n_trees=30 risk |" in text
    assert "| t | Alg.3 | ***0.1*** | ***0.3*** |" in text
    with pytest.raises(InputError, match="no use for the option axes"):
        tables.write_table1(made, [tmp_path / "own.md"], axes="linear")


def test_where_takes_the_union_of_its_mappings_in_their_order(tmp_path):
    made = results(tmp_path, fits(algorithms="abc") + fits(algorithms="d", grid="other"))
    where = [{"grid": "other"}, {"algorithm": ["c", "a"]}]
    assert tables.table1(made, ReportOptions.parse({"where": where})).groups[1::2] == list("dca")
    assert tables.table1(made).groups[1::2] == list("abc")


def test_figure_1_sets_ones_own_algorithm_beside_the_papers(tmp_path):
    made = results(tmp_path, fits(algorithms=["mine", "seeger", "lacasse", "tandem"]))
    assert Pairs(made, made.table, ReportOptions()).pairs == [
        ("Alg.3", "Masegosa"),
        ("Alg.3", "mine"),
    ]
    options = ReportOptions.parse({"pairs": [["mine", "Alg.2"]], "axes": "linear"})
    _, bounds = Pairs(made, made.table, options).figure().axes
    assert (bounds.get_xlabel(), bounds.get_ylabel()) == ("mine bound", "Alg.2 bound")
    assert bounds.get_xscale() == "linear"
    assert bounds.collections[0].get_offsets().tolist() == [pytest.approx([0.3, 0.32])]


def test_a_declared_svg_is_written_in_its_size_and_style_whatever_the_matplotlibrc(tmp_path):
    style = tmp_path / "s.mplstyle"
    style.write_text("# mine\r\naxes.prop_cycle : cycler(color=['123456'])\r\n", "utf-8-sig")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        made = results(tmp_path, fits())
        figures.against_algorithm_3(made, [tmp_path / "f.svg"], size="4x3", style=str(style))
    assert "#123456" in (tmp_path / "f.svg").read_text("utf-8")
    assert Image.open(tmp_path / "f.png").size == (800, 600)
    assert not (tmp_path / "f.pdf").exists()


@pytest.mark.slow
def test_a_notebooks_backend_and_usetex_do_not_stop_the_command(tmp_path):
    sweep(tmp_path / "a", fits())
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\n")
    run_process([*SELFBOUND, "report", "a"], tmp_path, MPLBACKEND="inline_of_a_notebook", PATH="")
    assert (tmp_path / "a/figure1.pdf").stat().st_size


@needs_latex
def test_pgf_keeps_users_text_as_text(tmp_path):
    made = results(tmp_path, fits(task=r"\input{x} & δ_1 $", algorithms=["a#b", "c"]))
    figures.against_algorithm_3(made, [tmp_path / "f.pgf"])
    text = (tmp_path / "f.pgf").read_text("utf-8")
    assert r"$\backslash$input\{x\} \& $\delta$\_1 {\char36}" in text
    assert r"a\#b risk" in text


@pytest.mark.slow
@needs_latex
def test_pgf_figures_compile_with_the_pgf_package_alone(tmp_path):
    if not has_package("pgf"):
        pytest.skip("needs the LaTeX package pgf")
    made = results(tmp_path, fits(task=r"\input{x} & δ_1 $", algorithms=["a#b", "c"]))
    figures.against_algorithm_3(made, [tmp_path / "names.pgf"])
    figure, [[axes]] = plots.new_figure()
    axes.set(xscale="log", xlim=(1e-6, 1), ylim=(-1e9, 1e9))
    write_figure(figure, tmp_path / "log.pgf")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{pgf}\begin{document}"
        r"\input{log.pgf}\par\input{names.pgf}\par\input{log.pgf}\end{document}"
    )
    text = typeset(tmp_path, "paper")
    assert "a#b risk" in text
    assert text.count("10\N{MINUS SIGN}6") == 2


def test_changed_settings_are_marked_in_every_file(tmp_path):
    overrides = ["delta=0.5", "voters.n_trees=10", "data.routes=[local]"]
    made = results(tmp_path, fits(delta=0.5), overrides=overrides)
    reports = yaml.safe_load((ROOT / "conf/experiment/paper/reports.yaml").read_bytes())["reports"]
    for job in reports.values():
        files = [
            tmp_path / name for name in ReportOptions(format=("svg",)).file_names(job["files"])
        ]
        import_function(job["function"])(made, files, **job.get("options", {}))
        for file in (file for file in files if file.suffix != ".png"):
            text = svg_text(file) if file.suffix == ".svg" else file.read_text("utf-8")
            assert "delta=0.5" in text, file
            assert "data.routes" not in text, file
    assert made.table[["delta", "voters.n_trees"]].to_numpy().tolist() == [[0.5, 10]] * 2


def test_trends_are_sorted_and_their_bands_whole(tmp_path):
    scores = Scores(Fits.of(results(tmp_path, fits([50, 10, 30], [0, 1], ["x"]))))
    _, [axes] = plots.new_figure(1, 2)
    curves.trend(axes, scores, curves.trend_points(scores, "voters.n_trees"), "Trees")
    assert list(axes[0].lines[0].get_xdata()) == [10, 30, 50]
    top = axes[0].collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(0.4 + 12.706 * 0.1, abs=1e-3)
    assert top < axes[0].get_ylim()[1]


def test_too_few_tasks_for_any_significant_test_are_pointed_out(tmp_path):
    def notes(n_tasks):
        records = [fit for task in range(n_tasks) for fit in fits(task=str(task))]
        return " ".join(Scores(Fits.of(results(tmp_path, records))).tests_table().notes)

    assert "left out" in notes(1)
    assert "too few to separate" in notes(5)
    assert "too few" not in notes(6)
