# The libraries of each job under `snakemake --sdm conda`. selfbound itself is the one that started
# Snakemake. A hash of this file stands for the versions in the keys, so those that decide a number
# are pinned.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - scikit-learn=1.9.1 # this version grows the paper's trees
  - numpy=2.*
  - scipy=1.*
  - pandas=3.*
  - pytorch-cpu=2.*
  - cvxopt=1.3.* # GPL-3.0; only the published protocol of MinCq calls it
  - cvxpy=1.*
  - beautifulsoup4
  - filelock
  - hydra-core=1.3.*
  - jinja2
  - joblib
  - latex2mathml
  - matplotlib-base
  - mpmath
  - narwhals
  - omegaconf
  - openpyxl
  - platformdirs
  - psutil
  - pyarrow
  - pydantic>=2.12
  - python-dateutil
  - rdata
  - requests
  - skops
  - tenacity
  - threadpoolctl
  - tqdm
  - typing-extensions
  - urllib3
  - pip # fetches the wheels that carry data sets
