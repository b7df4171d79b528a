"""What scripts/test-install runs with the installed wheel, in a folder that has librocrand.so."""

import subprocess
from pathlib import Path

import hsaco

library = hsaco.open("librocrand.so")
for kernel in library.kernels(target="gfx90a", where="vgpr_spill_count>0"):
    print(kernel.name, kernel.vgpr_count, kernel.occupancy, kernel.args)
assert len(library.objects()) == 7
assert "gpu-no-code" in [finding.rule for finding in library.check(gpu="gfx1031")]
small = library.set({".group_segment_fixed_size": 4096}, kernel="*philox*").prune(keep=["gfx1030"])
small.save("small.so")

for line in (
    "hsaco set librocrand.so -k *philox* .group_segment_fixed_size=4096 -o tuned.so",
    "hsaco prune tuned.so --keep gfx1030 -o expected.so",
):
    subprocess.run(line.split(), check=True, stdout=subprocess.DEVNULL)
assert Path("small.so").read_bytes() == bytes(small) == Path("expected.so").read_bytes()
assert {"py.typed", "_native.pyi"} <= {path.name for path in Path(hsaco.__file__).parent.iterdir()}
print("The module works, and gives the bytes of the command.")
