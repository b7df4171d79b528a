"""What needs LLVM, held against the command."""

from __future__ import annotations

import pytest
from support import LIBRARY, OBJECT, json_rows, run

import hsaco


@pytest.mark.live
def test_figures_findings_and_assembly_are_the_commands() -> None:
    file = hsaco.open(OBJECT)
    assert [kernel.to_dict() for kernel in file.kernels(code=True)] == json_rows(f"kernels --code {OBJECT}")
    assert [(it.name, it.scratch_count) for it in file.kernels(where="scratch_count>0")] == [("gather", 41)]
    assert file.kernels()[0].used_vgprs is None
    assert file.assembly() == run(f"disasm {OBJECT} --format asm").decode()
    assert file.report(code=True) == run(f"report {OBJECT} --code -o -").decode()


@pytest.mark.live
def test_a_kernel_lists_its_own_instructions() -> None:
    for path in (OBJECT, LIBRARY):
        file = hsaco.open(path)
        kernel = file.kernels()[-1]
        expected = file.disasm(live=True, kernel=kernel.name, object=kernel.object)
        assert kernel.disasm(live=True) == expected
        assert expected[0].live_vgprs is not None
    with pytest.raises(hsaco.UnsupportedError, match="no instructions that LLVM decodes"):
        hsaco.open("intel/dg2.zebin").kernels()[0].disasm()


@pytest.mark.live
def test_edits_are_judged_by_the_code() -> None:
    lean = hsaco.open("handwritten.hsaco").set({".agpr_count": 0, ".vgpr_count": 8}, code=True)
    assert lean.kernels()[0].allocated_vgprs == 8
    file = hsaco.open("v5-gfx1030.hsaco")
    starved = file.set({".vgpr_count": 4}, kernel="gather", force=True)
    assert [finding.rule for finding in starved.check(code=True)] == ["code-register"]
    with pytest.raises(hsaco.RefusedError, match="even by force"):
        file.retarget("gfx1100", force=True, code=True)


def test_without_llvm_the_error_says_how_to_get_it(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HSACO_LLVM", "nowhere")
    with pytest.raises(hsaco.UnsupportedError, match="apt install llvm"):
        hsaco.open(OBJECT).disasm()
