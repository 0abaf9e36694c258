#!/usr/bin/env bash
# Usage: ./install.sh PREFIX   Builds atomcheck and installs it there. The result may be moved anywhere.
set -euo pipefail
if [[ $# -ne 1 || -z $1 || $1 == -* ]]; then
  echo "Usage: $0 PREFIX   (such as ~/.local)" >&2
  exit 2
fi
mkdir -p "$1" && [[ -w $1 ]] || {
  echo "error: cannot write to $1" >&2
  exit 2
}
prefix=$(cd "$1" && pwd)
cd "$(dirname "$(readlink -f "$0")")"
env=$(tools/environment.sh)
./bazelw build --noshow_progress //src/cli:atomcheck //src/api:libatomcheck.so //python:package
python_env=$(tools/environment.sh python/environment.yml)

# Everything is made beside the prefix's own files and then renamed, so a failure leaves those whole.
stage=$(mktemp -d "$prefix/.atomcheck-XXXXXX")
trap 'rm -rf "$stage"' EXIT
share=$stage/share/atomcheck
mkdir -p "$stage"/{bin,include/atomcheck,lib/atomcheck/python} "$share"/{bazel/{bin,include,lib},licenses} \
  "$stage"/share/{bash-completion/completions,fish/vendor_completions.d}

# Libraries go in a folder of their own, where they cannot take the place of the system's.
put() {
  "$env/bin/x86_64-conda-linux-gnu-strip" -o "$stage/$2" "$1"
  chmod 755 "$stage/$2"
  "$env/bin/patchelf" --force-rpath --set-rpath "${3:-\$ORIGIN/../lib/atomcheck:\$ORIGIN}" "$stage/$2"
}
put bazel-bin/src/cli/atomcheck bin/atomcheck
put bazel-bin/src/api/libatomcheck.so lib/atomcheck/libatomcheck.so
for library in $(ldd bazel-bin/src/cli/atomcheck | awk '/=>/ {print $1}'); do
  if [[ -e $env/lib/$library ]]; then put "$env/lib/$library" "lib/atomcheck/$library"; fi
done
cp -R python/atomcheck "$stage/lib/atomcheck/python"
# The second path holds once the conda package has moved the module into site-packages.
put bazel-bin/python/atomcheck/_native.abi3.so lib/atomcheck/python/atomcheck/_native.abi3.so '$ORIGIN/../..:$ORIGIN/../../../atomcheck'
cp src/api/atomcheck.h "$stage/include/atomcheck"
cp -R README.md docs examples "$share"
"$stage/bin/atomcheck" completion bash >"$stage/share/bash-completion/completions/atomcheck"
"$stage/bin/atomcheck" completion fish >"$stage/share/fish/vendor_completions.d/atomcheck.fish"

packaging/licences.sh "$env" "$python_env" "$share/licenses"

cp defs.bzl packaging/program.bzl "$share/bazel"
cp packaging/installed.BUILD "$share/bazel/BUILD"
echo 'workspace(name = "atomcheck")' >"$share/bazel/WORKSPACE"
echo 'module(name = "atomcheck")' >"$share/bazel/MODULE.bazel"
for part in bin include lib; do ln -s "../../../../$part/atomcheck" "$share/bazel/$part/atomcheck"; done

(cd "$stage" && find . ! -type d -print0) | while IFS= read -r -d '' file; do
  mkdir -p "$prefix/$(dirname "$file")"
  mv -fT "$stage/$file" "$prefix/$file"
done
echo "Installed $prefix/bin/atomcheck"
