title: Three kinds of voters on two spirals
grids:
  main:
    datasets: [spirals]
    voters: [prototypes, kernels, {use: trees, set: {voters.n_trees: 30, voters.max_depth: 6}}]
    algorithms: [softmin, {use: tandem, set: {algorithm.solver: auto}}, holdout]
    seeds: 3
    job_per: []
reports:
  table:
    function: selfbound.reports.paper.tables.write_table1
    files: [table.tex, table.md]
    options: {rows: [voters], title: Test risks and certificates on two spirals}
  figure:
    function: selfbound.reports.paper.figures.against_algorithm_3
    files: [figure.pdf, figure.png]
    options: {pairs: ["softmin:tandem", "softmin:holdout"], axes: linear}
