# The classifier under its default settings, on rows that are not independent.
grids:
  dependent_rows: &grid
    label: methods
    function: selfbound.experiments.studies.audit.run.count_violations
    sweep: {delta: "${experiment.deltas}"}
    job_per: [delta]
    settings: &settings
      trial: from_table
      redraws: ${experiment.costliest}
      seed: ${experiment.seed}
    cases:
      - {case: "classifier, undeclared subjects", populations: [close_visits, loose_visits]}
      - {case: "classifier, copies", populations: [copied_rows]}
      - {case: "classifier, an oversampled class", options: {positive: 1, voters: forest}, populations: [oversampled_class]}

  dependent_rows_faults:
    <<: *grid
    label: faults
    settings: {<<: *settings, redraws: 30} # they fail nearly always
    cases:
      - case: dependent rows stated to be independent
        options: {voters: forest, assume_independent: true}
        populations: [close_visits, copied_rows]
