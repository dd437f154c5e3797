"""Heavy libraries load only where they are needed. import-linter holds the order of the layers."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "code",
    [
        "import selfbound as sb; sb.learn([[0, 1], [1, 1]], [0, 1], 'lacasse')",
        "import selfbound as sb; sb.learn([[0, 1], [1, 1]], [0, 1])",
        "from selfbound.tool.cli import main; main(['--help'])",
    ],
)
def test_light_paths_load_no_heavy_library(code):
    report = "print(sorted({'torch', 'cvxpy', 'sklearn'} & set(sys.modules)))"
    program = f"import atexit, sys; atexit.register(lambda: {report}); {code}"
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert output.stdout.splitlines()[-1] == "[]"
