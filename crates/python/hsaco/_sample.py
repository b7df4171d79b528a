"""What `sample` returns."""

from __future__ import annotations

from typing import Any


class Sample(bytes):
    """A valid file, and what the manifest of `hsaco sample` says of it.

    `kernels` has a dict for each kernel, with the fields of `show` as the generator chose them.
    """

    seed: int
    traits: list[str]
    kernels: list[dict[str, Any]]

    def __repr__(self) -> str:
        return f"<Sample {self.seed}: {len(self)} bytes, {len(self.kernels)} kernels>"
