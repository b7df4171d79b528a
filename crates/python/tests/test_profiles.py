"""Profiles, kernels as mappings, and Triton's compiled kernels."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import OBJECT, json_rows

import hsaco


def test_a_profile_gives_what_the_command_gives() -> None:
    Path("stats.csv").write_text("Name,Calls,TotalDurationNs\nreverse,1,1000\ngather,2,3000\n")
    file = hsaco.open(OBJECT)
    kernels = file.kernels(profile="stats.csv")
    assert [(it.name, it.calls, it.time_share) for it in kernels] == [("gather", 2, 0.75), ("reverse", 1, 0.25)]
    assert [it.to_dict() for it in kernels] == json_rows(f"kernels {OBJECT} --profile stats.csv")
    findings = file.check(deny="calls>0", profile=Path("stats.csv"))
    assert [it.kernel for it in findings if it.rule == "denied"] == ["gather", "reverse"]
    assert [it.verdict for it in file.verdicts(deny="calls>2", profile="stats.csv")] == ["sound"]
    assert file.report(profile="stats.csv") != file.report()


def test_a_name_without_a_kernel_is_a_remark() -> None:
    Path("stats.csv").write_text("Name,Calls,TotalDurationNs\nfill,1,1000\ngather,2,3000\n")
    with pytest.warns(hsaco.Remark) as remarks:
        hsaco.open(OBJECT).kernels(profile="stats.csv")
    assert any("25.0% fill" in str(it.message) for it in remarks)


def test_a_kernel_is_a_mapping_of_its_row() -> None:
    (kernel,) = hsaco.open(OBJECT).kernels(kernel="gather")
    assert issubclass(hsaco.Kernel, Mapping)
    assert dict(kernel) == dict(kernel.items()) == kernel.to_dict()
    assert len(kernel) == len(list(kernel.values())) == len(kernel.to_dict())
    assert (kernel["scratch"], kernel[".vec_type_hint"], kernel.get(".nothing", 7)) == (164, "int4", 7)
    assert kernel.to_dict("+.language") == {**kernel.to_dict(), "language": "OpenCL C"}
    with pytest.raises(KeyError):
        kernel["vgpr_cuont"]


@pytest.mark.live
def test_a_data_frame_has_a_column_for_each_field() -> None:
    frame = importlib.import_module("pandas").DataFrame(hsaco.open(OBJECT).kernels())
    assert list(frame.columns) == list(json_rows(f"kernels {OBJECT}")[0])
    assert frame["private_segment_fixed_size"].tolist() == [0, 164, 0]


def test_each_compiled_kernel_brings_its_own_launch() -> None:
    def compiled(shared: int) -> SimpleNamespace:
        metadata = SimpleNamespace(name="gather", shared=shared, num_warps=4)
        return SimpleNamespace(asm={"hsaco": Path(OBJECT).read_bytes()}, metadata=metadata)

    kernels = hsaco.open([compiled(20 << 10), compiled(0)]).kernels(kernel="gather")
    assert [(it.dynamic_lds, it.occupancy) for it in kernels] == [(20480, 3), (0, 8)]
    with pytest.raises(TypeError, match="AMD GPU"):
        hsaco.open(SimpleNamespace(asm={"cubin": b""}, metadata=None))


@pytest.mark.live
def test_the_real_triton_is_read_as_its_cache_is(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(Path("cache").absolute()))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    compiled = importlib.import_module("triton_kernel").compile_for_gfx942(64, 4)
    (kernel,) = hsaco.open(compiled).kernels()
    (cached,) = hsaco.open(compiled.metadata_group["product.hsaco"]).kernels()
    assert kernel.dynamic_lds == compiled.metadata.shared > 0
    assert {**kernel.to_dict(), "file": cached.file} == cached.to_dict()
