"""The keys of conf/dataset/ and conf/data/. They stay mappings, as mirrors merge their layouts."""

from typing import Any, Literal, NotRequired, Required

from typing_extensions import TypedDict

Label = str | int | float | bool


class Layout(TypedDict, total=False):
    format: Literal["idx", "libsvm", "text", "rda", "arff"]
    separator: str
    skip_lines: int
    comment: str
    quote: str
    label: int
    drop: list[int]
    drop_incomplete: bool
    recode: dict[str, dict[str, float]]
    relabel: dict[str, str]
    features: int
    indicators: bool
    test_rows_first: int


class OpenMLCopy(TypedDict, total=False):
    id: Required[int]
    layout: Layout
    target: str | int | None


class PackageCopy(TypedDict):
    manager: Literal["pip", "npm", "apt"]
    request: list[str]
    file: str
    sha256: str
    members: list[str]
    layout: NotRequired[Layout]


class Source(TypedDict, total=False):
    name: Required[str | int]
    # Published files:
    fingerprint: str | int | None
    urls: list[str]
    files: list[str]
    folder: str
    layout: Layout
    openml: OpenMLCopy
    package: PackageCopy
    # Or a reader, and what it takes:
    reader: str
    path: str | int
    target: str | int | None
    labels: str | int | None
    array: str | int | None
    options: dict[str, Any]
    abstain: Label | None
    rows: int
    noise: float


class Split(TypedDict, total=False):
    kind: Required[str]
    test_share: float | None
    train_rows: int | None


class Dataset(TypedDict):
    name: str | int
    title: NotRequired[str | int | None]
    large: bool
    classes: list[Label | list[Label]] | None
    split: Split
    categories: Literal["one_hot", "first_seen", "votes"] | dict[str, float]
    scale: Literal["none", "pixels", "range", "standard"]
    source: Source


class Data(TypedDict):
    folder: str
    cache: str
    routes: list[Literal["local", "url", "openml", "package"]]
    timeout: float
    attempts: int
    time_limit: float
    openml_server: str
