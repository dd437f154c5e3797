"""From the files of conf/, and a user's own, to checked settings.

Hydra composes all the files of a grid once, and a fit only resolves them.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from selfbound.errors import InputError
from selfbound.experiments.config.schema import Context, References, Tree, check_names, parse
from selfbound.experiments.config.settings import ABSENT, FIT_KEYS, Fit, select
from selfbound.experiments.datasets.loading import table_files, table_name
from selfbound.experiments.datasets.settings import Data
from selfbound.experiments.locations import CONF, config_names

GROUPS = ("dataset", "voters", "algorithm")

_TOP_LEVEL = (*FIT_KEYS, "data", "task_lists", "experiment")
# An interpolation that may read more than it names: a resolver, or a key that is computed.
_UNFORESEEABLE = re.compile(r"\$\{(?!if:|[\w.-]+\})")
# YAML 1.1 reads 010 as 8, and 1:10 as 70.
_TRAP = re.compile(r"[-+]?0[0-9_]+$|.*:")

OmegaConf.register_new_resolver("if", lambda test, yes, no: yes if test else no, replace=True)
OmegaConf.register_new_resolver("table_name", lambda path: table_name(str(path)), replace=True)


class Configs:
    """The files of conf/ and of a user's own folders, with interpolations left open."""

    def __init__(self, folders: list[Path], with_targets: bool = True) -> None:
        """``with_targets`` composes all of ours at once, which is quicker where they are needed."""
        self.files = ConfigFiles(folders)
        self._pool: dict[tuple[str, str], Tree] = {}
        # A user's targets are read one by one, so that a broken one stops no other.
        ours = [name for name in self.files.names("experiment") if self._is_ours(name)]
        self._hydra, self.base = self._load([("experiment", name) for name in ours] * with_targets)
        # Each grid names its own files, which start from the blanks in config.yaml.
        blanks = yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))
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


class ConfigFiles:
    """Which YAML files there are, and the traps in a user's that Hydra would let through."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders

    def names(self, group: str) -> list[str]:
        return config_names(group, self.folders)

    def theirs(self, group: str, name: str) -> Path | None:
        paths = (folder / group / f"{name}.yaml" for folder in self.folders)
        return next(filter(Path.is_file, paths), None)

    def check(self, group: str, name: str) -> None:
        """Refuse a file that is absent, hidden by one of ours, or not read as it looks."""
        ours, path = CONF / group / f"{name}.yaml", self.theirs(group, name)
        if path is None and not ours.is_file():
            for folder in self.folders:
                if (other := folder / group / f"{name}.yml").is_file():
                    raise InputError(f"Hydra reads only .yaml files. Rename {other}.")
            check_names(group, [name], self.names(group))
        if path and ours.is_file() and ours.read_bytes() != path.read_bytes():
            raise InputError(
                f"{path} has the name of one of selfbound's files, which Hydra would use instead. "
                f"Rename it; it can start from ours with `defaults: [{name}, _self_]`."
            )
        for file in self._with_included(path):
            check_yaml(file)

    def looks_outside_its_group(self, group: str, name: str) -> bool:
        """Such a file means what it does in `selfbound run` only if it is composed as there."""
        texts = (file.read_bytes() for file in self._with_included(self.theirs(group, name)))
        return any(re.search(rb"@package|@_global_|\boverride |\$\{hydra:", t) for t in texts)

    def anchored_keys(self, group: str, name: str) -> set[str]:
        """The top-level keys that hold something which a YAML alias refers to."""
        keys = set()
        for file in self._with_included(self.theirs(group, name)):
            if isinstance(root := check_yaml(file), yaml.MappingNode):
                uses = Counter(map(id, _nodes(root)))
                keys |= {
                    key.value
                    for key, value in root.value
                    if any(uses[id(node)] > 1 for node in _nodes(value))
                }
        return keys

    def _with_included(self, path: Path | None) -> list[Path]:
        """``path``, and the user's files that its `defaults` may name."""
        found = [path] if path else []
        for file in found:
            root = check_yaml(file)
            pairs = root.value if isinstance(root, yaml.MappingNode) else []
            listed = [
                node for key, value in pairs if key.value == "defaults" for node in _nodes(value)
            ]
            words = [node.value for node in listed if isinstance(node, yaml.ScalarNode)]
            stems = {Path(word.partition("@")[0]).stem for word in words}
            for other in self._every_file() if stems else []:
                if other.stem in stems and other not in found:
                    found.append(other)
        return found

    def _every_file(self) -> list[Path]:
        places = ("*/*.yaml", "*/*/*.yaml")
        return [path for top in self.folders for place in places for path in top.glob(place)]


