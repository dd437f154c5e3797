# Every stage, on data that need no network.
defaults:
  - paper/reports@_here_
  - _self_

title: A quick run
grids:
  table1:
    datasets: [wdbc_sklearn]
    algorithms:
      - mcallester
      - seeger
      - lacasse
      - cb_boost
      - {use: mincq_published, set: {algorithm.name: mincq}}
      - tandem
      - first_order
    set: {algorithm.solver: paper}
    job_per: []
    own_jobs: [mincq]
  table1_exact:
    datasets: [wdbc_sklearn]
    algorithms: [mcallester, seeger, lacasse, tandem, first_order]
    set: {algorithm.solver: exact}
    jobs_of: table1
  table1_as_published: # learns only the tandem weights anew
    datasets: [wdbc_sklearn]
    algorithms:
      - {use: mcallester, set: &stale {algorithm.slips.previous_kl: true}}
      - {use: seeger, set: *stale}
      - {use: lacasse, set: *stale}
      - cb_boost
      - {use: mincq_published, set: {algorithm.name: mincq, algorithm.slips.bisection: true}}
      - {use: tandem_published, set: {algorithm.name: tandem}}
      - {use: first_order, set: *stale}
    set: {algorithm.solver: paper}
    jobs_of: table1
  moons:
    datasets: [moons]
    voters: [{use: stumps, set: {voters.thresholds: 8}}]
    algorithms: [first_order, tandem, binomial, dirichlet]
    set: {algorithm.solver: auto}
    jobs_of: table1

reports:
  moons:
    caption: Decision regions of four votes of stumps on two moons.
    function: selfbound.reports.followups.moons.write_regions
    files: [moons.pdf, moons.png]
