from __future__ import annotations

import json
from pathlib import Path

import pytest
from support import LIBRARY, run

import hsaco


def test_a_sample_knows_its_row_of_the_manifest() -> None:
    run("sample -o a --count 12 --wrap bare,library --without debug-info,long-names")
    for row in json.loads(Path("a/manifest.json").read_text(encoding="utf-8")):
        sample = hsaco.sample(row["seed"], wrap="bare,library", without=["debug-info", "long-names"])
        assert isinstance(sample, hsaco.Sample)
        assert sample == Path("a", row["file"]).read_bytes()
        assert (sample.seed, sample.traits, sample.kernels) == (row["seed"], row["traits"], row["kernels"])
    with pytest.raises(hsaco.InvalidError, match="debug-info"):
        hsaco.sample(without="debug")


def test_variants_are_those_of_the_command() -> None:
    run(f"mutate {LIBRARY} --preserve --without padding --count 3 -o a")
    for row in json.loads(Path("a/manifest.json").read_text()):
        variant = hsaco.mutate(LIBRARY, row["seed"], preserve=True, without="padding")
        assert variant == Path("a", row["file"]).read_bytes()
        assert (variant.kind, variant.description) == ("preserve", row["description"])
    with pytest.raises(hsaco.InvalidError, match="no kind"):
        hsaco.mutate(LIBRARY, preserve=True, kind="lengths")
