# The paper's tasks over many splits, with every method that certifies one deterministic vote.
defaults:
  - paper/claims@_here_
  - _self_

title: A study over many splits
seeds: 10
ablation_seeds: 3
ablated: [lacasse, first_order, tandem, dirichlet_draw, holdout]

grids:
  methods:
    datasets: ${task_lists.paper}
    seeds: ${experiment.seeds}
    set: {algorithm.solver: auto}
    algorithms:
      - mcallester
      - seeger
      - lacasse
      - cb_boost
      - mincq
      - tandem
      - first_order
      - binomial
      - {use: dirichlet, set: {algorithm.options.stochastic: false}}
      - {use: dirichlet_mc, set: {algorithm.options.stochastic: false}}
      - dirichlet_margin
      - gao_zhou
      - biggs_guedj_plus
      - dirichlet_draw
      - cctnd
      - ccpbb
      - split_kl
      - sparse
      - stacked
      - holdout
      - auto
    job_per: [seed]
  published: # Table 1's protocol, which the paper's claims are about
    datasets: ${task_lists.paper}
    seeds: ${experiment.seeds}
    set: {algorithm.solver: paper}
    algorithms:
      - mcallester
      - seeger
      - lacasse
      - cb_boost
      - {use: mincq_published, set: {algorithm.name: mincq}}
      - tandem
      - first_order
    job_per: [seed]
  trees:
    datasets: ${task_lists.paper}
    sweep: {use.voters: [3, 10, 30, 100]}
    <<: &ablation
      algorithms: ${experiment.ablated}
      seeds: ${experiment.ablation_seeds}
      set: {algorithm.solver: auto}
      job_per: [seed]
  share: # Each share grows new trees, so the image tasks are left out.
    datasets: [letter_a_b, letter_d_o, letter_o_q, credit, glass, heart, tictactoe, usvotes, wdbc]
    sweep: {voters.share: [0.1, 0.3, 0.5, 0.7, 0.9]}
    <<: *ablation
  delta:
    datasets: ${task_lists.paper}
    sweep: {delta: [1.0e-6, 0.001, 0.05, 0.5]}
    <<: *ablation
  rows: # the tasks with more than 5,000 rows to certify on
    datasets: [mnist_1_7, mnist_4_9, mnist_5_6, fashion_co_sh, fashion_sa_bo, fashion_to_pu, adult]
    sweep: {use.rows: [50, 150, 500, 1500, 5000]}
    <<: *ablation

reports:
  study:
    caption: Means, ranks, tests and ablations over many splits.
    function: selfbound.reports.study.report.write_study
    files: [report.html, verdicts.md, verdicts.tex, verdicts.csv, claims.md, claims.tex, claims.csv,
            means.md, means.tex, means.csv, by_task.md, by_task.tex, by_task.csv,
            tests.md, tests.tex, tests.csv, tests.pdf, tests.png, ranks.pdf, ranks.png,
            wins.md, wins.tex, wins.csv, pareto.pdf, pareto.png, convergence.pdf, convergence.png,
            ablations.md, ablations.tex, ablations.csv, ablations.pdf, ablations.png]
    options:
      level: 0.05 # of every test; intervals have confidence 1 - level
      ablations:
        trees: Trees
        share: Share of rows for the voters
        delta: δ
        rows: Rows that certify
      claims: ${experiment.claims}
