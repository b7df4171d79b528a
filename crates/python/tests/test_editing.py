from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from support import LIBRARY, OBJECT, attempt, run

import hsaco

LDS = ".group_segment_fixed_size"

# A command line whose second word is the file, and the same edit in Python.
EDITS: dict[str, Callable[[hsaco.File], hsaco.File]] = {
    f"set {LIBRARY} {LDS}=4096 -k 'sec*' -t gfx1030": lambda it: it.set({LDS: 4096}, kernel="sec*", target="gfx1030"),
    f"set {OBJECT} .args[0].name=7 rsrc1.enable_ieee_mode=0 --unset .language": lambda it: it.set(
        {".args[0].name": "7", "rsrc1.enable_ieee_mode": 0}, unset=".language"
    ),
    f"set {OBJECT} .reqd_workgroup_size=[64,1,1] -f": lambda it: it.set(
        {".reqd_workgroup_size": (64, 1, 1)}, force=True
    ),
    f"set {OBJECT} .args[size=4].name=word": lambda it: it.set({".args[size=4].name": "word"}),
    f"set {OBJECT} .mine=-1 --create": lambda it: it.set({".mine": -1}, create=True),
    f"rename {OBJECT} gather scatter": lambda it: it.rename("gather", "scatter"),
    "retarget v5-gfx1030.hsaco --to gfx1031": lambda it: it.retarget("gfx1031"),
    f"retarget {LIBRARY} -t gfx1030 --to gfx1031 --add": lambda it: it.retarget("gfx1031", add=True, target="gfx1030"),
    f"notes {OBJECT} --add ACME:1=pal.o": lambda it: it.edit_notes(add=("ACME", 1, Path("pal.o").read_bytes())),
    "notes two-notes.hsaco --merge": lambda it: it.edit_notes(merge=True),
    f"notes {OBJECT} --remove AMDGPU -f": lambda it: it.edit_notes(remove="AMDGPU", force=True),
    f"replace {LIBRARY} {OBJECT} --object 0 -f": lambda it: it.replace(OBJECT, object=0, force=True),
    f"prune {LIBRARY} --keep gfx1030 --compress": lambda it: it.prune(keep=["gfx1030"], compress=True),
}

REFUSALS: dict[str, Callable[[hsaco.File], hsaco.File]] = {
    f"set {OBJECT} {LDS}=0": lambda it: it.set({LDS: 0}),
    f"set {OBJECT} .args[0].value_kind=by_value": lambda it: it.set({".args[0].value_kind": "by_value"}),
    f"rename {LIBRARY} second third": lambda it: it.rename("second", "third"),
    f"retarget {OBJECT} --to gfx1030": lambda it: it.retarget("gfx1030"),
    f"replace {LIBRARY} {OBJECT} --object 0": lambda it: it.replace(OBJECT, object=0),
    f"prune {LIBRARY} --keep gfx803": lambda it: it.prune("gfx803"),
}


@pytest.mark.filterwarnings("ignore::hsaco.Remark")
@pytest.mark.parametrize("line", EDITS)
def test_an_edit_gives_the_bytes_and_the_changes_of_the_command(line: str) -> None:
    path = Path(line.split()[1])
    before, old = path.read_bytes(), hsaco.open(path)
    printed = run(f"{line} -o expected").decode().splitlines()
    new = EDITS[line](old)
    new.save("saved")
    assert bytes(new) == Path("saved").read_bytes() == Path("expected").read_bytes() != before
    assert [f"  {change}" for change in new.changes] == [it for it in printed if it.startswith("  ")] != []
    assert (bytes(old), path.read_bytes(), old.changes) == (before, before, [])


@pytest.mark.parametrize("line", REFUSALS)
def test_an_edit_is_refused_as_by_the_command(line: str) -> None:
    with pytest.raises(hsaco.RefusedError) as caught:
        REFUSALS[line](hsaco.open(line.split()[1]))
    in_flags = str(caught.value).replace("force=True", "--force")
    assert attempt(f"{line} --dry-run").stderr.decode() == f"error: {in_flags}\n"


def test_edits_chain_and_their_result_can_be_read() -> None:
    new = hsaco.open(OBJECT).set({LDS: 512}, kernel="reverse").rename("reverse", "esrever")
    (kernel,) = new.kernels(kernel="esrever")
    assert kernel.descriptor
    assert kernel.group_segment_fixed_size == kernel.descriptor["kd"]["group_segment_fixed_size"] == 512
    first = new.changes[0]
    assert (first.file, first.object, first.kernel, first.key, first.old, first.new) == (
        (OBJECT, 0, "reverse", LDS, 256, 512)
    )
    assert "esrever" in new.changes[-1].message


