#!/usr/bin/env bash
# Usage: tools/lint_python.sh [--fix]   Holds all Python to ruff, and the source to mypy.
set -euo pipefail
cd "$(dirname "$0")/.."
env=$(tools/environment.sh tests/python/environment.yml)
mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.py' '*.pyi' ':!tests/data')
if [[ ${1-} == --fix ]]; then check=(--fix) format=(); else check=() format=(--check); fi
"$env/bin/ruff" format --no-cache "${format[@]}" "${files[@]}"
"$env/bin/ruff" check --no-cache "${check[@]}" "${files[@]}"
"$env/bin/mypy" --cache-dir=/dev/null python packaging
