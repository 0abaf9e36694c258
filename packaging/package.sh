#!/usr/bin/env bash
# Usage: packaging/package.sh FOLDER
# Makes FOLDER/atomcheck-VERSION-linux-x86_64.tar.gz, the wheel, and the conda channel FOLDER/conda with the package in it.
set -euo pipefail
if [[ $# -ne 1 || -z $1 || $1 == -* ]]; then
  echo "Usage: $0 FOLDER" >&2
  exit 2
fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$(readlink -f "$0")")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

ATOMCHECK_NEEDS_LICENCES=1 ./install.sh "$work/tree" >&2
version=$("$work/tree/bin/atomcheck" --version | cut -d' ' -f2)
name=atomcheck-$version-linux-x86_64
mv "$work/tree" "$work/$name"
tar -C "$work" --owner=0 --group=0 -czf "$work/$name.tar.gz" "$name"
mv "$work/$name.tar.gz" "$out"
packaging/wheel.sh "$work/$name" "$out"

ATOMCHECK_VERSION=$version ATOMCHECK_TREE=$work/$name "$(tools/environment.sh packaging/environment.yml)/bin/rattler-build" \
  build --quiet --recipe packaging/recipe.yaml --output-dir "$work/conda" --package-format conda:3 -c conda-forge >&2
mkdir -p "$out/conda"
cp -R "$work/conda/linux-64" "$work/conda/noarch" "$out/conda"
ls "$out/$name.tar.gz" "$out"/conda/linux-64/*.conda
