name: atomcheck-packaging
channels: [conda-forge]
dependencies:
  - rattler-build=0.63.0
