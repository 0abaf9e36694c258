#!/usr/bin/env bash
# Usage: build.sh PTXAS SOURCE   Prints C++ that defines StandInLibrary() to return the built library.
# It exports every function that the headers beside PTXAS declare, so that one which atomcheck lacks is still linked, and then named.
set -euo pipefail
prefix=$(dirname "$(dirname "$(readlink -f "$1")")")
headers=$prefix/targets/x86_64-linux/include
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

names() {
  grep -ohE 'CUDARTAPI +cuda\w+' "$headers/cuda_runtime_api.h" | awk '{ print $2; print $2 "_ptsz"; print $2 "_ptds" }'
  grep -ohE 'CUDAAPI +cu\w+' "$headers/cuda.h" | awk '{ print $2 }'
  grep -ohE '\bcu[A-Z]\w+_v[0-9]\b' "$headers/cuda.h"
  printf '%s\n' cudaProfiler{Start,Stop} cudaGetDeviceProperties_v2 __cuda{InitModule,GetKernel,LaunchKernel{,_ptsz}} \
    __cuda{Push,Pop}CallConfiguration __cuda{Register,Unregister}FatBinary __cudaRegister{FatBinaryEnd,Function,Var,ManagedVar}
}
{
  printf '.section .note.GNU-stack,"",@progbits\n.text\n'
  printf 'forward: push %%rax; push %%r9; push %%r8; push %%rcx; push %%rdx; push %%rsi; push %%rdi\n'
  printf 'mov %%r11, %%rdi; mov %%rsp, %%rsi; call AtomcheckForward; add $56, %%rsp; ret\n'
  names | sort -u | sed 's/.*/.globl &; .type &, @function; &: lea 1f(%rip), %r11; jmp forward; 1: .asciz "&"/'
} >"$work/exports.s"
# Programs ask for their symbols by these versions, and take unversioned ones from a library that has them.
echo 'libcudart.so.12 {}; libcudart.so.13 {};' >"$work/versions"
"$prefix/bin/x86_64-conda-linux-gnu-gcc" -std=c++23 -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers -fno-exceptions -I. -shared -fPIC -s \
  -Wl,-soname,libcudart.so.13,--version-script,"$work/versions" "$2" "$work/exports.s" -ldl -pthread -o "$work/library"
"$prefix/bin/patchelf" --remove-rpath "$work/library"

printf '#include "src/runtime/stand_in_library.h"\nstd::string_view atomcheck::StandInLibrary() {\nstatic constexpr char kBytes[] =\n'
od -An -v -to1 -w64 "$work/library" | sed 's/ /\\/g; s/.*/"&"/'
printf ';\nreturn {kBytes, sizeof kBytes - 1};\n}\n'
