# Without Triton, which is large and declares no types.
name: atomcheck-python-lint
channels: [conda-forge]
dependencies:
  - python=3.13
  - numpy=2.5.4
  - ml_dtypes=0.5.4
  - ruff=0.16.9
  - mypy=1.20.0
