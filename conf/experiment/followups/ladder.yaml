# Every method that certifies one deterministic vote, on the C-bound paper's tasks and trees.
grids:
  ladder: &ladder
    label: ladder
    datasets: ${task_lists.paper}
    set: {algorithm.solver: auto}
    job_per: []
    algorithms:
      - mcallester
      - seeger
      - lacasse
      - cb_boost
      - mincq
      - tandem
      - first_order
      - binomial
      - {use: dirichlet, set: {algorithm.name: factor_two, algorithm.options.stochastic: false}}
      - use: dirichlet_mc
        set: {algorithm.name: factor_two_mc, algorithm.options.stochastic: false}
      - use: dirichlet_margin
        set: # These two bounds have no training of their own.
          algorithm.also_certify:
            gao_zhou: {method: gao_zhou}
            biggs_guedj_plus: {method: biggs_guedj_plus}
      - cctnd
      - ccpbb
      - split_kl
      - sparse
      - holdout
      - auto
  ladder_draws: # averaged; picking the best draw would void its certificate
    <<: *ladder
    algorithms: [dirichlet_draw, stacked]
    sweep: {draw: "${experiment.draws}"}
