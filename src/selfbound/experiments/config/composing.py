"""Reading conf/ for a whole grid. Hydra composes all the files once; a fit only resolves them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError, safe_load

from selfbound.errors import InputError
from selfbound.experiments.config.config_files import ConfigFiles
from selfbound.experiments.config.settings import ABSENT, Tree, select
from selfbound.experiments.locations import CONF

GROUPS = ("dataset", "voters", "algorithm")

OmegaConf.register_new_resolver("if", lambda test, yes, no: yes if test else no, replace=True)


class Configs:
    """The files of conf/ and of a researcher's own folders, with interpolations left open."""

    def __init__(self, folders: list[Path]) -> None:
        self.files = ConfigFiles(folders)
        self._pool: dict[tuple[str, str], Tree] = {}
        # A researcher's targets are read one by one, so that a broken one stops no other.
        ours = [name for name in self.files.names("experiment") if self._is_ours(name)]
        self._hydra, self.base = self._load([("experiment", name) for name in ours])
        # Each grid names its own files, which start from the blanks in config.yaml.
        blanks = safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
        self.base.update({group: blanks.get(group, {}) for group in GROUPS})

    def load(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Compose these (group, name) files in one call, which costs little more than one file."""
        missing = sorted(set(wanted) - set(self._pool))
        for file in missing:
            self.files.check(*file)
        if pooled := [file for file in missing if not self.files.looks_outside_its_group(*file)]:
            self._load(pooled)

    def tree(self, **choices: str) -> Tree:
        """What Hydra composes for these files. Change it through ``assign`` only."""
        self.load(choices.items())
        if not all(file in self._pool for file in choices.items()):
            words = [f"{'+' * (group not in GROUPS)}{group}={n}" for group, n in choices.items()]
            return _plain(self._compose(words))
        if HydraConfig.instance().cfg is not self._hydra:
            HydraConfig.instance().cfg = self._hydra
        chosen = {
            group: {**self.base.get(group, {}), **self._pool[group, name]}
            for group, name in choices.items()
        }
        return {**self.base, **chosen}

    def _is_ours(self, target: str) -> bool:
        return not self.files.theirs("experiment", target)

    def _load(self, files: list[tuple[str, str]]) -> tuple[Any, Tree]:
        words = [f"+{group}@pool.n{i}={name}" for i, (group, name) in enumerate(files)]
        composed = _plain(self._compose([*words, *(f"~{group}" for group in GROUPS)]))
        pool = composed.pop("pool", {})
        self._pool.update({file: pool.get(f"n{i}") or {} for i, file in enumerate(files)})
        return HydraConfig.instance().cfg, composed

    def _compose(self, words: list[str]) -> DictConfig:
        places = ",".join(quoted(f"file://{folder}", literal=True) for folder in self.files.folders)
        words = [*words, f"hydra.searchpath=[{places}]"]
        with plain_errors(), _own_hydra():
            composed = compose("config", words, return_hydra_config=True)
            HydraConfig.instance().set_config(composed)  # for ${hydra:…}, as in `selfbound run`
        return composed


@contextmanager
def _own_hydra() -> Iterator[None]:
    """A notebook may have started Hydra for itself."""
    shared = GlobalHydra.instance()
    before, shared.hydra = shared.hydra, None
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = before


def _plain(composed: DictConfig) -> Tree:
    tree: Any = OmegaConf.to_container(composed)
    return {key: value for key, value in tree.items() if key != "hydra"}


def resolve(tree: Tree, keys: Iterable[str]) -> Tree:
    """The values under ``keys``, with every interpolation filled in."""
    # OmegaConf is slow, and a grid has thousands of fits: build each node once, and only if needed.
    texts = {key: json.dumps(value) for key, value in tree.items()}
    if absent := [key for key in keys if key not in tree]:
        raise InputError(f"{absent[0]} is missing. Give it a value.")
    resolved = {key: json.loads(texts[key]) for key in keys}
    if unresolved := [key for key in resolved if re.search(r"\$\{|\?\?\?", texts[key])]:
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


def assign(tree: Tree, key: str, value: Any, *, add: bool = False) -> bool:
    """Set a dotted key, merging mappings. False if it is absent and may not be added."""
    if not add and select(tree, key) is ABSENT:
        return False
    section = key.partition(".")[0]
    tree[section] = _updated(json.dumps({section: tree.get(section)}), key, json.dumps(value))
    return True


@cache  # the fits of a grid make the same changes to the same files
def _updated(section: str, key: str, value: str) -> Any:
    with plain_errors():
        config, new = OmegaConf.create(json.loads(section)), json.loads(value)
        merging = isinstance(new, Mapping) and isinstance(select(json.loads(section), key), Mapping)
        OmegaConf.update(config, key, new, merge=merging, force_add=True)
    return _plain(config)[key.partition(".")[0]]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the complaints of Hydra, OmegaConf and YAML into one message."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} needs a value: add {error.full_key}=...") from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(str(error).split("\nConfig search path:")[0].strip()) from None


def quoted(text: str, literal: bool = False) -> str:
    """``text`` as a string in Hydra's grammar of overrides."""
    text = text.replace("${", "\\${") if literal else text
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and "\\'"), text) + "'"
