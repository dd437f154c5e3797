# Subjects, joint claims, thresholds, comparisons, unlabelled rows and the monitor.
grids:
  cohorts: &grid
    label: methods
    function: selfbound.experiments.studies.audit.run.count_violations
    sweep: {delta: "${experiment.deltas}"}
    job_per: [delta]
    settings: &settings
      trial: claims
      redraws: ${experiment.cheap}
      populations: [uneven_subjects]
      seed: ${experiment.seed}
    cases:
      - {case: subjects, trial: subjects}
      - {case: "classifier, by subject", trial: classifier_by_subject, redraws: "${experiment.costly}"}
      - case: joint claims by subgroup
        options: {by: true}
        populations: [rare_sites, uneven_subjects]
        redraws: ${experiment.costly}
      - {case: order statistic, options: {min_sensitivity: 0.8}, populations: [tied_scores]}
      - case: order statistic, its sensitivity alone
        trial: sensitivity_alone
        options: {min_sensitivity: 0.8}
        populations: [tied_scores]
      - case: cutoff from a grid
        options: {min_sensitivity: 0.3, by: true}
        populations: [tied_scores, uneven_subjects]
        redraws: ${experiment.costly}
      - case: referral from a grid, its error alone
        trial: answered_error_alone
        options: {max_error: 0.199}
        populations: [useless_confidence]
        redraws: ${experiment.costly}
      - case: cutoff and referral
        options: {min_sensitivity: 0.7, max_error: 0.3}
        populations: [tied_scores]
        redraws: ${experiment.costly}
      - {case: false alarms, trial: false_alarms, populations: [rare_sites, uneven_subjects]}
      - {case: difference of two errors, trial: difference, populations: [tied_scores, uneven_subjects]}
      - {case: best of five, trial: best_of_several, populations: [coin_flips]}
      - case: with unlabelled rows
        trial: with_unlabelled
        populations: [lazy_crowd, shy_judges]
        redraws: ${experiment.costly}
      - case: only easy rows labelled
        trial: with_unlabelled
        options: {easy: true}
        populations: [lazy_crowd]
        redraws: ${experiment.costly}
      - case: holdout, classes not declared
        trial: undeclared_classes
        options: {algorithm: holdout}
        populations: [no_answers, shy_judges]
      - case: auto, classes not declared
        trial: undeclared_classes
        options: {algorithm: auto}
        populations: [no_answers, shy_judges]
        redraws: ${experiment.costly}
      - {case: spells of errors, trial: spells, populations: [near_ties], redraws: "${experiment.costly}"}

  cohort_faults:
    <<: *grid
    label: faults
    settings: {<<: *settings, redraws: "${experiment.costly_faults}"}
    cases:
      - {case: rows counted as subjects, trial: subjects, options: {pooled: true}}
      - {case: subjects split by row, trial: split_by_row}
      - {case: each claim at the whole δ, trial: delta_not_shared, populations: [rare_sites]}
      - case: misses recounted at a tied cutoff
        trial: ties_recounted
        options: {min_sensitivity: 0.8}
        populations: [tied_scores]
        redraws: ${experiment.cheap_faults}
      - case: grid not paid for
        trial: grid_not_paid
        options: {max_error: 0.199}
        populations: [useless_confidence]
      - {case: the monitor's restarts not paid for, trial: false_alarms, options: {afresh: 15}}
      - {case: unfinished subjects monitored, trial: false_alarms, options: {visits: 1}}
      - case: compared only where two models differ
        trial: difference
        options: {discordant: true}
        populations: [tied_scores]
      - case: easy rows stated to be drawn at random
        trial: with_unlabelled
        options: {easy: true, assume_independent: true}
        populations: [lazy_crowd]
      - case: classes declared from the sample
        trial: undeclared_classes
        options: {algorithm: holdout, from_rows: true}
        populations: [no_answers]
      - case: spells stated to be independent
        trial: spells
        options: {assume_independent: true}
        populations: [near_ties]
        redraws: ${experiment.cheap_faults}
