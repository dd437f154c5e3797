"""The examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import selfbound

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE = Path(selfbound.__file__).parent

# Every other example must run after a plain install.
NEED_THE_EXTRA = {"bounds.md", "pipeline.md", "researcher.md", "torch.md", "experiments", "torch"}


def skip_without_the_extra(*names):
    if NEED_THE_EXTRA.intersection(names):
        pytest.importorskip("torch")


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text(page), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    skip_without_the_extra(page.name)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)
    assert len(namespace) > 2


@pytest.mark.parametrize(
    "path", [path for path in sorted(SOURCE.rglob("*.py")) if ">>> " in text(path)], ids=str
)
def test_docstring_examples_run(path):
    name = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    skip_without_the_extra(*name.split("."))
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert (failed, attempted > 0) == (0, True)


def anchors_in(markdown):
    headings = re.findall(r"^#+ (.*)", markdown, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_in(text(linked)), f"{target}#{anchor}"


@pytest.mark.parametrize(
    ("name", "page"), [("selfbound", "api.md"), ("selfbound.torch", "torch.md")]
)
def test_every_public_name_is_in_the_manual(name, page):
    skip_without_the_extra(page)
    listed = re.findall(r"`(\w+)`", text(ROOT / "docs" / "reference" / page))
    assert set(importlib.import_module(name).__all__) - {"__version__"} <= set(listed)


def numbers(words):
    return set(re.findall(r"(?<![\w.])\d+(?:[.,]\d+)*", words))


def home_of(link):
    """The section that a link leads to, or else the whole page."""
    target, _, anchor = link.partition("#")
    sections = re.split(r"^(?=#+ )", text(ROOT / target), flags=re.M)
    return " ".join(part for part in sections if not anchor or anchor in anchors_in(part))


def copies_in_the_readme():
    part = text(PAGES[0]).partition("## Installing")[0]
    return re.findall(r"^- .*(?:\n  .*)*", part, re.M)


@pytest.mark.parametrize("copy", copies_in_the_readme(), ids=lambda copy: copy[2:40])
def test_the_readmes_figures_and_limits_are_those_of_the_pages_that_they_link_to(copy):
    [link] = re.findall(r"\]\(([^)]*)\)", copy)
    assert numbers(copy.replace(link, "")) <= numbers(home_of(link))


def rows_of(markdown):
    rows = (re.sub(r"\*|</?ins>", "", line).split("|") for line in markdown.splitlines())
    return {row[1].strip(): [cell.strip() for cell in row[2:-1]] for row in rows if len(row) > 8}


def test_the_readmes_rows_are_those_of_table_1():
    whole = rows_of(home_of("docs/background/paper.md#table-1"))
    shown = {
        task: row
        for task, row in rows_of(text(PAGES[0]).replace(" of all 16", "")).items()
        if row[0][0].isdigit()
    }
    assert len(shown) > 2
    assert shown == {task: whole[task][4:6] + whole[task][10:] for task in shown}
