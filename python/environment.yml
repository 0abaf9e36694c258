name: atomcheck-python
channels: [conda-forge]
dependencies:
  - python=3.12  # the oldest that the module runs on
  - nanobind=2.12.0
  - wheel
