from __future__ import annotations

import contextlib
import json
from pathlib import Path

import pytest
from support import LIBRARY, OBJECT, run

import hsaco


def test_samples_are_those_of_the_command() -> None:
    run("sample -o a --seed 5 --count 1")
    run("sample -o b --count 1 -t 'gfx9*,gfx1030' --code-object-version 4,5 --kernels 2-4 --wrap compressed --linked")
    run("sample -o c --count 1 --kernels 3 --relocatable")
    assert [path.read_bytes() for folder in "abc" for path in Path(folder).glob("sample-*")] == [
        hsaco.sample(5),
        hsaco.sample(
            target="gfx9*,gfx1030", code_object_version=[4, 5], kernels=(2, 4), wrap="compressed", linked=True
        ),
        hsaco.sample(kernels=3, linked=False),
    ]
    with pytest.raises(hsaco.InvalidError, match="no known processor"):
        hsaco.sample(target="sm_80")


def test_mutants_are_those_of_the_command() -> None:
    for words, mutants in {
        f"{LIBRARY} --count 5 --kind lengths,counts": [
            hsaco.mutate(LIBRARY, it, kind="lengths,counts") for it in range(5)
        ],
        "pal.o --each-boundary": list(hsaco.truncations(Path("pal.o").read_bytes())),
    }.items():
        run(f"mutate {words} -o out")
        manifest = json.loads(Path("out/manifest.json").read_text())
        assert [(it, it.kind, it.object, it.description) for it in mutants] == [
            (Path("out", it["file"]).read_bytes(), it["kind"], it["object"], it["description"]) for it in manifest
        ]


@pytest.mark.filterwarnings("ignore::hsaco.Remark")
def test_a_damaged_file_raises_nothing_but_our_errors() -> None:
    read = 0
    for seed in range(150):
        file = hsaco.open(hsaco.mutate(hsaco.sample(seed, kernels=2), seed))
        with contextlib.suppress(hsaco.Error):
            read += len([(repr(kernel), kernel.to_dict(details=True)) for kernel in file.kernels()])
        for method in (file.objects, file.notes, file.check, file.metadata):
            with contextlib.suppress(hsaco.Error):
                method()
    assert read > 100


def test_reduce_keeps_what_the_function_asks_for() -> None:
    def has_gather(data: bytes) -> bool:
        return "gather" in [kernel.name for kernel in hsaco.open(data, on_error=print).kernels()]

    small = hsaco.reduce(OBJECT, has_gather)
    assert [kernel.name for kernel in hsaco.open(small).kernels()] == ["gather"]
    with pytest.raises(hsaco.InvalidError, match="nothing to keep"):
        hsaco.reduce(OBJECT, lambda _: False)
    with pytest.raises(hsaco.InvalidError, match="not for a function"):
        hsaco.reduce(OBJECT, has_gather, timeout=5)
    with pytest.raises(ZeroDivisionError):
        hsaco.reduce(OBJECT, lambda _: 1 / 0)


CRASHES_WHEN_SHORT = "[ $(wc -c < {}) -gt 500 ] || kill -s SEGV $$"


@pytest.mark.filterwarnings("ignore::hsaco.Remark")
def test_fuzz_finds_what_the_command_finds() -> None:
    run(f"fuzz {LIBRARY} -t gfx906 -o found --seed 3 --count 60 --kind truncation -- sh -c '{CRASHES_WHEN_SHORT}'")
    by_command = Path("found").rename("by-command")
    faults = hsaco.fuzz(
        ["sh", "-c", CRASHES_WHEN_SHORT], "found", LIBRARY, target="gfx906", seed=3, count=60, kind="truncation"
    )
    assert [it.to_dict() for it in faults.findings] == json.loads((by_command / "findings.json").read_text())
    assert [it.cause for it in faults.findings] == ["SIGSEGV"]
    assert (faults.refused, faults.unconfirmed) == ([], [])
    for path in by_command.iterdir():
        assert Path("found", path.name).read_bytes() == path.read_bytes()


def test_fuzz_compares_answers() -> None:
    parser = ["sh", "-c", """hsaco kernels {} --format json --columns name,vgpr_count | sed 's/"vgpr_count":/&1/'"""]
    faults = hsaco.fuzz(
        parser, "found", count=2, compare=True, code_object_version=5, kernels=2, without="many-arguments"
    )
    assert [(it.outcome, it.field, it.traits) for it in faults.findings] == [("wrong", "vgpr_count", [])]


def test_fuzz_says_what_makes_a_search_worthless() -> None:
    with pytest.raises(hsaco.InvalidError, match="sound file"):
        hsaco.fuzz(["false"], "found")
    with pytest.raises(hsaco.InvalidError, match="none is given"):
        hsaco.fuzz(["true"], "found", kernel="add")
    with pytest.warns(hsaco.Remark, match="does it read the file"):
        assert hsaco.fuzz(["true"], "found", count=150).runs == 150


def test_reduce_takes_a_command() -> None:
    script = "! grep -q gather.kd {}"
    small = hsaco.reduce(OBJECT, ["sh", "-c", script])
    assert small == run(f"reduce {OBJECT} -o - -- sh -c '{script}'")
    assert [kernel.name for kernel in hsaco.open(small).kernels()] == ["gather"]
    assert small.reason.startswith("nothing more can go")
