"""The rows of the commands. The library supplies the attributes, and the annotations only give them their types."""

from __future__ import annotations

import builtins as _builtins
from typing import Any as _Any

from . import _native


class Row:
    """A row of a command. Its attributes are the fields of the command's JSON."""

    def __init__(self, **fields: _Any) -> None:
        self.__dict__ = fields

    def to_dict(self) -> dict[str, _Any]:
        """The fields by their names, in order."""
        return dict(self.__dict__)

    def __eq__(self, other: _builtins.object) -> bool:
        return type(self) is type(other) and self.__dict__ == other.__dict__

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.__dict__.items())
        return f"{type(self).__name__}({fields})"


class Mutant(bytes):
    """A damaged file, and what the manifest of `hsaco mutate` says of it."""

    kind: str
    object: int | None
    description: str

    def __repr__(self) -> str:
        return f"<Mutant {self.kind}: {self.description}>"


class Reduced(bytes):
    """A file made small by `reduce`, with the number of files that were tried and why it is no smaller."""

    runs: int
    reason: str

    def __repr__(self) -> str:
        return f"<Reduced to {len(self)} bytes: {self.reason}>"


class Faults(Row):
    """What `fuzz` has found, the sound files that were refused, and the faults that a second run did not show."""

    findings: list[Fault]
    refused: list[Fault]
    unconfirmed: list[Fault]
    runs: int


class Packed(bytes):
    """A metadata value that Python has no type for, such as MessagePack's ext, as MessagePack. `apply` takes it back."""


# The rest of this file is generated: see docs/contributing.md.
