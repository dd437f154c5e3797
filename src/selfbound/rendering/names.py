"""How methods are written in tables and figures. Unknown names stay as they are."""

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


def method_name(algorithm: str) -> str:
    return METHOD_NAMES.get(algorithm, algorithm)
