#!/usr/bin/env bash
# Usage: packaging/wheel.sh TREE FOLDER   Packs a tree that install.sh has made as a wheel in FOLDER, and prints its path.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/..
tree=$1 out=$2
patchelf=$("$root/tools/environment.sh")/bin/patchelf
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
"$patchelf" "${renames[@]}" "$bundle"/{bin,lib/atomcheck}/* "$work/atomcheck/_native.abi3.so"

cp -R "$tree/share/atomcheck/licenses" "$info"
{ sed "s/^Version:.*/Version: $version/" "$root/packaging/METADATA" && echo && cat "$root/README.md"; } >"$info/METADATA"
printf 'Wheel-Version: 1.0\nGenerator: atomcheck\nRoot-Is-Purelib: false\nTag: %s\n' "$tag" >"$info/WHEEL"
printf '[console_scripts]\natomcheck = _atomcheck_command:main\n' >"$info/entry_points.txt"
"$python" -I -m wheel pack "$work" -d "$out" >&2
echo "$out/atomcheck-$version-$tag.whl"
