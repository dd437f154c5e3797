# Subjects, joint claims, thresholds and the monitor.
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

  # These replace a piece of the library itself while the trial runs.
  cohort_faults:
    <<: *grid
    label: faults
    settings: {<<: *settings, redraws: "${experiment.costly_faults}", trial: with_fault}
    cases:
      - {case: rows counted as subjects, options: {of: subjects, fault: rows_pooled}}
      - {case: subjects split by row, options: {of: classifier_by_subject, fault: split_by_row}}
      - case: each claim at the whole δ
        options: {of: claims, by: true, fault: delta_not_shared}
        populations: [rare_sites]
      - case: misses recounted at a tied cutoff
        options: {of: sensitivity_alone, min_sensitivity: 0.8, fault: ties_recounted}
        populations: [tied_scores]
        redraws: ${experiment.cheap_faults}
      - case: grid not paid for
        options: {of: answered_error_alone, max_error: 0.199, fault: grid_not_paid}
        populations: [useless_confidence]
      - {case: the monitor's bets summed, options: {of: false_alarms, fault: bets_summed}}
      - {case: unfinished subjects monitored, trial: false_alarms, options: {visits: 1}}
