"""Nothing that another writer, a fork or a change of folder does ends the process or changes an answer."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import LIBRARY, OBJECT

import hsaco


def large(name: str) -> bytes:
    """Too large to be copied when it is opened."""
    return Path(name).read_bytes().ljust(17_000_000, b"\0")


def test_a_result_can_be_written_over_its_source() -> None:
    Path("f").write_bytes(large(OBJECT))
    new = hsaco.open("f").set({".group_segment_fixed_size": 4096})
    with open("f", "wb") as out:
        out.write(bytes(new))
    assert {kernel.group_segment_fixed_size for kernel in hsaco.open("f").kernels()} == {4096}


@pytest.mark.parametrize("size", [0, 17_000_000])
def test_a_kernel_keeps_its_answers_and_a_file_raises(size: int) -> None:
    Path("f").write_bytes(large(OBJECT))
    expected = [kernel.to_dict(details=True) for kernel in hsaco.open("f").kernels()]
    file = hsaco.open("f")
    kernels = file.kernels()
    Path("f").write_bytes(large("v4-gfx906.hsaco")[:size])
    assert [kernel.to_dict(details=True) for kernel in kernels] == expected
    for ask in (file.kernels, file.check, lambda: bytes(file), lambda: kernels[0].code_hash):
        with pytest.raises(hsaco.ConflictError):
            ask()


def test_a_small_file_keeps_its_answers() -> None:
    shutil.copy(OBJECT, "f")
    file = hsaco.open("f")
    shutil.copy("v4-gfx906.hsaco", "f")
    assert file.objects()[0].target == "gfx90a:xnack-"


def test_any_other_bus_error_still_reaches_faulthandler() -> None:
    Path("f").write_bytes(large(OBJECT))
    program = """if True:
        import faulthandler, mmap, hsaco
        file = hsaco.open("f")
        file.kernels()
        faulthandler.enable()
        file.kernels()
        with open("f", "r+b") as own:
            mapped = mmap.mmap(own.fileno(), 0)
            own.truncate(0)
        mapped[-1]
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False, timeout=60)
    assert (result.returncode, b"Bus error" in result.stderr) == (-signal.SIGBUS, True)


def test_a_folder_stays_the_same_after_chdir(monkeypatch: pytest.MonkeyPatch) -> None:
    for folder, name in (("x/d", OBJECT), ("y/d", "v4-gfx906.hsaco")):
        os.makedirs(folder)
        shutil.copy(name, f"{folder}/k")
    monkeypatch.chdir("x")
    folder_file = hsaco.open("d")
    monkeypatch.chdir("../y")
    assert [(it.file, it.target) for it in folder_file.objects()] == [("d/k", "gfx90a:xnack-")]
    folder_file.set({".group_segment_fixed_size": 4096}).save_in_place()
    assert hsaco.open("../x/d").kernels()[0].group_segment_fixed_size == 4096
    assert Path("d/k").read_bytes() == Path("../v4-gfx906.hsaco").read_bytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_save() -> None:
    is_over = threading.Event()

    def keep_saving() -> None:
        while not is_over.is_set():
            hsaco.open(LIBRARY).save("parent.so")

    thread = threading.Thread(target=keep_saving)
    thread.start()
    try:
        for _ in range(100):
            time.sleep(0.002)
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                hsaco.open(LIBRARY).save("child.so")
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        is_over.set()
        thread.join()


def test_a_chain_of_edits_has_every_change_and_can_branch() -> None:
    file = hsaco.open(OBJECT)
    for count in range(1, 4):
        file = file.set({".vgpr_spill_count": count}, kernel="gather")
    branches = [file.set({".vgpr_spill_count": count}, kernel="gather") for count in (7, 8)]
    assert [[change.new for change in it.changes] for it in (file, *branches)] == [
        [1, 2, 3],
        [1, 2, 3, 7],
        [1, 2, 3, 8],
    ]


def test_an_empty_list_of_gpus_is_no_check() -> None:
    with pytest.raises(hsaco.InvalidError, match="gpu is empty"):
        hsaco.open(OBJECT).check(gpu=[])


def test_the_plan_is_what_saving_does_and_refuses() -> None:
    os.mkdir("in")
    shutil.copy(LIBRARY, "in/lib.so")
    os.symlink("lib.so", "in/link")
    pruned = hsaco.open("in").prune(keep="gfx1030")
    steps = pruned.plan("out", copy_rest=True)
    assert not os.path.exists("out")
    pruned.save("out", copy_rest=True)
    assert [(step.action, os.path.relpath(step.path), step.source, step.size) for step in steps] == [
        ("folder", "out", None, None),
        ("write", "out/lib.so", None, os.path.getsize("out/lib.so")),
        ("link", "out/link", "lib.so", None),
    ]
    os.symlink("in", "alias")
    with pytest.raises(hsaco.InvalidError, match="is an input"):
        pruned.plan("alias")
