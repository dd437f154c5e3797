# The libraries of each job under `snakemake --sdm conda`. selfbound itself is the one that started
# Snakemake. A hash of this file stands for the versions in the keys, so those that decide a number
# are pinned.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - scikit-learn=1.9.1 # this version grows the paper's trees
  - numpy=2.*
  - scipy=1.*
  - pandas=3.*
  - pytorch-cpu=2.*
  - cvxpy=1.*
  - charset-normalizer
  - filelock
  - hydra-core=1.3.*
  - jinja2
  - matplotlib-base
  - mpmath
  - narwhals
  - openpyxl
  - platformdirs
  - psutil
  - pyarrow
  - pydantic>=2.12
  - rdata
  - requests
  - skops
  - tenacity
  - tqdm
  - typing-extensions
  - pip
  - pip:
      - openml>=0.15.1 # conda-forge's build holds NumPy below 2
