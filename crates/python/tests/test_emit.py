"""New code objects. tests/cli/emit.rs runs the same ones under HIP."""

from __future__ import annotations

import dataclasses
import hashlib
import struct
import subprocess
from pathlib import Path
from typing import Any, get_args

import pytest
from support import ROOT, json_rows, run

import hsaco
from hsaco import emit

SHARED = ROOT / "tests/cli/emit"
END = struct.pack("<I", 0xBF810000)  # s_endpgm


def assemble(gpu: str, name: str) -> bytes:
    assembler = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-filetype=obj", "-o", "code.o"]
    subprocess.run([*assembler, str(SHARED / "code.s")], check=True)
    subprocess.run(["llvm-objcopy-22", f"--dump-section=.text.{name}=code", "code.o"], check=True)
    return Path("code").read_bytes()


def add(machine_code: bytes) -> emit.Kernel:
    return emit.Kernel(
        "add",
        code=machine_code,
        vgprs=2,
        sgprs=10,
        entry_values=["kernarg_segment_ptr"],
        arguments=[emit.buffer("out"), emit.value("a", 4), emit.value("b", 4)],
    )


def mixed(gpu: str) -> hsaco.File:
    references = []
    for number, symbol in enumerate(["cursor", "total", "square", "bias", "primes"]):
        references.append(emit.Reference(20 * number + 8, "rel32_lo", symbol, 4))
        references.append(emit.Reference(20 * number + 16, "rel32_hi", symbol, 12))
    first = add(assemble(gpu, "add"))
    mix = dataclasses.replace(first, name="mix", code=assemble(gpu, "mix"), vgprs=3, sgprs=32, references=references)
    call = emit.Reference(16, "rel16", "twice")
    functions = [
        emit.Function("square", assemble(gpu, "square"), vgprs=41, sgprs=34, references=[call]),
        emit.Function("twice", assemble(gpu, "twice"), vgprs=1, sgprs=34),
    ]
    variables = [
        emit.constant("primes", struct.pack("<4I", 2, 3, 5, 7)),
        emit.constant("cursor", bytes(8), references=[emit.Reference(0, "abs64", "primes", 8)]),
        emit.variable("bias", struct.pack("<I", 1000)),
        emit.zeroed("total", 4, alignment=4096),
    ]
    return emit.module(gpu, [first, mix], functions=functions, variables=variables)


@pytest.mark.live
@pytest.mark.parametrize("gpu", ["gfx90a", "gfx1030"])
def test_modules_have_the_bytes_that_run_under_hip(gpu: str) -> None:
    emit.module(gpu, [add(assemble(gpu, "add"))]).save(f"add-{gpu}.hsaco")
    mixed(gpu).save(f"mix-{gpu}.hsaco")
    for name in (f"add-{gpu}.hsaco", f"mix-{gpu}.hsaco"):
        assert f"{hashlib.sha256(Path(name).read_bytes()).hexdigest()}  {name}" in (SHARED / "sha256").read_text()


def test_the_command_reads_what_was_described() -> None:
    kernel = dataclasses.replace(add(END), group_segment_size=512, reqd_workgroup_size=(64, 2, 1), agprs=4)
    variables = [emit.variable("a", bytearray(b"1234")), emit.constant("b", b"12"), emit.zeroed("c", 1 << 20)]
    file = emit.module("gfx90a", iter([kernel]), variables=variables, printf=[emit.Printf(1, [4], "%d")])
    file.save("new.hsaco")
    assert Path("new.hsaco").read_bytes() == bytes(file)
    assert file.check() == []
    (row,) = json_rows("show new.hsaco")
    assert (row["name"], row["vgpr_count"], row["agpr_count"]) == ("add", 8, 4)
    assert (row["group_segment_fixed_size"], row["reqd_workgroup_size"]) == (512, [64, 2, 1])
    assert [(it["name"], it["offset"]) for it in row["args"]] == [("out", 0), ("a", 8), ("b", 12)]
    assert b"1:1:4:%d" in run("metadata new.hsaco")
    places = {it["name"]: (it["section"], it["size"]) for it in json_rows("symbols new.hsaco")}
    assert [places[name] for name in "abc"] == [(".data", 4), (".rodata", 2), (".bss", 1 << 20)]


def test_the_version_suits_the_target() -> None:
    def version(target: str, wanted: int | None = None) -> int:
        return bytes(emit.module(target, [add(END)], code_object_version=wanted))[8] + 2

    assert [version("gfx900"), version("gfx9-generic"), version("gfx900", 4)] == [5, 6, 4]


def test_a_kernel_says_where_its_code_finds_things() -> None:
    kernel = dataclasses.replace(add(b""), hidden=["hidden_group_size_x"], kernarg_preload=range(3))
    kernel.entry_values = ["workgroup_id_x", "kernarg_segment_ptr"]
    layout = kernel.layout()
    assert (layout.offsets, layout.hidden_offsets["hidden_group_size_x"], layout.size) == ([0, 8, 12], 28, 272)
    assert kernel.entry_registers("gfx942") == {
        "kernarg_segment_ptr": "s[0:1]",
        "out": "s[2:3]",
        "a": "s4",
        "workgroup_id_x": "s5",
        "workitem_id_x": "v0",
    }
    every = [name for group in get_args(emit.EntryValue) for name in get_args(group)]
    kernel = dataclasses.replace(add(b""), entry_values=every)
    assert set(kernel.entry_registers("gfx900")) == set(kernel.entry_values)


def test_every_field_of_a_kernel_reaches_the_library() -> None:
    for field in dataclasses.fields(emit.Kernel):
        wrong: dict[str, Any] = {field.name: object()}
        with pytest.raises(TypeError, match=f"Kernel.{field.name} "):
            emit.module("gfx90a", [dataclasses.replace(add(END), **wrong)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"code": b""}, 'kernel "add": it has no code'),
        ({"entry_values": ["kernarg"]}, "must be one of .*kernarg_segment_ptr"),
        ({"code": bytes(4) + END, "references": [emit.Reference(0, "rel32_lo", "lost")]}, "names nothing"),
        ({"kernarg_preload": range(0, 4, 2)}, "a step of 1"),
    ],
)
def test_what_cannot_load_is_an_error(change: dict[str, Any], message: str) -> None:
    with pytest.raises(hsaco.InvalidError, match=message):
        emit.module("gfx90a", [dataclasses.replace(add(END), **change)])
