# The two questions that the publications leave open: weights that depend on the input, and voters
# that are learned with their weights. docs/background/beyond.md says how the settings were fixed.
title: Beyond the publications
seeds: 3
optional: [cod_rna]

grids:
  regions:
    datasets: [cod_rna, svmguide1, {use: phishing, set: {voters.thresholds: 1}}] # 0/1 features
    voters: [specialists]
    algorithms: [dirichlet, stacked]
    seeds: ${experiment.seeds}
    sweep: {voters.regions: [1, 2, 4, 8, 16]}
    set: {delta: 0.01} # five values of K, so that the best of them holds at 0.05
  pairs: &pairs
    datasets: [mnist_4_9, mnist_5_6, mnist_1_7]
    voters: [network]
    algorithms:
      - holdout
      - {use: dirichlet_margin, set: {algorithm.options.margins: [0.05]}}
      - {use: lacasse, set: {algorithm.solver: auto}}
    seeds: ${experiment.seeds}
    set: {delta: 0.01}
  losses:
    <<: *pairs
    datasets: [mnist_4_9, fashion_co_sh]
    sweep: {voters.loss: [cross_entropy, lacasse]}
  ten_classes:
    datasets:
      - {use: mnist, set: {dataset.split: {kind: official, train_rows: 60000}, dataset.scale: pixels}}
    voters:
      - use: network
        set:
          voters.share: 0.7
          voters.channels: [[24], [32, 32], [64]]
          voters.hidden: [128]
          voters.epochs: 16
          voters.batch_size: 128
          voters.learning_rate: 0.01
    algorithms: [auto] # the best of three certificates, which share delta
    set: {delta: 0.01}

reports:
  beyond:
    function: selfbound.reports.beyond.report.write_beyond
    files: [report.html, regions.md, regions.tex, regions.csv, regions.pdf, regions.png,
            networks.md, networks.tex, networks.csv, networks.pdf, networks.png,
            diversity.md, diversity.tex, diversity.csv, diversity.pdf, diversity.png]
    options:
      published: # for comparison only; docs/background/beyond.md gives the sources
        Pick-to-Learn: {mnist_4_9: 0.0283, mnist_5_6: 0.0159, mnist_1_7: 0.0151, mnist: 0.0167}
        Bound to Disagree: {mnist: 0.0178}
