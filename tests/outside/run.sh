#!/usr/bin/env bash
# Installs the tarball, the conda package, the wheel and a git URL, and uses each as someone with no checkout would.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
checkout=$PWD
env=$(tools/environment.sh)
work=$(mktemp -d)
bazel() { ATOMCHECK_ENV=$env "$checkout/bazelw" --output_base="$work/bazel" "$@"; }
trap '[[ ! -d $work/bazel ]] || (cd "$work/workspace" && bazel shutdown); chmod -R u+w "$work"; rm -rf "$work"' EXIT

packaging/package.sh "$work/packages"
mkdir "$work/a tarball"
tar -C "$work/a tarball" --strip-components=1 -xzf "$work"/packages/*.tar.gz
client=$(command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-$CONDA_EXE}")
# The package of an earlier run has the same name, so the cache must not keep this one.
CONDA_PKGS_DIRS=$work/cache "$client" create -q -y --override-channels -c "file://$work/packages/conda" -c conda-forge -p "$work/conda" atomcheck python=3.13

# Environments with nothing in them, of the oldest Python and of a later one.
tests_env=$(tools/environment.sh tests/python/environment.yml)
"$(tools/environment.sh python/environment.yml)/bin/python" -m venv --without-pip "$work/wheel"
"$tests_env/bin/python" -m venv --without-pip "$work/git"
pip_into() { "$tests_env/bin/python" -m pip --python "$work/$1/bin/python" install -q --no-index "$2"; }
pip_into wheel "$work"/packages/*.whl
pip_into git "git+file://$checkout"
sed -n '/^```python$/,/^```$/{/^```/!p;/^```$/q}' README.md >"$work/readme.py"

cd "$work"
for prefix in "$work"/{conda,wheel,git}; do
  env -i "$prefix/bin/python" readme.py | grep -q misaligned
  env -i "$prefix/bin/atomcheck" verify SM75_U32x4_LDSM_N >"$work/output"
  find "$prefix/" -path '*atomcheck*/licenses/libstdcxx/COPYING3' | grep -q .
done
# NumPy and Triton bring a libstdc++ of their own.
for imports in "numpy, triton, atomcheck" "atomcheck, numpy, triton"; do
  PYTHONPATH=$tests_env/lib/python3.13/site-packages git/bin/python -c "import $imports, atomcheck.triton
assert atomcheck.verify('$checkout/examples/any_size.toml').findings[0].holds_if
context = triton._C.libtriton.ir.context()
assert 'i32' in str(triton._C.libtriton.ir.builder(context).get_int32_ty())"
done
for prefix in "$work/a tarball" "$work/conda"; do
  if ldd "$prefix/bin/atomcheck" | grep -F -e "$checkout" -e "$env" -e "not found"; then exit 1; fi
  examples=$prefix/share/atomcheck/examples
  run() { env -i "$prefix/bin/atomcheck" "$@" >"$work/output"; }
  for example in "$examples"/*.toml; do
    expected=0 status=0
    if head -1 "$example" | grep -qi '^# refuted'; then expected=1; fi
    run verify "$example" || status=$?
    [[ $status -eq $expected ]] || { echo "$example gave $status, not $expected" && exit 1; }
  done
  for example in fragment_load lds_transpose tma_two_boxes tmem_epilogue; do run sim "$examples/$example.toml"; done
  env -i PATH="$env/bin:/usr/bin:/bin" ATOMCHECK_CACHE="$work/compiled" "$prefix/bin/atomcheck" run "$examples/programs/stage_rows.cu" | grep -qx PASS
done

# With no build system, and as C++17.
"$env/bin/x86_64-conda-linux-gnu-g++" -std=c++17 "$checkout/tests/outside/use_library.cc" -I"$work/conda/include" \
  -L"$work/conda/lib/atomcheck" -Wl,-rpath,"$work/conda/lib/atomcheck" -latomcheck -o use_library
./use_library >/dev/null

# A workspace that may download nothing needs a compiler, and takes it the way that this one does.
mkdir -p workspace/third_party
cp "$checkout"/third_party/* workspace/third_party
cp "$checkout"/{workspace.bzl,.bazelrc,tests/outside/use_library.cc} "$examples"/{{gemm,padded_rows}.toml,programs/stage_rows.cu} workspace
cp "$checkout/tests/outside/outside.BUILD" workspace/BUILD
sed 's/"atomcheck"/"outside"/' "$checkout/WORKSPACE" >workspace/WORKSPACE
echo "local_repository(name = 'atomcheck', path = '$work/a tarball/share/atomcheck/bazel')" >>workspace/WORKSPACE
cd workspace
bazel test --noshow_progress //...
status=0
bazel test --noshow_progress //:refuted_test >"$work/output" 2>&1 || status=$?
[[ $status -eq 3 ]] && grep -q 'error\[misaligned\]' "$work/output"
