# Does the classifier beat a forest or gradient boosting with a hold-out bound, written by hand?
title: The classifier against doing it by hand
optional: [cod_rna]
seeds: 20
large_seeds: 3 # on tables of more than 5,000 training rows
image_seeds: 1 # on all ten classes of MNIST and Fashion-MNIST, where boosting takes five minutes
delta: 0.05
paper: ${task_lists.paper}
# The design of `strong` was settled on rows of these tables. The others are reported apart.
design: [letter_d_o, credit, heart, tictactoe, tictactoe_ordinal, wdbc, haberman, svmguide1,
         pendigits, shuttle, adult, a1a, fashion_co_sh, cod_rna, sensorless]

small: [letter_a_b, letter_d_o, letter_o_q, credit, glass, heart, tictactoe, usvotes, wdbc,
        haberman, tictactoe_ordinal]
large: [mnist_1_7, mnist_4_9, mnist_5_6, fashion_co_sh, fashion_sa_bo, fashion_to_pu, adult,
        svmguide1, mushrooms, phishing, a1a, pendigits, shuttle, cod_rna, sensorless]
images: [mnist, fashion]

grids:
  small_by_hand: &by_hand
    function: selfbound.experiments.studies.by_hand.holdout_by_hand
    settings: {delta: "${experiment.delta}"}
    sweep: {contender: [forest by hand, boosting by hand]}
    <<: &small {datasets: "${experiment.small}", seeds: "${experiment.seeds}"}
  small_ours: &ours
    function: selfbound.experiments.studies.by_hand.classifier
    settings: {delta: "${experiment.delta}"}
    sweep: {contender: [forest, boosting, strong]}
    <<: *small
  large_by_hand:
    <<: *by_hand
    datasets: ${experiment.large}
    seeds: ${experiment.large_seeds}
  large_ours:
    <<: *ours
    datasets: ${experiment.large}
    seeds: ${experiment.large_seeds}
  images_by_hand:
    <<: *by_hand
    datasets: ${experiment.images}
    seeds: ${experiment.image_seeds}
  images_ours:
    <<: *ours
    datasets: ${experiment.images}
    seeds: ${experiment.image_seeds}

reports:
  report:
    function: selfbound.reports.by_hand.write
    files: [report.html, certificates.md, certificates.tex, certificates.csv, test_risks.md,
            test_risks.tex, test_risks.csv, summary.md, summary.tex, summary.csv, ratios.png,
            ratios.pdf]
