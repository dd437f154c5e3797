"""A researcher's YAML files: which there are, and the traps that Hydra would let through."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import yaml

from selfbound.errors import InputError
from selfbound.experiments.config.validation import check_names
from selfbound.experiments.locations import CONF, config_names

# YAML 1.1 reads 010 as 8, and 1:10 as 70.
_TRAP = re.compile(r"[-+]?0[0-9_]+$|.*:")


class ConfigFiles:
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
        """``path``, and the researcher's files that its `defaults` may name."""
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
