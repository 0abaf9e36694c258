#!/usr/bin/env bash
# Usage: run.sh [SCREENSHOT.png]   Drives a picture's page in headless Chromium.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
atomcheck=$here/../../bazel-bin/src/cli/atomcheck
browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) || {
  echo "This test needs Chromium on PATH." >&2
  exit 2
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$atomcheck" import --ck-transpose --type f16 --tile 256x128 --waves 4x2 | "$atomcheck" show - -o "$work/page.html"
{ echo "<script>" && cat "$here/drive.js" && echo "</script>"; } >>"$work/page.html"
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
  --disable-sync --user-data-dir="$work/profile" --window-size=1400,1100 --dump-dom ${1:+"--screenshot=$1"})
# Chromium's sandbox does not start as root.
[[ $EUID -ne 0 ]] || flags+=(--no-sandbox)
timeout 120 "$browser" "${flags[@]}" "file://$work/page.html" >"$work/dom.html" 2>"$work/log"
title=$(sed -n 's|.*<title>\(.*\)|\1|p' "$work/dom.html" | head -1)
echo "${title%</title>}"
[[ $title == "page test passed"* ]]
