#!/usr/bin/env bash
# Usage: packaging/licences.sh TOOLCHAIN PYTHON_ENV FOLDER   Gathers the licences of all that NOTICE lists.
# Most lie only in conda's package cache. If that has been cleaned, it warns, or with ATOMCHECK_NEEDS_LICENCES fails.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
env=$1 site=$2/lib/python3.12/site-packages out=$3

# Usage: from_cache PACKAGE PATH DESTINATION
from_cache() {
  local unpacked
  unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$env/conda-meta/$1"-[0-9]*.json)
  cp -RT "$unpacked/info/licenses/$2" "$out/$3" 2>/dev/null && return
  echo "conda's package cache no longer has the licence of $1; remove $env to get it again" >&2
  [[ -z ${ATOMCHECK_NEEDS_LICENCES-} ]]
}

mkdir -p "$out"/{libstdcxx,robin_map}
cp LICENSE packaging/NOTICE "$out"
for package in libz3 libhwy reproc reproc-cpp libboost-headers cli11 tomlplusplus nlohmann_json zstd lz4-c; do
  from_cache "$package" . "$package"
done
# GCC's packages have only their exception to the GPL, whose text the linker's has.
cp "$env/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$out/libstdcxx"
from_cache ld_impl_linux-64 COPYING3 libstdcxx/COPYING3
cp -RT "$site"/nanobind-*.dist-info/licenses "$out/nanobind"
sed '/\*\//q' "$site/nanobind/ext/robin_map/include/tsl/robin_map.h" >"$out/robin_map/LICENSE"
