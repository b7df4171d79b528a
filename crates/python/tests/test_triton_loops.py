"""The loops and spills of a real Triton kernel, held against the comments in Triton's own assembly."""

from __future__ import annotations

import importlib
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from support import ROOT

import hsaco

pytestmark = pytest.mark.live


@dataclass
class Stated:
    """An instruction of the assembly."""

    depth: int
    line: int
    is_spill: bool


def stated_instructions(assembly: str) -> list[Stated]:
    instructions = []
    depth = line = 0
    for text in assembly.partition(".Lfunc_end")[0].splitlines():
        if text.startswith((".LBB", "; %bb.")):
            depth = 0
        if loop := re.search(r"(?:in Loop: Header=\w+|Loop Header:) Depth=(\d+)", text):
            depth = int(loop[1])
        elif location := re.match(r"\t\.loc\t\d+ (\d+)", text):
            line = int(location[1])
        elif re.match(r"\t[a-z]", text):
            instructions.append(Stated(depth, line, bool(re.search(r"-byte Folded (Spill|Reload)", text))))
    return instructions


@pytest.fixture
def compiled(monkeypatch: pytest.MonkeyPatch) -> Any:
    """A matrix product that spills, in the folder `cache`."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(Path("cache").absolute()))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    return importlib.import_module("triton_kernel").compile_for_gfx942(256, 2)


@pytest.mark.usefixtures("compiled")
def test_the_recipe_leads_from_a_profile_to_the_line() -> None:
    Path("kernel_stats.csv").write_text("Name,Calls,TotalDurationNs\nproduct,200,91000000\n")
    recipe = (ROOT / "docs/recipes.md").read_text().partition("## Which line spills?")[2]
    steps = recipe.partition("```text")[2].partition("```")[0].split("\n$ ")[1:]
    assert len(steps) == 2
    for step in steps:
        command, _, expected = step.partition("\n")
        assert subprocess.check_output(command, shell=True, text=True).rstrip() == expected.rstrip()


def test_loops_spills_and_their_lines_are_those_that_triton_states(compiled: Any) -> None:
    stated = stated_instructions(compiled.asm["amdgcn"])
    spills = [it for it in stated if it.is_spill]
    in_loops = [it for it in spills if it.depth > 0]
    assert 0 < len(in_loops) < len(spills)

    file = hsaco.open(compiled.asm["hsaco"])
    (kernel,) = file.kernels(code=True)
    assert (kernel.scratch_count, kernel.loop_scratch_count) == (len(spills), len(in_loops))
    assert (kernel.vgpr_count, kernel.vgpr_limit) == (512, 512)

    loops = [(it.depth, it.instruction_count, it.scratch_count) for it in file.regions() if it.depth > 0]
    assert len(loops) == compiled.asm["amdgcn"].count("Loop Header:")
    assert loops == [(1, sum(it.depth == 1 for it in stated), len(in_loops))]

    lines: Counter[int] = Counter()
    for row in file.regions("line"):
        lines[0 if row.region == "(no line)" else int(row.region.rpartition(":")[2])] += row.loop_scratch_count or 0
    assert +lines == Counter(it.line for it in in_loops)
