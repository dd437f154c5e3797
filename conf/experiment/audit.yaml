# Do the certificates hold as often as they claim? docs/background/audit.md explains the populations.
defaults:
  - _self_
  - audit/claims@_here_
  - audit/tables@_here_

title: The validity audit
seed: 0
deltas: [0.05, 0.5]
false_alarm: 0.01  # the chance that the audit fails although every certificate is valid

# Redraws of the sample for each method, population and delta.
cheap: 1000
costly: 200
costliest: 100 # whole fits of the default classifier on dependent rows
cheap_faults: 1000
costly_faults: 200

# Coin flips expose a missing penalty, and near ties a missing factor. To keep the audit short,
# methods that take tens of milliseconds meet just those two, or a single population.
every: [real_task, coin_flips, near_ties, one_dominant, ten_classes]
two_classes: [real_task, coin_flips, near_ties, one_dominant]
hardest: [coin_flips, near_ties]

grids:
  cheap: &grid
    label: methods
    function: selfbound.experiments.studies.audit.run.count_violations
    sweep: {delta: "${experiment.deltas}"}
    job_per: [delta]
    settings: &settings
      trial: learned
      redraws: ${experiment.cheap}
      populations: ${experiment.every}
      seed: ${experiment.seed}
      votes: {dataset: wdbc_sklearn, voters: trees, set: {voters.n_trees: 20}}
    cases:
      - {case: holdout, options: {algorithm: holdout}}
      - {case: sparse, options: {algorithm: sparse}}
      - {case: first_order, options: {algorithm: first_order}}
      - {case: mcallester, options: {algorithm: mcallester}}
      - {case: seeger, options: {algorithm: seeger}}
      - case: naive_bayes
        trial: with_negations
        options: {algorithm: naive_bayes}
        populations: ${experiment.two_classes}
      - case: gao_zhou, given weights
        trial: given
        options: {method: gao_zhou}
        populations: ${experiment.hardest}
      - case: biggs_guedj_plus, given weights
        trial: given
        options: {method: biggs_guedj_plus}
        populations: ${experiment.hardest}

  costly:
    <<: *grid
    settings: &costly
      <<: *settings
      redraws: ${experiment.costly}
    cases:
      - {case: auto, options: {algorithm: auto}}
      - {case: dirichlet_draw, options: {algorithm: dirichlet_draw}}
      - {case: stacked, options: {algorithm: stacked}}
      - {case: tandem, options: {algorithm: tandem}}
      - {case: lacasse, options: {algorithm: lacasse}}
      - {case: binomial, options: {algorithm: binomial}}
      - {case: cb_boost, options: {algorithm: cb_boost}, populations: "${experiment.two_classes}"}
      - {case: dirichlet_mc, options: {algorithm: dirichlet_mc, epochs: 5}}

  costlier:
    <<: *grid
    settings: &hardest
      <<: *costly
      populations: ${experiment.hardest}
    cases:
      - {case: dirichlet, options: {algorithm: dirichlet}}
      - case: dirichlet_mc, mean vote
        options: {algorithm: dirichlet_mc, epochs: 5, stochastic: false}
      - {case: dirichlet_margin, options: {algorithm: dirichlet_margin, margins: [0.05]}}
      - {case: mincq, options: {algorithm: mincq}}
      - {case: cctnd, options: {algorithm: cctnd}}
      - {case: ccpbb, options: {algorithm: ccpbb}}
      - {case: split_kl, options: {algorithm: split_kl}}

  given:
    <<: *grid
    settings: {<<: *costly, trial: given, populations: [near_ties]}
    cases:
      - {case: "first_order, given weights", options: {method: first_order}, populations: [lottery]}
      - {case: "binomial, given weights", options: {method: binomial}, populations: [lottery]}
      - {case: "auto, given weights", options: {method: auto}}
      - case: sharp binomial, given weights
        options: {method: binomial, sharp: true, draws: 10}
        populations: ${experiment.every}
      - case: additive margin, given weights
        options: {method: dirichlet_margin, form: additive, margins: [0.02, 0.1]}
      - case: count margin, given weights
        options: {method: dirichlet_margin, form: count, margins: [0.02, 0.1]}
      - case: plurality margin, given weights
        options: {method: dirichlet_margin, form: plurality, margins: [0.02, 0.1]}
        populations: [ten_classes]

  abstention:
    <<: *grid
    settings: {<<: *costly, populations: [skipped_flips, shy_judges]}
    cases:
      - case: holdout, with abstention
        options: {algorithm: holdout}
        redraws: ${experiment.cheap}
      - {case: "stacked, with abstention", options: {algorithm: stacked}}
      - {case: "sparse, with abstention", options: {algorithm: sparse}}
      - {case: "dirichlet_draw, with abstention", options: {algorithm: dirichlet_draw}}
      - {case: "dirichlet, with abstention", options: {algorithm: dirichlet}}
      - {case: "auto, given weights, with abstention", trial: given, options: {method: auto}}
      - case: dirichlet, on specialists
        trial: in_regions
        options: {algorithm: dirichlet, regions: 4}
        populations: [coin_flips, real_task]

  out_of_bag:
    <<: *grid
    settings: {<<: *hardest, trial: out_of_bag}
    cases:
      - {case: "auto, out of bag", options: {algorithm: auto}}
      - case: first_order, out of bag
        options: {algorithm: first_order}
        redraws: ${experiment.cheap}
      - {case: "tandem, out of bag", options: {algorithm: tandem}}
      - {case: "cctnd, out of bag", options: {algorithm: cctnd}}
      - {case: "ccpbb, out of bag", options: {algorithm: ccpbb}}
      - {case: "split_kl, out of bag", options: {algorithm: split_kl}}

  two_halves:
    <<: *grid
    settings: {<<: *costly, trial: two_halves, populations: [near_ties]}
    cases:
      - {case: "first_order, two halves", options: {algorithm: first_order}}
      - {case: "tandem, two halves", options: {algorithm: tandem}}
      - case: binomial, two halves
        options: {algorithm: binomial}
        populations: ${experiment.hardest}
      - case: dirichlet, two halves
        options: {algorithm: dirichlet}
        populations: ${experiment.hardest}
      - case: dirichlet_mc, two halves merged
        options: {algorithm: dirichlet_mc, epochs: 5, merged: true}
      - case: dirichlet_margin, two halves
        options: {algorithm: dirichlet_margin, margins: [0.05]}
        populations: [coin_flips]

  estimator:
    <<: *grid
    settings: {<<: *costly, trial: estimator, populations: [coin_flips]}
    cases:
      - {case: "classifier, default", options: {voters: default}, populations: [real_task]}
      - case: classifier, a forest
        options: {voters: forest}
        populations: [coin_flips, ten_classes]
      - {case: "classifier, a list", options: {voters: list}}
      - {case: "certify_model, each class", trial: per_class, populations: [coin_flips, ten_classes]}
      - case: classifier, out of bag
        options: {voters: forest, out_of_bag: true}
        populations: [real_task]

  # Each must be caught, or the audit fails.
  faults:
    <<: *grid
    label: faults
    settings: {<<: *settings, redraws: "${experiment.costly_faults}", populations: [coin_flips]}
    cases:
      - {case: hold-out bound on learned weights, trial: holdout_on_learned_weights}
      - case: KL dropped from dirichlet
        trial: dropped_kl
        options: {method: dirichlet, statistic: empirical_loss, factor: 1}
      - case: KL dropped from binomial
        trial: dropped_kl
        options: {method: binomial, statistic: empirical_loss, factor: 2}
        populations: [lottery]
      - case: KL dropped from first_order
        trial: dropped_kl
        options: {method: first_order, statistic: gibbs_risk, factor: 2}
        populations: [lottery]
      - {case: sparse vote without its union bound, trial: no_union_bound}
      - {case: best of five without splitting δ, trial: unsplit_delta}
      - case: first_order without its factor 2
        trial: scaled
        options: {method: first_order, factor: 0.5}
        populations: [near_ties]
      - case: tandem with 2 for 4
        trial: scaled
        options: {method: tandem, factor: 0.5}
        populations: [near_ties]
      - case: stochastic bound claimed for the mean vote
        trial: stochastic_as_deterministic
        populations: [near_ties]
      - {case: ties counted as right, trial: ties_counted_right, populations: [near_ties]}
      - case: hold-out bound one error short
        trial: one_error_too_few
        redraws: ${experiment.cheap_faults}
        populations: [coin_flips, ten_classes]
      - {case: in-bag rows counted, trial: bags_ignored, populations: [near_ties]}
      - {case: unanswered rows left out, trial: unanswered_rows_left_out, populations: [shy_judges]}
      - {case: regions grown on the certifying rows, trial: regions_saw_the_rows}
      - {case: halves swapped, trial: halves_swapped, populations: [near_ties]}
      - {case: voters trained on the certifying rows, trial: voters_saw_the_rows, redraws: 30}

  # Wrong too, but too slightly or too loosely to be caught for sure. They do not affect the verdict.
  blind_spots:
    <<: *grid
    label: blind_spots
    settings: *hardest
    cases:
      - case: KL dropped from tandem
        trial: dropped_kl
        options: {method: tandem, statistic: joint_error, factor: 4}
      - {case: ln(1/δ) dropped from seeger, trial: wrong_delta, options: {algorithm: seeger}}
      - {case: lacasse 10% too low, trial: scaled, options: {method: lacasse, factor: 0.9}}
      - case: normal approximation for the hold-out bound
        trial: normal_approximation
        redraws: ${experiment.cheap}
        populations: [real_task, ten_classes]

reports:
  report:
    caption: How often each certificate was violated.
    function: selfbound.reports.audit.page.write
    files: [report.html, violations.png, violations.pdf, methods.md, faults.md, blind_spots.md]
  # A job of its own, so that a failed audit keeps its report.
  verdict:
    caption: Whether the audit passed.
    function: selfbound.reports.audit.verdict.write
    files: [verdict.txt]
    needs: all
