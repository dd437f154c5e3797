# From the repository's root: conda env create -f environment.yml && conda activate selfbound
name: selfbound
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - scikit-learn>=1.9.1 # 1.9 and 1.10 grow the paper's trees
  - pytorch-cpu>=2.6
  - charset-normalizer>=3.3
  - cvxpy>=1.6
  - filelock>=3.16
  - hydra-core>=1.3.2,<1.4
  - jinja2>=3.1.4
  - matplotlib-base>=3.9
  - mpmath>=1.3
  - narwhals>=2.0
  - numpy>=2.0
  - omegaconf>=2.3
  - openpyxl>=3.1.2
  - pandas>=2.2.3
  - psutil>=6.0
  - pyarrow>=16.1
  - pydantic>=2.12
  - pytest>=8.3
  - rdata>=0.11.2
  - requests>=2.32.2
  - scipy>=1.14
  - skops>=0.13
  - tenacity>=9.0
  - tqdm>=4.66
  - pip
  - pip:
      - snakemake>=9.27,<10 # not on conda-forge
      - openml>=0.15.1 # conda-forge's build holds NumPy below 2
      - --editable .[cluster]
