"""How methods and settings are named in tables and figures. Unknown names stay as they are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

FIGURE_FORMATS = ("pdf", "png", "svg", "pgf")

METHOD_NAMES = {
    "mcallester": "Alg.1",
    "seeger": "Alg.2",
    "lacasse": "Alg.3",
    "cb_boost": "CB-Boost",
    "mincq": "MinCq",
    "tandem": "Masegosa",
    "first_order": "2r",
    "binomial": "Binomial",
    "dirichlet": "Dirichlet",
    "dirichlet_mc": "Dirichlet MC",
    "dirichlet_margin": "Dirichlet margin",
    "dirichlet_draw": "Dirichlet draw",
    "gao_zhou": "Gao–Zhou",
    "biggs_guedj_plus": "Biggs–Guedj+",
    "cctnd": "CCTND",
    "ccpbb": "CCPBB",
    "split_kl": "Split-kl",
    "stacked": "Stacked",
    "sparse": "Sparse",
    "naive_bayes": "Naive Bayes",
    "holdout": "Hold-out",
    "auto": "Auto",
}

# What may follow a method's name.
MARKS = {
    "†": "† No certificate: the method has none, or the protocol breaks its conditions.",
    "‡": "‡ The user's own bound. It is unverified, and no certificate.",
    "*": "* Covers a stochastic vote, not one deterministic vote.",
}
_MARK = re.compile(r"(?<=\S)([†‡*])(?=[†‡*]*(?:$|[\s,:;)]))")


def method_name(algorithm: str) -> str:
    return METHOD_NAMES.get(algorithm, algorithm)


def footnotes(texts: Iterable[str]) -> list[str]:
    """What each mark means that ends a name in these texts."""
    found = {mark for text in texts for mark in _MARK.findall(text)}
    return [note for mark, note in MARKS.items() if mark in found]


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, under dotted keys."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
