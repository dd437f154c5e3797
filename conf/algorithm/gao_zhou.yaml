# The margin bound of Gao and Zhou (2013), on weights trained by dirichlet_margin.
name: gao_zhou
learn: gao_zhou
