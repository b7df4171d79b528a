"""The functions for other engines. scripts/test-engines runs them under the real ones."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import SimpleNamespace

import pytest
from support import ROOT

from hsaco import mutator

OBJECT = (ROOT / "testdata/v5-gfx90a.hsaco").read_bytes()


def use_as_atheris(monkeypatch: pytest.MonkeyPatch, mutate: Callable[[bytes, int], bytes]) -> None:
    monkeypatch.setitem(sys.modules, "atheris", SimpleNamespace(Mutate=mutate))


def test_the_seed_of_init_decides_the_mutants() -> None:
    def mutants(seed: int) -> list[bytearray]:
        mutator.init(seed)
        return [mutator.fuzz(bytearray(OBJECT), None, 1 << 20) for _ in range(20)]

    assert mutants(1) == mutants(1) != mutants(2)


def test_the_engine_mutates_parts_and_cannot_outgrow_the_limit(monkeypatch: pytest.MonkeyPatch) -> None:
    given = []

    def outgrow(data: bytes, max_size: int) -> bytes:
        given.append(data)
        return data + bytes(max_size)

    use_as_atheris(monkeypatch, outgrow)
    limit = len(OBJECT) + 10
    assert max(len(mutator.for_atheris(OBJECT, limit, seed)) for seed in range(200)) == limit
    assert OBJECT in given
    assert any(part[1:].startswith(b"\xaeamdhsa.kernels") for part in given)


def test_an_exception_of_the_engine_reaches_the_caller(monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupt(data: bytes, max_size: int) -> bytes:
        raise KeyboardInterrupt

    use_as_atheris(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        mutator.for_atheris(b"", 8, 0)
