defaults:
  - paper/reports@_here_
  - _self_

title: The C-bound paper
# Their forests take a tenth as long as importing scikit-learn, so the jobs that fit them grow them.
quick_to_grow: [letter_a_b, letter_d_o, letter_o_q, credit, glass, heart, tictactoe, usvotes, wdbc]
grids:
  table1:
    datasets: ${task_lists.paper}
    algorithms:
      - mcallester
      - seeger
      - lacasse
      - cb_boost
      - {use: mincq_published, set: {algorithm.name: mincq}}
      - tandem
      - first_order
    set: {algorithm.solver: paper}
    # Imports take longer than most fits, so there are just three jobs.
    job_per: [size]
    own_jobs: [mincq]
  table1_exact:
    datasets: ${task_lists.paper}
    algorithms: [mcallester, seeger, lacasse, tandem, first_order]
    set: {algorithm.solver: exact}
    jobs_of: table1
  table1_as_published: # learns only the tandem weights anew
    datasets: ${task_lists.paper}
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
