name: atomcheck-triton
channels: [conda-forge]
dependencies:
  - python=3.13
  - triton=3.6.0
  - numpy
  - ml_dtypes
