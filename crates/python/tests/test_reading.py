from __future__ import annotations

import array
import gc
import json
import mmap
import pickle
import re
from pathlib import Path

import pytest
from support import LIBRARY, OBJECT, ROOT, attempt, json_rows, run

import hsaco


def names(file: hsaco.File) -> list[str]:
    return [kernel.name for kernel in file.kernels()]


def test_figures_are_those_that_llvm_prints() -> None:
    text = Path(f"llvm/{OBJECT}.txt").read_text()
    kernels = hsaco.open(OBJECT).kernels()
    for field in ("vgpr_count", "sgpr_count", "private_segment_fixed_size", "kernarg_segment_size"):
        assert [getattr(it, field) for it in kernels] == [int(it) for it in re.findall(rf"\.{field}: +(\d+)", text)]
    kinds = [argument["value_kind"] for kernel in kernels for argument in kernel.args or []]
    assert kinds == re.findall(r"\.value_kind: +(\w+)", text)


def test_open_takes_paths_uris_and_anything_like_bytes() -> None:
    data = Path(OBJECT).read_bytes()
    with open(OBJECT, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        opened = [hsaco.open(it) for it in (OBJECT, Path(OBJECT), data, bytearray(data), mapped, file)]
    opened += [hsaco.open(memoryview(b"xx" + data)[2:]), hsaco.open(array.array("I", data)), hsaco.open(opened[0])]
    for each in opened:
        assert (names(each), bytes(each)) == (["reverse", "gather", "names"], data)
    uri = hsaco.open(LIBRARY).objects()[0].uri
    assert uri
    assert bytes(hsaco.open(uri)) == hsaco.open(LIBRARY).dump_object(object=0) == run(f"extract {uri} -o -")


def test_open_takes_folders_and_lists() -> None:
    Path("intel/patch-tokens.bin").unlink()
    assert [it.to_dict() for it in hsaco.open("intel").kernels()] == json_rows("kernels intel")
    data = Path(OBJECT).read_bytes()
    assert [it.file for it in hsaco.open([data, Path(OBJECT), data]).objects()] == ["-", OBJECT, "-[2]"]


def test_code_in_plain_data_is_found_with_and_without_scan() -> None:
    Path("folder").mkdir()
    Path("folder/blob").write_bytes(b"\0" * 4096 + Path(OBJECT).read_bytes())
    assert names(hsaco.open("folder", scan=True)) == names(hsaco.open(OBJECT))
    assert names(hsaco.open("folder")) == names(hsaco.open(OBJECT))


@pytest.mark.parametrize("source", ["folder/large", "folder"])
def test_a_file_may_be_overwritten_while_its_kernels_live(source: str) -> None:
    Path("folder").mkdir()
    hsaco.open(OBJECT).edit_notes(add=("ACME", 1, bytes(1 << 20))).save("folder/large")
    expected, kernels = json_rows(f"show {source}"), hsaco.open(source).kernels()
    Path("folder/large").write_bytes(b"")
    assert [it.to_dict(details=True) for it in kernels] == expected


def test_a_buffer_may_change_after_it_is_opened() -> None:
    data = bytearray(Path(OBJECT).read_bytes())
    file = hsaco.open(data)
    data.clear()
    assert len(file.kernels()) == 3


@pytest.mark.parametrize("path", [OBJECT, LIBRARY, "containers/compressed-v3.co", "intel/dg2.zebin", "pal.o"])
@pytest.mark.parametrize("where", [None, "code_size>0"])
def test_a_kernel_outlives_its_file(path: str, where: str | None) -> None:
    expected = json_rows(f"show {path}")
    Path("folder").mkdir()
    Path("folder/file").write_bytes(Path(path).read_bytes())
    found = [hsaco.open(source).kernels(where=where) for source in (path, "folder", Path(path).read_bytes())]
    for file in (path, "folder/file"):
        Path(file).unlink()
    gc.collect()
    for kernels in found:
        assert [{**it.to_dict(details=True), "file": path} for it in kernels] == expected


def test_kernels_are_selected_filtered_and_sorted_as_the_command_does() -> None:
    file = hsaco.open([LIBRARY, OBJECT])
    for words, kernels in {
        "-t gfx90a -k 'g*' -k 'rev*'": file.kernels(target="gfx90a", kernel=["g*", "rev*"]),
        "--object 1,2": file.kernels(object=range(1, 3)),
        "--where sgpr_count>6 --where vgpr_count<4": file.kernels(where=["sgpr_count>6", "vgpr_count<4"]),
        "--sort sgpr_count,name --top 4": file.kernels(sort="sgpr_count,name", top=4),
        "--sort name --reverse -k '*e*'": file.kernels(sort=["name"], reverse=True, kernel="*e*"),
    }.items():
        assert [kernel.to_dict() for kernel in kernels] == json_rows(f"kernels {LIBRARY} {OBJECT} {words}") != []
    assert file.kernels()[0].to_dict("name,member") == json_rows(f"kernels {LIBRARY} --columns name,member")[0]


def test_a_launch_counts_as_in_the_command() -> None:
    file, words = hsaco.open(OBJECT), "--dynamic-lds 32768 --workgroup-size 64"
    kernels = file.kernels(dynamic_lds=32768, workgroup_size=64)
    assert [it.to_dict() for it in kernels] == json_rows(f"kernels {OBJECT} {words}") != json_rows(f"kernels {OBJECT}")
    assert [it.to_dict() for it in file.check(dynamic_lds=65536)] == json_rows(f"check {OBJECT} --dynamic-lds 65536")
    assert file.report(dynamic_lds=32768, workgroup_size=64) == run(f"report {OBJECT} {words} -o -").decode()
    with pytest.raises(hsaco.InvalidError, match="65536 bytes of LDS"):
        file.kernels(dynamic_lds=65536)


def test_tritons_json_is_read_when_the_kernels_are_listed() -> None:
    launch = Path(OBJECT).with_suffix(".json")
    launch.write_text('{"shared": 1024}')
    kernel = hsaco.open(OBJECT).kernels()[0]
    launch.write_text('{"shared": ')
    assert kernel.dynamic_lds == 1024
    with pytest.raises(hsaco.MalformedError, match="Triton"):
        hsaco.open(OBJECT).kernels()


def test_text_and_bytes_are_what_the_command_prints() -> None:
    file = hsaco.open(LIBRARY)
    assert file.dump_metadata() == run(f"metadata {LIBRARY}")
    assert file.dump_metadata("msgpack", object=1) == run(f"metadata {LIBRARY} --format msgpack --object 1")
    assert file.metadata(object=1) == [json.loads(run(f"metadata {LIBRARY} --format json --object 1"))]
    assert file.dump_note("AMDGPU:32", object=0) == run(f"notes {LIBRARY} --dump 0 --object 0")
    assert file.descriptor_assembly() == run(f"show {LIBRARY} --format asm").decode()
    assert file.bindings("rust") == run(f"bindings {LIBRARY} --lang rust").decode()
    assert file.report(title="T") == run(f"report {LIBRARY} --title T -o -").decode()


def test_check_takes_the_options_of_the_command() -> None:
    found = hsaco.open(LIBRARY).check(gpu=["gfx1010", "gfx906"], rocm="4.0")
    assert [it.to_dict() for it in found] == json_rows(f"check {LIBRARY} --gpu gfx1010,gfx906 --rocm 4.0") != []
    assert hsaco.open(LIBRARY).check(gpu="gfx1010", rocm="4.0", allow={it.rule for it in found}) == []
    assert [it.severity for it in hsaco.rules("gpu-no-code")] == ["error"]


def test_diff_gates_on_a_baseline() -> None:
    Path("baseline.json").write_bytes(run(f"kernels {OBJECT} --format json"))
    new = hsaco.open(OBJECT).set({".vgpr_spill_count": 4}, kernel="gather")
    comparison = hsaco.open("baseline.json").diff(new, fail_on_increase="vgpr_spill_count")
    assert [(it.name, it.old, it.new, it.fails) for it in comparison.differences()] == [("gather", 0, 4, True)]
    totals = {"compared": 3, "changed": 1, "added": 0, "removed": 0, "failures": 1, "not_judged": 0}
    assert comparison.totals().to_dict() == totals
    assert not comparison.passes()
    assert comparison.regressions() == comparison.differences()
    renamed = hsaco.open(OBJECT).rename("gather", "scatter")
    assert not hsaco.open(OBJECT).diff(renamed, fail_on_added=True).passes()
    assert not hsaco.open(OBJECT).diff(renamed, fail_on_removed=True).passes()
    assert hsaco.open(OBJECT).diff(new, fail_on_added=True, fail_on_removed=True).passes()
    assert hsaco.open(OBJECT).diff(bytes(new), fail_on_decrease="occupancy", dynamic_lds=0).passes()
    assert hsaco.open(OBJECT).diff(new, kernel="names").passes()
    with pytest.raises(TypeError, match="passes"):
        bool(comparison)


def test_reprs_say_what_a_thing_is() -> None:
    file = hsaco.open(OBJECT)
    assert repr(file) == f"<File {OBJECT}>"
    assert repr(file.kernels()[0]) == "<Kernel reverse target=gfx90a:xnack- vgpr_count=3 sgpr_count=6 occupancy=8>"
    assert repr(file.targets()[0]).startswith("Target(target='gfx90a:xnack-', object_count=1, kernel_count=3, ")


def test_a_missing_file_is_pythons_error_and_ours() -> None:
    with pytest.raises(FileNotFoundError) as caught:
        hsaco.open("missing.so")
    assert isinstance(caught.value, hsaco.Error)
    assert (caught.value.errno, caught.value.filename, caught.value.file) == (2, "missing.so", "missing.so")
    assert f"error: {caught.value}\n" == attempt("ls missing.so").stderr.decode()


def test_an_error_has_its_place_also_in_another_process() -> None:
    archive = Path("containers/objects.a").read_bytes()
    start = archive.index(b"\x7fELF\x02\x01\x01\x40")
    Path("bad.a").write_bytes(archive[: start + 40] + b"\xff" * 4 + archive[start + 44 :])
    with pytest.raises(hsaco.MalformedError) as caught:
        hsaco.open("bad.a").kernels()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.object, error.member) == ("bad.a", 0, json_rows("ls containers/objects.a")[0]["member"])
    assert error.offset is not None
    assert f"error: {error}\n" == attempt("kernels bad.a").stderr.decode()


