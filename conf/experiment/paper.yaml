defaults:
  - paper/reports@_here_
  - _self_

title: The C-bound paper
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
  table1_exact:
    datasets: ${task_lists.paper}
    algorithms: [mcallester, seeger, lacasse, tandem, first_order]
    set: {algorithm.solver: exact}
