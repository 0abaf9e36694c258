#!/usr/bin/env bash
# Usage: environment.sh [SPEC]   Prints the path of the toolchain's conda environment, or of SPEC's, creating it if need be.
# It lives in the user's cache, keyed by environment.yml, so that checkouts share it.
set -euo pipefail
spec=${1:-$(dirname "$(readlink -f "$0")")/../environment.yml}
[[ $# -eq 0 ]] || unset ATOMCHECK_ENV
key=$(sha256sum <"$spec" | cut -c1-12)
prefix=${ATOMCHECK_ENV:-${XDG_CACHE_HOME:-$HOME/.cache}/atomcheck/env-$key}
stamp=$prefix/.environment.yml

create() {
  local client packages action=create
  client=$(command -v micromamba || command -v mamba || command -v conda) ||
    client=${MAMBA_EXE:-${CONDA_EXE:-}}
  if [[ -z $client ]]; then
    echo "atomcheck's toolchain comes from conda-forge, and no conda client is on PATH." >&2
    echo "Install micromamba, mamba or conda (Miniforge has the last two), then run this again." >&2
    exit 2
  fi
  echo "Creating $prefix (once; the toolchain takes about 3 GB) ..." >&2
  mapfile -t packages < <(sed -n 's/^  - \([^ ]*\).*/\1/p' "$spec")
  [[ ! -d $prefix/conda-meta ]] || action=install
  "$client" "$action" -q -y --override-channels -c conda-forge -p "$prefix" "${packages[@]}" >&2
  cp "$spec" "$stamp"
}

if ! cmp -s "$spec" "$stamp"; then
  mkdir -p "$(dirname "$prefix")"
  exec 9>"$prefix.lock"
  flock 9
  cmp -s "$spec" "$stamp" || create
fi
echo "$prefix"
