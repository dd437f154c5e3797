# The tasks, split sizes and voters of chapter 5 of Viallard's thesis, to set beside its results.
# It cuts each range at i / (k + 1) for i = 1..k; our k + 1 thresholds add the cut at the minimum.
thesis_binary:
  - credit
  - heart
  - tictactoe
  - usvotes
  - wdbc
  - {use: haberman, set: {dataset.split: {kind: shuffled, test_share: 0.5}}}
  - {use: phishing, set: {dataset.split: {kind: shuffled, test_share: 0.15}}}
  - {use: svmguide1, set: {dataset.split: {kind: shuffled, test_share: 0.5643}}}
thesis_multiclass:
  - {use: glass, set: {dataset.classes: null}}
  - {use: pendigits, set: {dataset.split: {kind: shuffled, test_share: 0.3183}}}
  - {use: shuttle, set: {dataset.split: {kind: shuffled, test_share: 0.25}}}
  - {use: sensorless, set: {dataset.split: {kind: shuffled, test_share: 0.15}}}
thesis_images:
  - {use: mnist, set: {dataset.split: {kind: shuffled, test_share: 0.14286}}}
  - {use: fashion, set: {dataset.split: {kind: shuffled, test_share: 0.14286}}}

grids:
  thesis_binary:
    datasets: ${experiment.thesis_binary}
    voters: [{use: stumps_published, set: {voters.thresholds: 11}}, trees]
    algorithms: [first_order, tandem, binomial, dirichlet, dirichlet_mc]
    <<: &thesis
      label: thesis
      seeds: ${experiment.thesis_seeds}
      set: {algorithm.solver: auto}
      job_per: [seed]

  thesis_one_way: &one_way
    <<: *thesis
    datasets: ${experiment.thesis_multiclass}
    voters: [trees]
    algorithms: [first_order, tandem, binomial]
  thesis_one_way_on_images:
    <<: *one_way
    datasets: ${experiment.thesis_images}
    seeds: ${experiment.thesis_image_seeds}

  thesis_halves: &halves
    <<: *thesis
    datasets: ${experiment.thesis_multiclass}
    voters: [trees_halves]
    algorithms: [dirichlet, dirichlet_mc]
  thesis_halves_on_images:
    <<: *halves
    datasets: ${experiment.thesis_images}
    seeds: ${experiment.thesis_image_seeds}

  thesis_moons: &moons
    <<: *thesis
    label: thesis_moons
    datasets: [{use: moons, set: {dataset.source.rows: 10000, dataset.source.noise: 0.02}}]
    voters: [stumps_published]
    algorithms:
      - dirichlet
      - {use: dirichlet_mc, set: {algorithm.name: dirichlet_mc_1, algorithm.options.samples: 1}}
      - dirichlet_mc
      - {use: dirichlet_mc, set: {algorithm.name: dirichlet_mc_100, algorithm.options.samples: 100}}
    sweep: {voters.thresholds: [3, 5, 9, 17, 33, 65, 129]}
  thesis_moons_on_fewer_rows:
    <<: *moons
    sweep: {voters.thresholds: [33], use.rows: [100, 500, 1000]}
