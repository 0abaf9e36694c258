#!/usr/bin/env bash
# Usage: tests/python/python.sh ARGUMENT...   Python, with Triton, pytest and this checkout's atomcheck to import.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
(cd "$root" && ./bazelw build --noshow_progress --ui_event_filters=-info --show_result=0 //python:package //src/cli:atomcheck)
env=$("$root/tools/environment.sh" "$root/tests/python/environment.yml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$root/python/atomcheck" "$work"
ln -s "$(readlink -f "$root/bazel-bin/python/atomcheck/_native.abi3.so")" "$work/atomcheck"
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$work "$env/bin/python" "$@"
