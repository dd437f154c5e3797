# The margin bound BG+ (Biggs et al. 2022), on weights trained by dirichlet_margin.
name: biggs_guedj_plus
learn: biggs_guedj_plus
