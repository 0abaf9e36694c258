#!/usr/bin/env bash
# Holds the table of folders in docs/architecture.md to the source. Each folder must have a row, its
# BUILD file and its includes must name exactly the folders of that row, and those must stand above it.
set -euo pipefail
cd "$(dirname "$0")/.."
status=0
fail() {
  echo "$1" >&2
  status=1
}
words() { sed 's|^src/||' | sort -u | xargs; }
rows=$(grep -E '^\| `(src/[a-z_/]+|sim|solver|gpu_validation)` \|' docs/architecture.md)
folders=$(cut -d'`' -f2 <<<"$rows")
for build in $(find src -name BUILD) {sim,solver,gpu_validation}/BUILD; do
  grep -qxF "${build%/BUILD}" <<<"$folders" || fail "${build%/BUILD}: the page has no row for it"
done
above=" specs "
for folder in $folders; do
  documented=$(grep -F "| \`$folder\` |" <<<"$rows" | cut -d'|' -f4 | { grep -oE '[a-z_/]+' || true; } | words)
  declared=$({ grep -oE '"//[a-z_/]+"' "$folder/BUILD" || true; } | sed 's|"//||; s|"||' | words)
  included=$(cat "$folder"/*.{cc,h} | sed -nE 's|^#include "(.+)/[^/]+"|\1|p' | { grep -vx "$folder" || true; } | words)
  [[ $documented == "$declared" && $declared == "$included" ]] ||
    fail "$folder: the page says [$documented], BUILD says [$declared], and it includes [$included]"
  for other in $documented; do
    [[ $above == *" $other "* ]] || fail "$folder: $other does not stand above it"
  done
  above+="${folder#src/} "
done
for build in $(find tests -mindepth 2 -name BUILD); do
  name=$(dirname "${build#tests/}")
  [[ $above == *" $name "* ]] || grep -qF "\`tests/$name\`" docs/architecture.md ||
    fail "tests/$name: it mirrors no folder of the source, and the page does not say what it is"
done
# All folders share one namespace, and the linker would silently take two types of one name for one.
for type in $(find src sim solver gpu_validation -name '*.h' -not -path 'src/api/*' -exec \
  sed -nE 's/^(struct|class|enum class) (\w+) .*[{].*/\2/p' {} + | sort | uniq -d); do
  fail "two headers define the type $type"
done
exit $status
