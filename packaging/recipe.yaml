# Packs a tree that install.sh has made; packaging/package.sh runs it.
package:
  name: atomcheck
  version: ${{ env.get("ATOMCHECK_VERSION") }}

source:
  path: ${{ env.get("ATOMCHECK_TREE") }}
  use_gitignore: false

build:
  script:
    - mv lib/atomcheck/python/atomcheck "$SP_DIR" && rmdir lib/atomcheck/python
    - cp -a bin include lib share "$PREFIX"
  python:
    version_independent: true
  # The tree is relocatable as it is.
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  host:
    - python 3.12.*
  ignore_run_exports:
    from_package: [python]
  run:
    - python >=3.12
    # Another module may load the environment's first.
    - libstdcxx >=15
    - __glibc >=2.28

tests:
  - script:
      - atomcheck verify SM75_U32x4_LDSM_N

about:
  summary: Proves and simulates GPU copies
  license: MIT
  license_file: share/atomcheck/licenses/
