"""Counts the kernels of a library that spill."""

import sys

import hsaco

print(sum(1 for kernel in hsaco.open(sys.argv[1]).kernels() if kernel.vgpr_spill_count or kernel.sgpr_spill_count))