def test_on_error_lets_the_rest_go_on() -> None:
    errors: list[hsaco.Error] = []
    file = hsaco.open(["missing", b"no code", OBJECT], on_error=errors.append)
    assert len(file.kernels()) == 3
    assert [type(error) for error in errors] == [hsaco.MissingFileError, hsaco.MalformedError]
    with pytest.raises(hsaco.IncompleteError):
        file.bundle()
    with pytest.raises(ZeroDivisionError):
        hsaco.open([b"no code", OBJECT], on_error=lambda _: 1 / 0).kernels()


def test_remarks_are_warnings() -> None:
    with pytest.warns(hsaco.Remark, match="Nothing matches the kernel gahter|The nearest name is gather") as warnings:
        assert len(hsaco.open(OBJECT).kernels(kernel=["names", "gahter"])) == 1
    assert warnings[0].filename == __file__
    # Here, warnings are errors.
    with pytest.raises(hsaco.Remark):
        hsaco.open(OBJECT).kernels(kernel=["names", "gahter"])


def test_bad_requests_are_told_why() -> None:
    file = hsaco.open(OBJECT)
    with pytest.raises(hsaco.InvalidError, match="did you mean vgpr_count"):
        file.kernels(where="vgpr_cuont>3")
    with pytest.raises(hsaco.InvalidError, match="nothing matches the target gfx942"):
        file.kernels(target="gfx942")
    with pytest.raises(hsaco.InvalidError, match="one of c, rust, python"):
        file.bindings("go")  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="kernels"):
        file.objects(kernels="gather")  # type: ignore[call-arg]
    with pytest.raises(TypeError, match="not int"):
        hsaco.open(3)  # type: ignore[arg-type]
    with open(OBJECT, encoding="latin-1") as text, pytest.raises(TypeError, match="bytes-like"):
        hsaco.open(text)
    with pytest.raises(hsaco.LimitError):
        hsaco.open("containers/compressed-v3.co", max_decompressed=100).kernels()
    with pytest.raises(hsaco.InvalidError) as caught:
        hsaco.open(LIBRARY).dump_object()
    assert len(caught.value.details) == len(json_rows(f"ls {LIBRARY}"))


def test_the_wheel_has_the_version_of_the_crates() -> None:
    assert run("--version").decode() == f"hsaco {hsaco.__version__}\n"
    assert f'\nversion = "{hsaco.__version__}"\n' in (ROOT / "pyproject.toml").read_text()
