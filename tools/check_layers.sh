#!/usr/bin/env bash
# Checks that the arrows in docs/architecture.md are each package's deps, and that it includes nothing else.
set -euo pipefail
cd "$(dirname "$0")/.."
status=0
for package in src/* sim solver gpu_validation; do
  documented=$({ grep -F "| \`$package\` |" docs/architecture.md || true; } | cut -d'|' -f4 | { grep -oE '[a-z_]+' || true; } | sort -u | xargs)
  declared=$({ grep -oE '"//(src/)?[a-z_]+"' "$package/BUILD" || true; } | tr -d '"' | sed 's|.*/||' | sort -u | xargs)
  included=$(grep -hoE '^#include "[a-z_/]+/' "$package"/*.{cc,h} | cut -d'"' -f2 | xargs -n1 basename | { grep -vx "${package##*/}" || true; } | sort -u | xargs)
  undeclared=$(comm -23 <(xargs -n1 <<<"$included") <(xargs -n1 <<<"$declared"))
  if [[ $documented != "$declared" || -n $undeclared ]]; then
    echo "$package: the page says [$documented], BUILD says [$declared], and it includes [$included]" >&2
    status=1
  fi
done
exit $status
