"""The practitioner's pages run as they are printed, and their Python gives the same certificate."""

from pathlib import Path

import pytest
from support.commands import check_console_examples

import selfbound as sb

DOCS = Path(__file__).parents[2] / "docs"
# For each page, what the shell wrote, and the variable that holds the same from Python.
PAGES = {
    "how-to/panels": {"panel.json": "certificate"},
    "how-to/comparing": {"paired.json": "paired", "best.json": "best"},
    "how-to/gating": {"gate.json": "gate"},
    "how-to/planning": {},
    "how-to/screening": {"by-sex": "by_sex", "model": "model", "cutoff.json": "cutoff"},
    "how-to/referral": {"model": "certificate"},
    "how-to/monitoring": {"model": "model"},
    "tutorials/practitioner": {"model": "certificate"},
}
# These fit the default voters several times, or start other processes.
LONG = ["how-to/subjects", "reference/command-line", "reference/tables"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page", [*PAGES, *(pytest.param(page, marks=pytest.mark.slow) for page in LONG)]
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    assert check_console_examples(DOCS / f"{page}.md", namespace) > 1
    for path, name in PAGES.get(page, {}).items():
        shell, python = sb.verify(path).certificate, namespace[name]
        assert (shell.bound, shell.claims) == (python.bound, python.claims)
