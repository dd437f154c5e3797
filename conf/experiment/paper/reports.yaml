# The paper's tables and figures, which `quick` makes too.
reports:
  table1:
    caption: Test risks and bounds, with the published solvers and with the exact one.
    function: selfbound.reports.paper.tables.write_table1
    files: [table1.md, table1.tex, table1.csv, table1_exact.md, table1_exact.tex, table1_exact.csv,
            table1_as_published.md, table1_as_published.tex, table1_as_published.csv]
  table2:
    caption: The size and the source of each task.
    function: selfbound.reports.paper.tables.write_table2
    files: [table2.md, table2.tex, table2.csv]
  comparison:
    caption: Each cell of Table 1 beside the printed one, with the cause of any difference.
    function: selfbound.reports.paper.comparison.write_comparison
    files: [comparison.md, summary.txt]
  figure1:
    caption: Algorithm 3 against its rivals, in test risk and in bound.
    function: selfbound.reports.paper.figures.against_algorithm_3
    files: [figure1.pdf, figure1.png]
  figure2:
    caption: Where each algorithm ends on the map of the C-bound, on the large tasks.
    function: selfbound.reports.paper.figures.c_bound_maps
    files: [figure2.pdf, figure2.png]
    options: {large: true, columns: 4}
  figure3:
    caption: Where each algorithm ends on the map of the C-bound, on the small tasks.
    function: selfbound.reports.paper.figures.c_bound_maps
    files: [figure3.pdf, figure3.png]
    options: {large: false, columns: 3}
  page:
    caption: All tables and figures on one page, with the settings, versions and timings.
    function: selfbound.reports.paper.report.write_html
    files: [report.html]
    needs: [figure1.png, figure2.png, figure3.png]
