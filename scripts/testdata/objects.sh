#!/usr/bin/env bash
# Bare code objects, and in testdata/llvm/ what llvm-readelf says about their notes.
set -euo pipefail
cd testdata
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

llvm_for() { [ "$1" -le 3 ] && echo 14 || echo 22; }

compile() { # code object version, target id, source, output
  "clang-$(llvm_for "$1")" -target amdgcn-amd-amdhsa -mcpu="$2" -mcode-object-version="$1" \
    -nogpulib -O2 -cl-std=CL2.0 -cl-kernel-arg-info -fno-ident -c "src/$3" -o "$4"
}

linked() { # code object version, target id, output, sources...
  local version=$1 target=$2 output=$3 objects=()
  for source in "${@:4}"; do
    compile "$version" "$target" "$source" "$work/$source.o"
    objects+=("$work/$source.o")
  done
  "ld.lld-$(llvm_for "$version")" -shared "${objects[@]}" -o "$output"
}

linked 2 gfx803 v2-gfx803.hsaco kernels.cl
linked 3 gfx900 v3-gfx900.hsaco kernels.cl
linked 4 gfx906 v4-gfx906.hsaco kernels.cl
linked 5 gfx90a:xnack- v5-gfx90a.hsaco kernels.cl
linked 5 gfx1030 v5-gfx1030.hsaco kernels.cl
linked 5 gfx1031 v5-gfx1031.hsaco kernels.cl
linked 6 gfx1100 v6-gfx1100.hsaco kernels.cl
linked 6 gfx12-generic v6-gfx12-generic.hsaco kernels.cl
linked 5 gfx942 two-notes.hsaco kernels.cl second.cl
compile 5 gfx90a kernels.cl v5-gfx90a.o
compile 2 gfx900 printf.cl v2-printf.o
compile 5 gfx906 printf.cl v5-printf.o

# comgr drops the second of these notes, as their metadata versions differ.
compile 4 gfx906 kernels.cl "$work/first.o"
clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx906 -mcode-object-version=4 -nogpulib -O2 -cl-std=CL2.0 -fno-ident \
  -S src/second.cl -o - | sed '/^amdhsa.version:/{n;n;s/1/0/}' |
  clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx906 -mcode-object-version=4 -x assembler -c - -o "$work/second.o"
ld.lld-22 -shared "$work/first.o" "$work/second.o" -o mixed-versions.hsaco

clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx942 -mcode-object-version=5 -c src/handwritten.s -o "$work/handwritten.o"
ld.lld-22 -shared "$work/handwritten.o" -o handwritten.hsaco
llvm-strip-22 v4-gfx906.hsaco -o stripped.hsaco

llc-22 -mtriple=amdgcn--amdpal -mcpu=gfx1030 -filetype=obj src/shaders.ll -o pal.o
# Given register pairs in the IR, LLVM writes the older note.
printf '!amdgpu.pal.metadata = !{!0}\n!0 = !{i32 11795, i32 2}\n' | cat src/shaders.ll - |
  llc-22 -mtriple=amdgcn--amdpal -mcpu=gfx900 -filetype=obj -o pal-pairs.o

chmod a-x ./*.hsaco
mkdir -p llvm
for object in *.hsaco *.o; do
  llvm-readelf-22 --notes "$object" >"llvm/$object.txt"
done
