"""Where the Snakefile and conf/ are: inside an installed wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_SHIPPED = PACKAGE / "workflow"
_ROOT = _SHIPPED if _SHIPPED.is_dir() else PACKAGE.parents[1]

SNAKEFILE = _ROOT / "Snakefile"
CONF = _ROOT / "conf"
