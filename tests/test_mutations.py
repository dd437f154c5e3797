"""The faults of the mutation check still fit the source. The check itself is a script."""

import ast
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(ROOT / "scripts/mutation_check.py"))
FAULTS = SCRIPT["read_faults"]()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_changes_the_code_and_names_tests_that_exist(fault):
    source = (ROOT / "src/selfbound" / fault.file).read_text("utf-8")
    assert ast.dump(ast.parse(fault.planted(source))) != ast.dump(ast.parse(source))
    for test in fault.tests:
        file, name = test.split("[")[0].split("::")
        assert f"def {name}(" in (ROOT / "tests" / file).read_text("utf-8")


def test_a_pattern_that_no_longer_matches_is_an_error():
    with pytest.raises(LookupError, match="0 times"):
        FAULTS[0].planted("pass")
