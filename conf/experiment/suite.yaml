# The paper's algorithms and our tighter ones, on 30 OpenML tables that its authors did not choose.
defaults:
  - paper/claims@_here_
  - _self_

title: The paper's claims on 30 other tables
seeds: 5
two_classes: [openml_banknote_authentication, openml_blood_transfusion_service_center,
              openml_breast_w, openml_credit_g, openml_diabetes, openml_eeg_eye_state,
              openml_heart_statlog, openml_hill_valley, openml_ilpd, openml_ionosphere, openml_kc1,
              openml_kr_vs_kp, openml_pc1, openml_phoneme, openml_qsar_biodeg, openml_sonar,
              openml_spambase, openml_steel_plates_fault]

grids:
  methods:
    datasets: ${task_lists.openml}
    algorithms: [mcallester, seeger, lacasse, tandem, first_order,
                 dirichlet_margin, sparse, stacked, holdout, auto]
    seeds: ${experiment.seeds}
    set: {algorithm.solver: auto}
    job_per: [seed]
  two_classes: # these two take no more
    datasets: ${experiment.two_classes}
    algorithms: [cb_boost, mincq]
    seeds: ${experiment.seeds}
    jobs_of: methods
  dependence:
    function: selfbound.experiments.studies.dependence.check
    datasets: ${task_lists.openml}
    job_per: []

reports:
  suite:
    caption: Which of the paper's claims hold on other tables, and which tables have dependent rows.
    function: selfbound.reports.suite.write_suite
    files: [report.html, verdicts.md, verdicts.tex, verdicts.csv, claims.md, claims.tex, claims.csv,
            dependence.md, dependence.tex, dependence.csv, means.md, means.tex, means.csv,
            means_two_classes.md, means_two_classes.tex, means_two_classes.csv,
            by_task.md, by_task.tex, by_task.csv, wins.md, wins.tex, wins.csv,
            tests.md, tests.tex, tests.csv, tests.pdf, tests.png, ranks.pdf, ranks.png,
            pareto.pdf, pareto.png, tables.pdf, tables.png, summary.txt]
    options:
      claims: ${experiment.claims}
