#!/usr/bin/env bash
# Usage: run.sh [FOLDER]   Drives the pages of a document and of a kernel in headless Chromium. FOLDER gets screenshots.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
atomcheck=$here/../../bazel-bin/src/cli/atomcheck
browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) || {
  echo "This test needs Chromium on PATH." >&2
  exit 2
}
screenshots=${1-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Usage: drive NAME   Appends NAME.js to the page NAME.html, and loads it.
drive() {
  { echo "<script>" && cat "$here/$1.js" && echo "</script>"; } >>"$work/$1.html"
  local title flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync --user-data-dir="$work/profile" --window-size=1400,1100 --dump-dom ${screenshots:+"--screenshot=$screenshots/$1.png"})
  # Chromium's sandbox does not start as root.
  [[ $EUID -ne 0 ]] || flags+=(--no-sandbox)
  timeout 120 "$browser" "${flags[@]}" "file://$work/$1.html" >"$work/dom.html" 2>"$work/log"
  title=$(sed -n 's|.*<title>\(.*\)|\1|p' "$work/dom.html" | head -1)
  echo "$1: ${title%</title>}"
  [[ $title == "page test passed"* ]]
}

"$atomcheck" import --ck-transpose --type f16 --tile 256x128 --waves 4x2 | "$atomcheck" show - -o "$work/tiles.html"
drive tiles

kernels=$here/../data/kernels
cp "$kernels/matmul_sm90.toml" "$work"
sed 's/wgmma.wait_group.sync.aligned 1/wgmma.wait_group.sync.aligned 2/' "$kernels/matmul_sm90.ptx" >"$work/matmul_sm90.ptx"
"$atomcheck" show "$work/matmul_sm90.toml" -o "$work/timeline.html"
drive timeline
