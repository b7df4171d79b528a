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


class Object(Row):
    """A code object: a row of `hsaco ls`."""

    file: str
    object: int
    format: str
    target: str | None
    version: int | None
    kernel_count: int | None
    size: int
    compressed: bool
    uri: str | None
    member: str | None
    producer: str | None


class Target(Row):
    """The sums over the objects for one target: a row of `hsaco ls --summary`."""

    target: str | None
    object_count: int
    kernel_count: int
    size: int


class Instruction(Row):
    """An instruction: a row of `hsaco disasm`."""

    file: str
    object: int
    target: str
    name: str
    address: int
    offset: int
    bytes: str
    label: str | None
    text: str
    decoded: bool
    refers_to: str | None
    source_file: str | None
    source_line: int | None
    member: str | None
    loop_depth: int
    loop_label: str | None
    arguments: str | None
    live_vgprs: int | None
    live_agprs: int | None

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Region(Row):
    """A loop, a line of source, an opcode or a whole function: a row of `hsaco disasm --summary`."""

    file: str
    object: int
    target: str
    name: str
    region: str
    depth: int
    instruction_count: int
    matrix_count: int
    scratch_count: int | None
    loop_scratch_count: int | None
    lds_count: int
    peak_live_vgprs: int | None
    peak_live_agprs: int | None
    address: int
    member: str | None

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Size(Row):
    """The bytes of a section, a target, a kernel, a template or a file: a row of `hsaco size`."""

    name: str
    size: int
    share: float
    count: int | None
    stored_size: int

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Note(Row):
    """A raw note record: a row of `hsaco notes`."""

    file: str
    object: int
    note: int
    offset: int
    owner: str
    type: int
    size: int
    name: str | None
    contents: str | None


class Symbol(Row):
    """Something that an object defines or needs: a row of `hsaco symbols`."""

    file: str
    object: int
    target: str | None
    name: str
    kind: str
    address: int | None
    size: int | None
    section: str | None
    member: str | None
    is_exported: bool

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Location(Row):
    """A place that an address fits: a row of `hsaco locate`."""

    address: int
    name: str | None
    offset: int | None
    frames: list[dict[str, _Any]] | None
    kind: str | None
    section: str
    file: str
    object: int
    target: str | None
    member: str | None
    fit_count: int

    @property
    def demangled(self) -> str | None:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Finding(Row):
    """Something wrong: a row of `hsaco check`."""

    file: str
    object: int | None
    kernel: str | None
    rule: str
    severity: str
    message: str
    target: str | None
    member: str | None
    fixable: bool
    choices: _Any

    @property
    def demangled(self) -> str | None:
        """`kernel`, demangled."""
        return self.kernel and _native.demangle(self.kernel)


class Verdict(Row):
    """Whether a file is served, by which target, or why not: a row of `hsaco check --summary`."""

    file: str
    verdict: str
    target: str | None
    error_count: int
    warning_count: int
    reason: str | None


class Rule(Row):
    """A rule of `check`: a row of `hsaco check --list-rules`."""

    rule: str
    severity: str
    problem: str
    fix: str
    group: str
    repair: str | None
    evidence: str | None = None


class Difference(Row):
    """A value that differs, or a kernel that only one build has: a row of `hsaco diff`."""

    change: str
    target: str | None
    field: str | None
    old: _Any
    new: _Any
    name: str
    file: str
    object: int | None
    fails: bool
    old_bound: str | None
    new_bound: str | None
    member: str | None = None

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class FieldTotals(Row):
    """How the kernels of two builds differ in one field: a row of `hsaco diff --summary`."""

    field: str
    changed: int
    worse: int | None
    better: int | None
    old: int | None
    new: int | None
    failures: int


class CodeDifference(Row):
    """A kernel, and what has become of its instructions: a row of `hsaco diff --disasm`."""

    change: str
    target: str | None
    name: str
    file: str
    object: int | None
    member: str | None
    old_target: str | None
    old_name: str | None
    added_count: int
    removed_count: int
    diff: str | None
    fails: bool

    @property
    def demangled(self) -> str:
        """`name`, demangled."""
        return self.name and _native.demangle(self.name)


class Totals(Row):
    """How many kernels two builds share and differ in."""

    compared: int
    changed: int
    added: int
    removed: int
    failures: int
    not_judged: int


class Extracted(Row):
    """An object that has been copied out: a row of `hsaco extract`."""

    file: str
    object: int
    target: str | None
    path: str


class Change(Row):
    """A value that an edit has changed."""

    file: str
    object: int | None
    kernel: str | None
    key: str
    old: _Any
    new: _Any
    message: str

    def __str__(self) -> str:
        return self.message


class Step(Row):
    """What saving does to one path."""

    action: str
    path: str
    source: str | None
    size: int | None
    replaces: bool


class Fault(Row):
    """The runs that went wrong for one cause: a row of `hsaco fuzz`."""

    outcome: str
    count: int
    file: str
    seed: int | None
    description: str
    cause: str
    source: str | None
    size: int
    command: str
    field: str | None
    traits: _Any
