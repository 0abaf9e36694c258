#!/usr/bin/env bash
# Usage: tools/format.sh [--check]   Formats the C++ and Bazel files, or only says which are not.
set -euo pipefail
cd "$(dirname "$0")/.."
env=$(tools/environment.sh)
files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
if [[ ${1-} == --check ]]; then cpp=(--dry-run --Werror) bazel=(-mode=check -lint=warn); else cpp=(-i) bazel=(-mode=fix -lint=fix); fi
files '*.cc' '*.h' '*.cu' '*.cuh' | xargs -0 "$env/bin/clang-format" "${cpp[@]}"
# Bazel 7 has the C++ rules built in, and rules_cc would need a download.
files BUILD '*/BUILD' '*.BUILD' '*.bzl' WORKSPACE | xargs -0 "$env/bin/buildifier" "${bazel[@]}" \
  -warnings=-native-cc-binary,-native-cc-library,-native-cc-test,-native-cc-toolchain,-native-sh-test
