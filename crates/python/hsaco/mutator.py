"""The custom mutator of code objects, for atheris and AFL++.

    atheris.Setup(sys.argv, test_one_input, custom_mutator=hsaco.mutator.for_atheris)

For AFL++, set AFL_PYTHON_MODULE=hsaco.mutator. It then calls `init`, `fuzz`, `describe` and `deinit`.
Any input is mutated, also one that is no code object. No mutant is larger than `max_size`.
"""

from __future__ import annotations

import importlib
import random

from . import _native

__all__ = ["deinit", "describe", "for_atheris", "fuzz", "init"]

_seeds = random.Random(0)


def for_atheris(data: bytes, max_size: int, seed: int) -> bytes:
    """A mutant of `data`. It calls `atheris.Mutate`, which works only while atheris is fuzzing."""
    return _native._mutate_for_engine(data, max_size, seed, importlib.import_module("atheris").Mutate)


def init(seed: int) -> None:
    """Starts the sequence of mutants that `fuzz` returns."""
    _seeds.seed(seed)


def fuzz(buf: bytes | bytearray, add_buf: bytes | bytearray | None, max_size: int) -> bytearray:
    """The next mutant of `buf`. `add_buf` is not used: AFL++ splices inputs in a stage of its own."""
    return bytearray(_native._mutate_for_engine(buf, max_size, _seeds.getrandbits(32), None))


def describe(max_description_length: int) -> bytes:
    """What AFL++ puts into the names of the files that this mutator made."""
    return b"hsaco.mutator"


def deinit() -> None:
    """Does nothing. AFL++ requires it."""
