"""Real libraries, and the real Triton."""

from __future__ import annotations

import filecmp
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import json_rows, real, run

import hsaco

pytestmark = pytest.mark.live


@pytest.mark.parametrize(("side", "warps", "spills"), [(32, 4, False), (256, 16, False), (256, 2, True)])
def test_tritons_bytes_give_the_figures_of_its_assembly(
    side: int, warps: int, spills: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(Path("cache").absolute()))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    compiled = importlib.import_module("triton_kernel").compile_for_gfx942(side, warps)

    def stated(label: str) -> int:
        (number,) = re.findall(rf"{re.escape(label)}: +(\d+)", compiled.asm["amdgcn"])
        return int(number)

    (kernel,) = hsaco.open(compiled.asm["hsaco"]).kernels(dynamic_lds=compiled.metadata.shared)
    assert (kernel.name, kernel.target, kernel.dynamic_lds) == ("product", "gfx942", compiled.metadata.shared)
    for field in ("vgpr_count", "agpr_count", "sgpr_count", "vgpr_spill_count", "sgpr_spill_count"):
        assert getattr(kernel, field) == stated(f".{field}")
    assert (kernel.vgpr_count, kernel.private_segment_fixed_size) == (stated("TotalNumVgprs"), stated("ScratchSize"))
    assert bool(kernel.vgpr_spill_count) == spills


@pytest.mark.parametrize("name", ["librocrand.so", "jax.whl"])
def test_every_kernel_is_as_the_command_shows_it(name: str) -> None:
    assert [it.to_dict(details=True) for it in hsaco.open(real(name)).kernels()] == json_rows(f"show {real(name)}")


def test_a_library_larger_than_the_heap_is_edited_and_saved() -> None:
    library = real("librocsparse.so")
    script = f"""
import resource, hsaco
resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
hsaco.open({str(library)!r}).set({{".vgpr_spill_count": 7}}, object=0).save("saved")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    run(f"set {library} --object 0 .vgpr_spill_count=7 -o expected")
    is_same = filecmp.cmp("saved", "expected", shallow=False)
    for name in ("saved", "expected"):
        Path(name).unlink()
    assert is_same
