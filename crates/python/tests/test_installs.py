"""Whole folders come out as they do from the command."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
from support import LIBRARY, attempt, run

import hsaco

pytestmark = pytest.mark.filterwarnings("ignore::hsaco.Remark")


@pytest.fixture(autouse=True)
def install(desk: None) -> None:
    Path("in").mkdir()
    shutil.copy(LIBRARY, "in/libx.so.1")
    Path("in/libx.so").symlink_to("libx.so.1")
    shutil.copy("v5-gfx1030.hsaco", "in/Kernels-gfx1030.hsaco")
    shutil.copy("v4-gfx906.hsaco", "in/Kernels-gfx906.hsaco")


def contents(folder: str) -> dict[str, tuple[bool, bytes]]:
    return {path.name: (path.is_symlink(), path.read_bytes()) for path in Path(folder).iterdir()}


def test_an_install_is_made_to_serve_a_gpu_and_pruned() -> None:
    run("retarget in --to gfx1031 --add --copy-rest -o served")
    run("prune served --keep gfx1031 --strip-debug --compress --rocm 6.3 --delete --copy-rest -o theirs")
    served = hsaco.open("in").retarget("gfx1031", add=True)
    served.prune("gfx1031", strip_debug=True, compress=True, rocm="6.3", delete=True).save("ours", copy_rest=True)
    assert contents("ours") == contents("theirs")
    assert sorted(contents("ours")) == ["Kernels-gfx1031.hsaco", "libx.so", "libx.so.1"]
    assert [(it.verdict, it.target) for it in hsaco.open("ours").verdicts(gpu="gfx1031")] == [("served", "gfx1031")] * 2


def test_one_bad_file_stops_nothing() -> None:
    Path("in/broken.co").write_bytes(Path("containers/plain.bundle").read_bytes()[:5000])
    assert attempt("retarget in --to gfx1031 --add --copy-rest -o theirs").returncode == 2
    errors: list[hsaco.Error] = []
    hsaco.open("in", on_error=errors.append).retarget("gfx1031", add=True).save("ours", copy_rest=True)
    assert [error.file for error in errors] == ["in/broken.co"]
    assert contents("ours") == contents("theirs")


def test_every_file_is_counted() -> None:
    Path("in/README").write_text("text")
    Path("in/more.bz2").write_bytes(b"BZh91AY&SY")
    assert hsaco.open("in").file_counts() == {"with_code": 3, "without_code": 1, "not_searched": 1}
