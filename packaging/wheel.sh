#!/usr/bin/env bash
# Usage: packaging/wheel.sh TREE FOLDER   Packs a tree that install.sh has made as a wheel in FOLDER, and prints its path.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/..
tree=$1 out=$2
env=$("$root/tools/environment.sh")
patchelf=$env/bin/patchelf
python=$("$root/tools/environment.sh" "$root/python/environment.yml")/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=$("$tree/bin/atomcheck" --version | cut -d' ' -f2)
tag=cp312-abi3-manylinux_2_28_x86_64
bundle=$work/atomcheck/_bundle info=$work/atomcheck-$version.dist-info

cp -R "$tree/lib/atomcheck/python/atomcheck" "$root/python/_atomcheck_command.py" "$work"
mkdir -p "$bundle"/{bin,lib/atomcheck} "$info"
cp "$tree/bin/atomcheck" "$bundle/bin"
"$patchelf" --force-rpath --set-rpath '$ORIGIN/_bundle/lib/atomcheck' "$work/atomcheck/_native.abi3.so"
# Under its usual name, a library would give way to an older one that the process has loaded already.
renames=()
for library in "$tree"/lib/atomcheck/*.so.*; do
  name=${library##*/} own=atomcheck-${library##*/}
  "$patchelf" --set-soname "$own" --output "$bundle/lib/atomcheck/$own" "$library"
  renames+=(--replace-needed "$name" "$own")
done
# Two copies of libstdc++ in one process crash if they share any symbol, and the loader joins those marked unique.
symbols() { "$env/bin/x86_64-conda-linux-gnu-nm" -D --defined-only --without-symbol-versions "$@"; }
{ symbols "$tree"/lib/atomcheck/libstdc++.so.* | grep -v ' A ' && symbols "$tree"/lib/atomcheck/*.so.* | grep ' u '; } |
  awk '{ print $3, "atomcheck" $3 }' | sort -u >"$work/symbols"
for file in "$bundle"/{bin,lib/atomcheck}/* "$work/atomcheck/_native.abi3.so"; do
  "$patchelf" "${renames[@]}" "$file"
  "$patchelf" --rename-dynamic-symbols "$work/symbols" "$file"
done
rm "$work/symbols"

cp -R "$tree/share/atomcheck/licenses" "$info"
{ sed "s/^Version:.*/Version: $version/" "$root/packaging/METADATA" && echo && cat "$root/README.md"; } >"$info/METADATA"
printf 'Wheel-Version: 1.0\nGenerator: atomcheck\nRoot-Is-Purelib: false\nTag: %s\n' "$tag" >"$info/WHEEL"
printf '[console_scripts]\natomcheck = _atomcheck_command:main\n' >"$info/entry_points.txt"
"$python" -I -m wheel pack "$work" -d "$out" >&2
echo "$out/atomcheck-$version-$tag.whl"
