"""Where the Snakefile and conf/ are: inside an installed wheel, or at the top of a checkout."""

import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_SHIPPED = PACKAGE / "workflow"
_ROOT = _SHIPPED if _SHIPPED.is_dir() else PACKAGE.parents[1]

SNAKEFILE = _ROOT / "Snakefile"
CONF = _ROOT / "conf"
ENVIRONMENT = _ROOT / "envs" / "selfbound.yaml"

# The Snakefile's own rules. A target that has one of these names gets the rule `target_NAME`.
_RULES = {"all", "download", "prepare", "grow", "fit", "aggregate"}
PAPER_RULES = ("table1", "table2", "comparison", "figure1", "figure2", "figure3", "page")


def config_names(group: str, folders: list[Path]) -> list[str]:
    """The choices of a group. A stray copy such as `mine (1).yaml` is none."""
    paths = [path for top in [CONF, *folders] for path in (top / group).glob("*.yaml")]
    return sorted({path.stem for path in paths if re.fullmatch(r"\w[\w.-]*", path.stem, re.ASCII)})


def rule_of(target: str) -> str:
    return f"target_{target}" if target in _RULES or target in PAPER_RULES else target
