# The follow-ups with their authors' slips switched on, wherever a mean of `followups` differs from
# the published one. Cheap cases also get fewer switches at a time, to tell the causes apart.
title: The follow-ups as published
optional: [cod_rna]
seeds: 5
large_seeds: 3 # on a1a, cod-rna and sensorless
image_seeds: 2 # on MNIST and Fashion-MNIST
thesis_seeds: 3
thesis_image_seeds: 1

grids:
  # The notebooks of Zantedeschi et al. (2021).
  stumps: &stumps
    label: stumps_published
    datasets: [tictactoe_ordinal, mushrooms, phishing]
    voters: [stumps_published]
    algorithms:
      - &tie {use: binomial, set: {algorithm.slips.dropped_tie: true}}
      - &dirichlet
        use: dirichlet
        set: &adam
          algorithm.slips.optimiser: adam
          algorithm.slips.epochs: 100
          algorithm.slips.batch_size: 1024
      - &binomial {use: binomial, set: {<<: *adam, algorithm.slips.dropped_tie: true}}
      - &dirichlet_mc {use: dirichlet_mc, set: *adam}
    seeds: ${experiment.seeds}
    set: {algorithm.solver: auto}
    job_per: [dataset]
  stumps_on_large:
    <<: *stumps
    datasets: [a1a, cod_rna]
    algorithms: [*tie, *dirichlet, *dirichlet_mc]
    seeds: ${experiment.large_seeds}
  more_seeds_on_adult: # three are too few to tell its test errors apart
    <<: *stumps
    datasets: [a1a]
    algorithms: [*tie]
    seeds: [3, 4]
  naive_bayes:
    <<: *stumps
    datasets: [phishing, cod_rna]
    algorithms: [{use: naive_bayes, set: {algorithm.slips.zero_label: true}}]
    seeds: ${experiment.large_seeds}
    job_per: []
  training_file:
    <<: *stumps
    datasets: [{use: svmguide1, set: {dataset.split: {kind: training_file, train_rows: 3089}}}]
    algorithms:
      - naive_bayes
      - tandem
      - {use: tandem, set: *adam}
      - *tie
      - *binomial
      - dirichlet
      - *dirichlet
      - dirichlet_mc
      - *dirichlet_mc

  halves: &halves
    <<: *stumps
    label: halves
    datasets: [{use: pendigits, set: {dataset.split: {kind: fixed, train_rows: 7494}}}]
    voters: [forest_halves]
    algorithms:
      - first_order
      - tandem
      - binomial
      - dirichlet
      - dirichlet_mc
      - &first_order_once {use: first_order, set: &once {algorithm.slips.one_delta: true}}
      - &tandem_once {use: tandem, set: *once}
      - &binomial_once {use: binomial, set: {<<: *once, algorithm.slips.dropped_tie: true}}
      - &dirichlet_once {use: dirichlet, set: *once}
      - &dirichlet_mc_once {use: dirichlet_mc, set: {<<: [*adam, *once]}}
      - &first_order_adam {use: first_order, set: {<<: [*adam, *once]}}
  halves_on_large:
    <<: *halves
    datasets: [sensorless]
    algorithms:
      [*first_order_once, *tandem_once, *binomial_once, *dirichlet_once, *dirichlet_mc_once,
       *first_order_adam]
    seeds: ${experiment.large_seeds}
  halves_on_images:
    <<: *halves
    datasets:
      - {use: mnist, set: &official {dataset.split: {kind: fixed, train_rows: 60000}}}
      - {use: fashion, set: *official}
    algorithms:
      [first_order, tandem, *tandem_once, *binomial_once, dirichlet, *dirichlet_mc_once,
       *first_order_adam]
    seeds: ${experiment.image_seeds}
    job_per: [dataset, seed]
  more_seeds_on_fashion: # likewise two
    <<: *halves
    datasets: [{use: fashion, set: *official}]
    algorithms: [*tandem_once, *binomial_once, dirichlet, *dirichlet_mc_once]
    seeds: [2]

  # Chapter 5 of Viallard's thesis.
  thesis_stumps: &thesis
    label: thesis
    datasets:
      - credit
      - usvotes
      - wdbc
      - {use: phishing, set: {dataset.split: {kind: shuffled, test_share: 0.15}}}
    voters: [stumps_inner]
    algorithms:
      - &sampled
        use: dirichlet_mc
        set: &estimate
          <<: &cocob {algorithm.slips.optimiser: cocob, algorithm.slips.epochs: 2000}
          algorithm.slips.estimate: true
    seeds: ${experiment.thesis_seeds}
    set: {algorithm.solver: auto}
    job_per: [dataset]
  thesis_halves:
    <<: *thesis
    datasets:
      - {use: pendigits, set: {dataset.split: {kind: shuffled, test_share: 0.3183}}}
      - {use: shuttle, set: {dataset.split: {kind: shuffled, test_share: 0.25}}}
      - {use: sensorless, set: {dataset.split: {kind: shuffled, test_share: 0.15}}}
    voters: [trees_halves]
    algorithms:
      - use: dirichlet
        set: &lost
          <<: &batches {algorithm.slips.epochs: 20, algorithm.slips.batch_size: 64}
          algorithm.slips.optimiser: cocob
          algorithm.slips.lost_gradient: true
      - {use: dirichlet_mc, set: {<<: *lost, algorithm.slips.estimate: true}}
  thesis_one_way: &one_way
    <<: *thesis
    datasets: [{use: sensorless, set: {dataset.split: {kind: shuffled, test_share: 0.15}}}]
    voters: [trees]
    algorithms:
      - &sign_steps {use: tandem, set: {<<: *batches, algorithm.slips.optimiser: sign_steps}}
      - {use: tandem, set: {<<: *batches, algorithm.slips.optimiser: irprop}}
  thesis_one_way_on_images:
    <<: *one_way
    datasets: [{use: fashion, set: {dataset.split: {kind: shuffled, test_share: 0.14286}}}]
    algorithms: [*sign_steps]
    seeds: ${experiment.thesis_image_seeds}

  thesis_moons: &moons
    <<: *thesis
    label: thesis_moons
    datasets: [moons_even]
    algorithms:
      - dirichlet
      - {use: dirichlet, set: *cocob}
      - use: dirichlet_mc
        set: {<<: *estimate, algorithm.name: dirichlet_mc_1, algorithm.options.samples: 1}
      - *sampled
      - use: dirichlet_mc
        set: {<<: *estimate, algorithm.name: dirichlet_mc_100, algorithm.options.samples: 100}
    sweep: {voters.thresholds: [2, 4, 16, 32, 64, 128]}
    job_per: [seed]
  thesis_moons_on_fewer_rows:
    <<: *moons
    datasets: # each with 1,000 test rows
      - {use: moons_even, set: {dataset.source.rows: 1500, dataset.split.test_share: 0.66667}}
      - {use: moons_even, set: {dataset.source.rows: 2000, dataset.split.test_share: 0.5}}
    sweep: {voters.thresholds: [32]}

reports:
  table:
    function: selfbound.reports.followups.as_published.write_as_published
    files: [report.html, table.md, table.tex, table.csv]