def parse_fit(tree: Tree, references: References | None = None) -> Fit:
    """``tree`` may hold interpolations. A key that one of them refers to counts as read."""
    read = (references or References.of(tree)).reach
    check_names("setting", [key for key in tree if key in _TOP_LEVEL or not read(key)], _TOP_LEVEL)
    return Fit.parse(resolve(tree, FIT_KEYS), Context(read))


def for_each_table(tree: Tree) -> list[Tree]:
    """``tree``; or, where its data set's path is a folder or a pattern, a copy for each file."""
    dataset = tree["dataset"]
    if not isinstance(dataset, dict) or dataset.get("path", "???") == "???":
        return [tree]
    path = str(dataset["path"])
    if "${" in path:
        path = str(resolve(tree, ["dataset"])["dataset"]["path"])
    tables = [{"path": str(file), "name": table_name(file)} for file in table_files(path)]
    literal = [{key: text.replace("${", "\\${") for key, text in each.items()} for each in tables]
    return [{**tree, "dataset": dataset | each} for each in literal] or [tree]


def parse_data(tree: Tree) -> Data:
    context = Context(References.of(tree).reach)
    data: Any = parse(Data, resolve(tree, ["data"])["data"], "data", context)
    for key in ("timeout", "time_limit", "attempts"):
        if not 0 < data[key] < 1e6:
            raise InputError(f"data.{key} is {data[key]!r}; give a positive number.")
    if not data["routes"]:
        raise InputError("data.routes is empty; list some of [local,url,openml,package].")
    return data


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
    if absent := [key for key in keys if key not in tree]:
        raise InputError(f"{absent[0]} is missing. Give it a value.")
    return {key: json.loads(_resolved_text(tree, key)) for key in keys}


def _resolved_text(tree: Tree, key: str) -> str:
    """OmegaConf is slow, and a grid has thousands of fits that share most of their sections."""
    texts = {key: json.dumps(tree[key])}
    if not re.search(r"\$\{|\?\?\?", texts[key]):
        return texts[key]
    waiting = [key]
    for name in waiting:
        for other in _sections_read(name, texts[name]) & (tree.keys() - texts.keys()):
            texts[other] = json.dumps(tree[other])
            waiting.append(other)
    if any(map(_UNFORESEEABLE.search, texts.values())):
        return _filled_in(key, tuple((name, json.dumps(value)) for name, value in tree.items()))
    return _filled_in_once(key, tuple(texts.items()))


@cache
def _sections_read(name: str, text: str) -> set[str]:
    return {key.partition(".")[0] for key in References.of({name: json.loads(text)}).keys}


def _filled_in(key: str, texts: tuple[tuple[str, str], ...]) -> str:
    with plain_errors():
        nodes = {name: _node(text) if text[0] == "{" else json.loads(text) for name, text in texts}
        value = OmegaConf.create(nodes, flags={"no_deepcopy_set_nodes": True})[key]
        if OmegaConf.is_config(value):
            value = OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return json.dumps(value)


_filled_in_once = cache(_filled_in)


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
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(str(error).split("\nConfig search path:")[0].strip()) from None


def quoted(text: str, literal: bool = False) -> str:
    """``text`` as a string in Hydra's grammar of overrides."""
    text = text.replace("${", "\\${") if literal else text
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + (m[2] and "\\'"), text) + "'"


def check_yaml(path: Path) -> yaml.Node | None:
    return _composed(path, path.read_bytes())


@cache
def _composed(path: Path, content: bytes) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(content.decode("utf-8-sig"), yaml.SafeLoader)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it in that encoding.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} must hold lines of the form `key: value`.")
    for node in _nodes(root) if root else ():
        if node.tag.endswith((":int", ":float")) and _TRAP.match(node.value):
            raise InputError(
                f"{path}, line {node.start_mark.line + 1}: YAML reads {node.value} as "
                f"{yaml.safe_load(node.value)}. Write a plain number or a list, or quote it."
            )
    return root


def _nodes(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _nodes(child)
