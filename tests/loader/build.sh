#!/bin/sh
# Builds ./loader and ./loader-fuzz with AddressSanitizer. Keep -O0: it keeps each fault at its line.
set -eu
cd "$(dirname "$0")"
CC=${CC:-clang-22}
FLAGS="-std=c17 -Wall -Wextra -g -O0 -fsanitize=address ${CFLAGS:-}"
SOURCES="support.c container.c elf.c symbols.c image.c debug_line.c notes.c msgpack.c metadata.c kernels.c"
LIBS=
has() { echo "#include <$1>" | $CC -E - >/dev/null 2>&1; }
if has zstd.h; then LIBS="$LIBS -lzstd"; fi
if has zlib.h; then LIBS="$LIBS -lz"; fi
$CC $FLAGS $SOURCES main.c $LIBS -o loader
case $CC in *clang*) $CC $FLAGS -fsanitize=fuzzer $SOURCES libfuzzer.c $LIBS -o loader-fuzz ;; esac
