#!/usr/bin/env bash
# Intel's binaries: zebin of both ELF classes, an archive for two devices, and patch tokens.
set -euo pipefail
cd testdata
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

compile() { # source, devices, format, output, further options...
  ocloc compile -q -file "$1" -device "$2" --format "$3" -options -cl-kernel-arg-info -exclude_ir \
    -output out -output_no_suffix -out_dir "$work" "${@:5}"
  mv "$work/out" "intel/$4"
}

mkdir -p intel
compile src/intel.cl tgllp zebin tgllp.zebin
compile src/intel.cl dg2 zebin dg2.zebin
compile src/intel.cl skl zebin skl-32.zebin -32
echo 'kernel void fill(global int *out) { *out = 1; }' >"$work/fill.cl"
compile "$work/fill.cl" tgllp,acm-g10 zebin devices.a
compile "$work/fill.cl" tgllp patchtokens patch-tokens.bin
