"""Every method, by the name that ``learn`` and ``certify`` know it by."""

from selfbound.core.methods import (
    auto,
    cantelli,
    dirichlet,
    drawn,
    holdout,
    margin,
    moments,
    older_margin,
    signed,
    sparse,
)

METHODS = {
    "auto": auto.AUTO,
    "holdout": holdout.HOLDOUT,
    "stacked": holdout.STACKED,
    "sparse": sparse.SPARSE,
    "dirichlet_draw": dirichlet.DIRICHLET_DRAW,
    "dirichlet_margin": margin.DIRICHLET_MARGIN,
    "dirichlet": dirichlet.DIRICHLET,
    "dirichlet_mc": dirichlet.DIRICHLET_MC,
    "binomial": drawn.BINOMIAL,
    "first_order": moments.FIRST_ORDER,
    "tandem": moments.TANDEM,
    "mcallester": moments.MCALLESTER,
    "seeger": moments.SEEGER,
    "lacasse": moments.LACASSE,
    "cctnd": cantelli.CCTND,
    "ccpbb": cantelli.CCPBB,
    "split_kl": cantelli.SPLIT_KL,
    "gao_zhou": older_margin.GAO_ZHOU,
    "biggs_guedj_plus": older_margin.BIGGS_GUEDJ_PLUS,
    "cb_boost": signed.CB_BOOST,
    "mincq": signed.MINCQ,
    "naive_bayes": signed.NAIVE_BAYES,
}
