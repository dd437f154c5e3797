title: The three cells of Table 1 that rounding decides, with the voters in other orders
orders: 40
grids:
  reordered:
    function: selfbound.experiments.fits.published.reordering.refit
    settings: {orders: "${experiment.orders}", delta: "${delta}"}
    cases:
      - {votes: {dataset: glass}, dataset: glass, algorithm: cb_boost, steps: 200}
      - {votes: {dataset: usvotes}, dataset: usvotes, algorithm: first_order, steps: 2000}
      - {votes: {dataset: mnist_1_7}, dataset: mnist_1_7, algorithm: first_order, steps: 200}
    job_per: []

reports:
  orders:
    caption: Each printed pair beside the results of all orders of the voters.
    function: selfbound.reports.paper.comparison.write_orders
    files: [orders.md, summary.txt]
