"$built/hsaco" set testdata/v5-gfx90a.hsaco -k gather .vgpr_spill_count=4 -o "$work/spilling" >/dev/null
expect 0 'v6 needs ROCm 6.3' why_wont_it_load testdata/v6-gfx1100.hsaco gfx1100 6.2
expect 0 '4 spills in gather' find_spills "$work/spilling"
expect 0 'reverse: kd.group_segment_fixed_size: 256 → 32768' patch_lds testdata/v5-gfx90a.hsaco 'rev*' "$work/patched"
expect 1 'reverse: occupancy went from 8 to' gate_ci testdata/v5-gfx90a.hsaco "$work/patched"
expect 0 'gfx906 keeps 4 kernels' shrink_library testdata/containers/mixed.so gfx906 "$work/small.so"
expect 0 'copy finds kernarg_segment_ptr in s[0:1]' call_assembly_kernel testdata/handwritten.hsaco
expect 0 'the parser panics on' fuzz_parser
