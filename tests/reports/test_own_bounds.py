"""Titles with formulas, and the marks that say whose bound a number is."""

from xml.etree import ElementTree

import pandas as pd
import pytest
from support.commands import run
from support.latex import needs_latex, typeset
from support.made_up_results import record, results, svg_text, sweep

from selfbound.rendering import plots
from selfbound.rendering.escaping import html_text, latex_text, markdown_text
from selfbound.rendering.formulas import _COMMANDS, with_formulas
from selfbound.rendering.tables import Table
from selfbound.reports.paper import figures, tables

TITLE = r"TND-$\lambda_{t}$ & co"


def own(task, bound, title=TITLE, settings=None, **columns):
    algorithm = {"algorithm": {"bound": "mine.f", "title": title}}
    columns |= {"certified": False, "protocol": "it is the user's own", "method": "mine.f"}
    return record(task, "mine", 0.1, bound, settings=algorithm | (settings or {}), **columns)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, fits = tmp_path_factory.mktemp("own"), []
    for index, task in enumerate(["$x$", "b"]):
        for rows in 50, 200:
            same = {"m": rows, "settings": {"use": {"rows": rows}}}
            fits.append(own(task, 9 / rows + index / 10, **same))
            fits.append(record(task, "lacasse", 0.1, 60 / rows, **same))
    assert run("report", sweep(folder, fits), "--format", "svg").status == 0
    return folder


def test_an_own_bound_is_marked_in_every_table_and_figure(report):
    kinds = {".svg": svg_text, **dict.fromkeys([".md", ".tex", ".csv", ".html"])}
    files = [path for path in report.iterdir() if path.suffix in kinds]
    assert {path.stem for path in files} == {
        *("table1", "by_task", "means", "wins", "tests", "report"),
        *("figure1", "pareto", "ranks", "by_steps", "by_rows", "trends"),
    }
    for path in files:
        text = svg_text(path) if path.suffix == ".svg" else path.read_text("utf-8")
        assert "s own bound. It is unverified" in " ".join(text.split()), path.name
        assert "†" not in text, path.name
        assert "Certificate" not in text, path.name


def test_the_title_is_a_formula_in_each_format_and_other_text_is_not(report):
    def read(name):
        return (report / name).read_text("utf-8")

    assert r"| TND-$\lambda_{t}$ &amp; co‡ risk |" in read("table1.md")
    assert r"| \$x\$ |" in read("table1.md")
    assert r"TND-{}$\lambda_{t}$ \& co$\ddagger$" in read("table1.tex")
    assert r"{\char36}x{\char36}" in read("table1.tex")
    assert f"{TITLE}‡ bound" in pd.read_csv(report / "table1.csv")
    assert "<msub><mi>λ</mi><mrow><mi>t</mi></mrow></msub>" in read("report.html")
    assert "<td>$x$</td>" in read("report.html")
    assert r"TND-$\lambda_{t}$" in svg_text(report / "by_rows.svg")
    assert plots.plain("$x$") == r"\$x\$"
    assert not any("\ufdd0" in path.read_text("utf-8") for path in report.glob("*.*"))


def test_the_papers_figures_mark_it_too(tmp_path):
    made = results(tmp_path, [own("t", 0.3), record("t", "lacasse", 0.1, 0.2)])
    figures.c_bound_maps(made, [tmp_path / "map.svg"], large=False, columns=1)
    assert "unverified" in svg_text(tmp_path / "map.svg")


@pytest.mark.parametrize(
    "formula", [r"\input{x}", r"\href{x}{y}", "a^^5cinput", r"\frac{a", "a^1^2", "a%", "#1", "a&b"]
)
def test_a_formula_that_is_unsafe_or_broken_stays_text(formula):
    with pytest.warns(UserWarning, match="as text"):
        assert with_formulas(f"${formula}$") == f"${formula}$"
    # The same holds for text that only pretends to be marked.
    forged = f"\ufdd0{formula}\ufdd1"
    assert (latex_text(forged), html_text(forged)) == (latex_text(formula), html_text(formula))


def test_a_formula_opens_no_tag_link_or_cell():
    title = with_formulas(r"$a<script>b|[c](d) \text{<b>}$ costs \$5")
    assert markdown_text(title) == r"$a< script>b\vert[c] (d)\mathrm{< b>}$ costs \$5"
    tags = {each.tag for each in ElementTree.fromstring(f"<p>{html_text(title)}</p>").iter()}
    assert all(tag == "p" or "MathML" in tag for tag in tags)
    assert not any(tag.endswith(("script", "}b")) for tag in tags)


@needs_latex
def test_every_allowed_command_can_be_set_in_every_format(tmp_path):
    fenced = {"left": r"\left(a\right)", "right": r"\left[a\right]", "frac": r"\frac{a}{b}"}
    titles = [with_formulas(f"${fenced.get(name, chr(92) + name + '{A}')}$") for name in _COMMANDS]
    assert all("$" not in title and "\\" not in html_text(title) for title in titles)
    Table("t", "T", ["Formula"], [[title] for title in titles]).write(tmp_path, "tex")
    assert "λ" in typeset(tmp_path, "t")
    assert plots.plain(with_formulas("$λ ≤ 2$")) == r"$\lambda\leq2$"


def test_an_own_learners_column_names_the_bound(tmp_path):
    def learner(name, method, **more):
        algorithm = {"learn": "noisy.learn", "method": method, **more}
        return record("t", name, 0.1, 0.2, method=method, settings={"algorithm": algorithm})

    fits = [
        learner("noisy", "tandem"),
        learner("noisy", "lacasse"),
        learner("b", "auto", title="B"),
    ]
    fits[2]["row"]["method"], fits[2]["certificate"] = "binomial", {"alternatives": [{}]}
    table = tables.table1(results(tmp_path, fits))
    assert table.groups[1::2] == ["Masegosa on noisy", "Alg.3 on noisy", "Auto on B"]
    assert "the bound is that of A" in table.markdown()


def test_a_title_makes_no_other_method_and_joins_none(tmp_path):
    fits = [own("t", 0.2, "A"), own("t", 0.4, "B", seed=1)]
    assert tables.table1(results(tmp_path, fits)).rows[0][2].value == pytest.approx(0.3)
    named = [record("t", n, 0.1, 0.2, settings={"algorithm": {"title": "A"}}) for n in "xy"]
    assert tables.table1(results(tmp_path, named)).groups[1::2] == ["A (x)", "A (y)"]


def test_a_selected_setting_is_averaged_over_seeds_and_said_to_be_selected(tmp_path):
    request = {"select": {"voters.n_trees": [10, 30]}, "voters": {"n_trees": None}}
    fits = [
        record("t", "x", 0.1, bound, seed=seed, settings=request, **{"chosen.voters.n_trees": n})
        for seed, (n, bound) in enumerate([(10, 0.2), (30, 0.4)])
    ]
    fits.append(record("t", "x", 0.1, 0.5, settings={"voters": {"n_trees": 10}}))
    made = results(tmp_path, fits)
    table = tables.table1(made)
    assert [(row[1], row[3].value) for row in table.rows] == [
        ("best of 10/30", pytest.approx(0.3)),
        ("10", 0.5),
    ]
    assert "δ shared by the candidates: voters.n_trees among 10/30" in table.markdown()
    assert made.table["voters.n_trees"].tolist() == ["best of 10/30"] * 2 + [10]
