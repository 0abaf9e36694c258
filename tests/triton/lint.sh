#!/usr/bin/env bash
# Holds the Python of tests/triton and tests/nvcc to ruff and mypy.
set -euo pipefail
cd "$(dirname "$0")/.."
env=$(../tools/environment.sh triton/lint_environment.yml)
"$env/bin/ruff" check --no-cache triton nvcc
"$env/bin/ruff" format --no-cache --check triton nvcc
for folder in triton nvcc; do
  (cd $folder && "$env/bin/mypy" --cache-dir=/dev/null --config-file=../pyproject.toml .)
done
