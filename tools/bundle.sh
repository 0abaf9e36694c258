#!/usr/bin/env bash
# Usage: tools/bundle.sh OUT_DIR BINARY...   Makes a relocatable bin/ + lib/ tree.
set -euo pipefail
env=$("$(dirname "$0")/environment.sh"); out=$1; shift
mkdir -p "$out/bin" "$out/lib"
put() {
  "$env/bin/x86_64-conda-linux-gnu-strip" -o "$2" "$1"
  chmod 755 "$2"
  "$env/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$2"
}
for bin; do
  put "$bin" "$out/bin/$(basename "$bin")"
  for so in $(ldd "$bin" | awk '/=>/ {print $1}'); do
    if [[ -e $env/lib/$so ]]; then put "$env/lib/$so" "$out/lib/$so"; fi
  done
done
