import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler"
)


def typeset(folder, name) -> str:
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", f"{name}.tex"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["pdftotext", f"{name}.pdf", "-"], cwd=folder, text=True)


def has_package(name) -> bool:
    return subprocess.run(["kpsewhich", f"{name}.sty"], capture_output=True).returncode == 0