def test_an_empty_list_does_not_select_everything() -> None:
    with pytest.raises(hsaco.InvalidError, match="kernel is empty"):
        hsaco.open(OBJECT).set({LDS: 4096}, kernel=[])
    with pytest.raises(hsaco.InvalidError, match="nothing to do"):
        hsaco.open(LIBRARY).prune([])


def test_values_that_do_not_fit_are_refused() -> None:
    file, endless = hsaco.open(OBJECT), list[Any]()
    endless.append(endless)
    with pytest.raises(hsaco.UnknownKeyError, match="did you mean"):
        file.set({".vgpr_cuont": 4})
    for value in ("many", 1 << 64, -(1 << 200), endless):
        with pytest.raises(hsaco.InvalidError):
            file.set({".vgpr_spill_count": value})
    with pytest.raises(TypeError, match="cannot hold a set"):
        file.set({".vgpr_spill_count": {1}})


@pytest.mark.parametrize("path", [LIBRARY, "v2-gfx803.hsaco", "pal.o", "intel/tgllp.zebin", "two-notes.hsaco"])
def test_metadata_goes_back_unchanged(path: str) -> None:
    file = hsaco.open(path)
    for document in (file.metadata(), file.dump_metadata(), file.dump_metadata("json").decode()):
        assert bytes(file.apply(document)) == Path(path).read_bytes()


def test_values_without_a_python_type_go_back_unchanged() -> None:
    odd = {".ext": hsaco.Packed(b"\xd4\x05\x07"), ".map": hsaco.Packed(b"\x81\x91\x01\x02"), ".bin": b"\0", ".f": 0.5}
    file = hsaco.open(bytes(hsaco.open(OBJECT).set(odd, create=True, force=True)))
    assert b"\xa4.ext\xd4\x05\x07" in bytes(file)
    (document,) = file.metadata()
    assert {key: document["amdhsa.kernels"][0][key] for key in odd} == odd
    assert bytes(file.apply(document)) == bytes(file)


def test_apply_takes_an_edited_dict_or_dump() -> None:
    file, expected = hsaco.open(OBJECT), run(f"set {OBJECT} -k reverse {LDS}=512 -o -")
    (document,) = file.metadata()
    document["amdhsa.kernels"][0][LDS] = 512
    Path("edited.yaml").write_bytes(hsaco.open(expected).dump_metadata())
    assert bytes(file.apply(document)) == bytes(file.apply("edited.yaml")) == expected
    with pytest.raises(hsaco.InvalidError, match="is an input"):
        file.apply("edited.yaml").save("edited.yaml")


def test_bundle_takes_objects_from_memory() -> None:
    objects = [Path(name).read_bytes() for name in (OBJECT, "v5-gfx1030.hsaco")]
    assert bytes(hsaco.open(objects).bundle(compress=True)) == run(f"bundle {OBJECT} v5-gfx1030.hsaco --compress -o -")


def test_saving_keeps_the_rights_and_the_work_of_others() -> None:
    os.chmod(OBJECT, 0o640)
    file = hsaco.open(OBJECT)
    first, second = file.set({LDS: 1024}), file.set({LDS: 2048})
    first.save_in_place()
    with pytest.raises(hsaco.ConflictError):
        second.save(OBJECT)
    with pytest.raises(hsaco.InvalidError, match="not been edited"):
        file.save_in_place()
    assert (Path(OBJECT).read_bytes(), os.stat(OBJECT).st_mode & 0o777) == (bytes(first), 0o640)
    with pytest.raises(FileNotFoundError):
        first.save("no/such/folder")


def test_a_folder_is_saved_to_a_folder() -> None:
    Path("in/deep").mkdir(parents=True)
    Path(OBJECT).rename("in/deep/a")
    hsaco.open("in").set({LDS: 1024}).save("out")
    assert Path("out/deep/a").read_bytes() == run(f"set in/deep/a {LDS}=1024 -o -")


def test_fix_repairs_what_check_calls_fixable() -> None:
    old = hsaco.open("v3-gfx900.hsaco")
    assert [(it.rule, it.fixable) for it in old.check(rocm="7.2")] == [("rocm-version", True), ("old-version", False)]
    fixed = old.fix(rocm="7.2")
    assert (fixed.objects()[0].version, fixed.check(rocm="7.2")) == (4, [])
    assert bytes(old.fix()) == bytes(old)
    with pytest.raises(hsaco.InvalidError, match="has no repair"):
        old.fix(rule="old-version")
