name: atomcheck-python-tests
channels: [conda-forge]
dependencies:
  - python=3.13
  - triton=3.6.0
  - numpy
  - ml_dtypes
  - pip
  - pytest
  - ruff=0.16.9
  - mypy=1.20.0
