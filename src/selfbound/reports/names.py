"""How methods and tasks are written in tables and figures. Unknown names stay as they are."""

import re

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
    "sparse": "Sparse",
    "naive_bayes": "Naive Bayes",
    "holdout": "Hold-out",
    "auto": "Auto",
}


def method_name(algorithm: str) -> str:
    return METHOD_NAMES.get(algorithm, algorithm)


def task_name(dataset: str) -> str:
    """The paper's spelling of a two-class task: ``fashion_co_sh`` is ``fash:COvsSH``."""
    pair = re.fullmatch(r"(letter|mnist|fash)(?:ion)?_([a-z\d]{1,2})_([a-z\d]{1,2})", dataset)
    return f"{pair[1]}:{pair[2].upper()}vs{pair[3].upper()}" if pair else dataset
