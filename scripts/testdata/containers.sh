#!/usr/bin/env bash
# Bundles, host binaries and archives. Each translation unit has one kernel, built for gfx906 and gfx1030.
set -euo pipefail
mkdir -p testdata/containers
cd testdata/containers
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

hip() { # kernel, output, further options
  clang-22 --target=x86_64-linux-gnu -x hip --offload-arch=gfx906 --offload-arch=gfx1030 -nogpulib -nogpuinc \
    -O2 -fno-ident -cuid="$1" -DKERNEL="$1" -c ../src/unit.hip -o "$2" "${@:3}"
}

hip first plain.bundle --cuda-device-only
hip first compressed-v3.co --cuda-device-only --offload-compress
COMPRESSED_BUNDLE_FORMAT_VERSION=2 hip first compressed-v2.co --cuda-device-only --offload-compress

hip first plain.o -fPIC
hip second "$work/compressed.o" -fPIC --offload-compress
hip third "$work/third.o" -fPIC
hip fourth "$work/fourth.o" -fPIC --offload-compress
ld.lld-22 -shared plain.o "$work"/{compressed,third,fourth}.o -o mixed.so
llvm-objcopy-22 --only-keep-debug mixed.so mixed.debug

# As kpack leaves a library: HIPK wrappers, a MessagePack marker, and no bundles.
llvm-objcopy-22 -O binary --only-section=.hipFatBinSegment mixed.so "$work/wrappers"
sed -i s/FPIH/HIPK/g "$work/wrappers"
printf '\x82\xabkernel_name\xaclib/split.so\xb2kpack_search_paths\x91\xbe../.kpack/blas_@GFXARCH@.kpack' >"$work/marker"
llvm-objcopy-22 --update-section=.hipFatBinSegment="$work/wrappers" --add-section=.rocm_kpack_ref="$work/marker" \
  --remove-section=.hip_fatbin --strip-all --keep-section=.rocm_kpack_ref mixed.so split.so

echo 'int host_only(void) { return 1; }' |
  clang-22 --target=x86_64-linux-gnu -x c -O2 -fno-ident -c - -o "$work/host-only-with-a-long-name.o"
rm -f objects.a
llvm-ar-22 rcD --format=gnu objects.a plain.o "$work"/{host-only-with-a-long-name,compressed}.o

hip first rdc-sections.o -fPIC -fgpu-rdc --no-offload-new-driver
hip first rdc-offload.o -fPIC -fgpu-rdc --offload-new-driver

hip first windows.obj --target=x86_64-windows-msvc --offload-compress -mno-incremental-linker-compatible
lld-link-22 -dll -noentry -nodefaultlib -force:unresolved -brepro windows.obj -implib:"$work/windows.lib" \
  -out:windows.dll >/dev/null 2>&1
chmod -x split.so mixed.so mixed.debug windows.dll
