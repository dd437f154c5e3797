"""Reading conf/ for a whole grid. Hydra composes all the files once; a fit only resolves them."""

import copy
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError, safe_load

from selfbound.errors import InputError
from selfbound.experiments.locations import CONF
from selfbound.experiments.settings import FIT_KEYS, Settings, check_names

GROUPS = ("dataset", "voters", "algorithm")

OmegaConf.register_new_resolver("if", lambda test, yes, no: yes if test else no, replace=True)


class Configs:
    """The files of conf/ and of a researcher's own folders, with interpolations left open."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self._files: dict[tuple[str, str], Settings] = {}
        self.base = self._load([("experiment", name) for name in self.names("experiment")])
        check_top_level(self.base)
        # Each grid names its own files, which start from the blanks in config.yaml.
        blanks = safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
        self.base.update({group: blanks.get(group, {}) for group in GROUPS})

    def names(self, group: str) -> list[str]:
        paths = [path for top in [CONF, *self._folders] for path in (top / group).glob("*.yaml")]
        return sorted({path.stem for path in paths})

    def load(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Compose these (group, name) files in one call, which costs little more than one file."""
        missing = sorted(set(wanted) - set(self._files))
        for group, name in missing:
            check_names(group, [name], self.names(group))
        if missing:
            self._load(missing)

    def tree(self, **choices: str) -> Settings:
        """What Hydra composes for these loaded files, as a plain dict of one's own."""
        chosen = {
            group: {**self.base.get(group, {}), **self._files[group, name]}
            for group, name in choices.items()
        }
        return copy.deepcopy({**self.base, **chosen})

    def _load(self, files: list[tuple[str, str]]) -> Settings:
        overrides = [f"+{group}@pool.n{i}={name}" for i, (group, name) in enumerate(files)]
        overrides += [f"~{group}" for group in GROUPS]
        places = ",".join(_quoted(f"file://{folder}") for folder in self._folders)
        with plain_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
            composed: Any = OmegaConf.to_container(
                compose("config", [*overrides, f"hydra.searchpath=[{places}]"])
            )
        pool = composed.pop("pool")
        self._files.update({file: pool.get(f"n{i}", {}) for i, file in enumerate(files)})
        return dict(composed)


def check_top_level(tree: Settings) -> None:
    """Hydra lets any key be added, and one that nothing reads would be ignored."""
    check_names("setting", tree, [*FIT_KEYS, "data", "task_lists"])


def resolve(tree: Settings, keys: Iterable[str]) -> Settings:
    """The values under ``keys``, with every interpolation filled in."""
    # OmegaConf is slow, and a grid has thousands of fits: build each node once, and only if needed.
    texts = {key: json.dumps(value) for key, value in tree.items()}
    resolved = {key: tree[key] for key in keys}
    if unresolved := [key for key in resolved if "${" in texts[key] or "???" in texts[key]]:
        with plain_errors():
            nodes = {k: _node(texts[k]) if isinstance(v, dict) else v for k, v in tree.items()}
            config = OmegaConf.create(nodes, flags={"no_deepcopy_set_nodes": True})
            for key in unresolved:
                value = config[key]
                if OmegaConf.is_config(value):
                    value = OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
                resolved[key] = value
    return resolved


@cache
def _node(text: str) -> Any:
    return OmegaConf.create(json.loads(text))


def assign(tree: Any, key: str, value: Any, *, add: bool = False) -> bool:
    """Set a dotted key, merging mappings. False if it is absent and may not be added."""
    *path, last = key.split(".")
    for part in path:
        tree = tree.setdefault(part, {}) if add else tree.get(part)
        if not isinstance(tree, dict):
            return False
    if last not in tree and not add:
        return False
    if isinstance(value, Mapping) and isinstance(tree.get(last), dict):
        for inner, item in value.items():
            assign(tree[last], inner, item, add=True)
    else:
        tree[last] = copy.deepcopy(value)
    return True


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the complaints of Hydra, OmegaConf and YAML into one message."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} needs a value: add {error.full_key}=...") from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(str(error).split("\nConfig search path:")[0].strip()) from None


def _quoted(text: str) -> str:
    """``text`` as a literal in Hydra's grammar of overrides."""
    return "'" + text.replace("${", "\\${").replace("'", "\\'") + "'"
