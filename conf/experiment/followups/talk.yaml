# The experiments of Zantedeschi et al. (2021) and Biggs et al. (2022), and out-of-bag bounds.
binary: [haberman, tictactoe_ordinal, svmguide1, mushrooms, phishing, a1a]
multiclass: [pendigits, shuttle]
images: [mnist, fashion]
large_binary: [cod_rna]
large_multiclass: [sensorless]

grids:
  moons:
    datasets: [moons]
    voters: [stumps]
    algorithms: [first_order, tandem, binomial, dirichlet, dirichlet_mc, naive_bayes]
    sweep: {voters.thresholds: [1, 2, 3, 4, 8, 16, 32]} # four stumps for each threshold
    seeds: ${experiment.seeds}
    set: {algorithm.solver: auto}
    job_per: []

  stumps: &stumps
    label: stumps
    datasets: ${experiment.binary}
    voters: [stumps]
    algorithms:
      - first_order
      - tandem
      - binomial
      - dirichlet
      - dirichlet_mc
      - &factor_two
        use: dirichlet
        set: {algorithm.name: factor_two, algorithm.options.stochastic: false}
      - dirichlet_draw
      - dirichlet_margin
      - sparse
      - naive_bayes
    <<: &repeated
      seeds: ${experiment.seeds}
      set: {algorithm.solver: auto}
      job_per: [seed]
  stumps_on_large:
    <<: *stumps
    datasets: ${experiment.large_binary}
    seeds: ${experiment.large_seeds}
  stumps_published: &stumps_published
    <<: *repeated
    label: stumps_published
    datasets: ${experiment.binary}
    voters: [stumps_published]
    algorithms: [first_order, tandem, binomial, dirichlet, naive_bayes]
  stumps_published_on_large:
    <<: *stumps_published
    datasets: ${experiment.large_binary}
    seeds: ${experiment.large_seeds}

  halves: &halves
    <<: *repeated
    label: halves
    datasets: ${experiment.multiclass}
    voters: [forest_halves]
    algorithms: [first_order, tandem, binomial, dirichlet, dirichlet_mc]
  halves_on_large:
    <<: *halves
    datasets: ${experiment.large_multiclass}
    seeds: ${experiment.large_seeds}
  halves_on_images:
    <<: *halves
    datasets: ${experiment.images}
    seeds: ${experiment.image_seeds}

  forest: &forest # one of the two forests above, as one deterministic vote
    <<: *repeated
    label: forest
    datasets: ${experiment.multiclass}
    voters: [forest]
    algorithms:
      - holdout
      - dirichlet_draw
      - use: dirichlet_margin
        set:
          algorithm.also_certify:
            plurality: &plurality {method: dirichlet_margin, options: {form: plurality}}
  forest_on_large:
    <<: *forest
    datasets: ${experiment.large_multiclass}
    seeds: ${experiment.large_seeds}
  forest_on_images:
    <<: *forest
    datasets: ${experiment.images}
    seeds: ${experiment.image_seeds}

  margins: &margins
    <<: *repeated
    label: margins
    datasets: ${experiment.binary}
    voters: [{use: forest, set: {voters.n_trees: 10}}]
    algorithms:
      - use: holdout
        set:
          algorithm.also_certify:
            gao_zhou: {method: gao_zhou}
            biggs_guedj_plus: {method: biggs_guedj_plus}
            dirichlet_margin: {method: dirichlet_margin}
      - use: first_order
        set: &with_margin {algorithm.also_certify: {dirichlet_margin: {method: dirichlet_margin}}}
      - {use: tandem, set: *with_margin}
      - {use: binomial, set: *with_margin}
      - use: dirichlet
        set: {<<: *with_margin, algorithm.name: factor_two, algorithm.options.stochastic: false}
      - use: dirichlet_margin
        set:
          algorithm.also_certify:
            gao_zhou: {method: gao_zhou}
            biggs_guedj_plus: {method: biggs_guedj_plus}
            plurality: *plurality
  margins_on_large:
    <<: *margins
    datasets: ${experiment.large_binary}
    seeds: ${experiment.large_seeds}
  margins_on_multiclass: &first_ten_trees # of the forests above, so nothing more is grown
    <<: *margins
    datasets: ${experiment.multiclass}
    voters: [{use: forest, set: {use.voters: 10}}]
  margins_on_large_multiclass:
    <<: *first_ten_trees
    datasets: ${experiment.large_multiclass}
    seeds: ${experiment.large_seeds}
  margins_on_images:
    <<: *first_ten_trees
    datasets: ${experiment.images}
    seeds: ${experiment.image_seeds}

  out_of_bag: &out_of_bag
    <<: *repeated
    label: out_of_bag
    datasets: ${experiment.binary}
    voters: [forest_oob]
    algorithms: [first_order, tandem, cctnd, split_kl, ccpbb]
  out_of_bag_on_large:
    <<: *out_of_bag
    datasets: ${experiment.large_binary}
    seeds: ${experiment.large_seeds}
  out_of_bag_on_multiclass:
    <<: *out_of_bag
    datasets: ${experiment.multiclass}
  out_of_bag_on_large_multiclass:
    <<: *out_of_bag
    datasets: ${experiment.large_multiclass}
    seeds: ${experiment.large_seeds}
