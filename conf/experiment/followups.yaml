# Stochastic votes, margin bounds and many classes: the work that followed the C-bound paper.
defaults:
  - followups/talk@_here_
  - followups/thesis@_here_
  - followups/ladder@_here_
  - _self_

title: Stochastic votes, margins and many classes
optional: [cod_rna] # no package carries it; without it the other rows are still made
seeds: 10
image_seeds: 3 # on MNIST and Fashion-MNIST
large_seeds: 3 # on cod-rna and sensorless
thesis_seeds: 3 # for the protocol of Viallard's thesis, which is run only for comparison
thesis_image_seeds: 1
draws: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19] # on the ladder

reports:
  followups:
    caption: Stochastic votes, margin bounds and many classes.
    function: selfbound.reports.followups.report.write_followups
    files: [report.html, table.md, table.tex, table.csv,
            ladder.md, ladder.tex, ladder.csv, ladder.pdf, ladder.png,
            ladder_by_task.md, ladder_by_task.tex, ladder_by_task.csv,
            figure1.pdf, figure1.png, figure2.pdf, figure2.png, figure3.pdf, figure3.png,
            figure4.pdf, figure4.png, figure5.pdf, figure5.png, figure6.pdf, figure6.png,
            figure7.pdf, figure7.png, figure8.pdf, figure8.png, figure9.pdf, figure9.png,
            figure10.pdf, figure10.png]
