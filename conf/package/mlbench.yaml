manager: apt
request: ["r-cran-mlbench:amd64=2.1-3-1"]
file: r-cran-mlbench_2.1-3-1_amd64.deb
sha256: 2f1127f7b5e7d08703b13b52ef1976a0c355a7660d6ac575e29b87b13921bc06
