# conda env create -f environment.yml && conda activate hetbias && hetbias build
name: hetbias
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy>=2.2
  - scipy
  - pandas>=3
  - matplotlib-base
  - statsmodels
  - sympy
  - joblib
  - nodejs # for npm, which fetches the live panels' runtime
  - nbgitpuller # lets a Binder link fetch its notebook
  - pip
  - pip:
      - .[book]
