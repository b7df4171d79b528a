from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import IO, Any, Literal, NoReturn, TypedDict, final

from typing_extensions import Buffer, Self, TypeAlias, Unpack

from . import _errors, _rows

__all__ = [
    "Comparison",
    "File",
    "Kernel",
    "Truncations",
    "__version__",
    "demangle",
    "mutate",
    "open",
    "reduce",
    "rules",
    "sample",
    "truncations",
]
__version__: str

_Path: TypeAlias = str | PathLike[str]
_Source: TypeAlias = _Path | Buffer | IO[bytes] | File
_Texts: TypeAlias = str | Iterable[str] | None
_Numbers: TypeAlias = int | Iterable[int] | None
_NewNote: TypeAlias = tuple[str, int, Buffer]

class _Selection(TypedDict, total=False):
    kernel: _Texts
    target: _Texts
    object: _Numbers

def open(
    source: _Source | Iterable[_Source],
    *,
    scan: bool = False,
    jobs: int | None = None,
    max_decompressed: int | None = None,
    on_error: Callable[[_errors.Error], object] | None = None,
) -> File: ...
def rules(name: _Texts = None) -> list[_rows.Rule]: ...
def demangle(name: str) -> str: ...
def sample(
    seed: int = 0,
    *,
    target: _Texts = None,
    code_object_version: _Numbers = None,
    kernels: int | tuple[int, int] | None = None,
    linked: bool | None = None,
    wrap: _Texts = None,
) -> bytes: ...
def mutate(source: _Source, seed: int = 0, *, kind: _Texts = None) -> _rows.Mutant: ...
def truncations(source: _Source) -> Truncations: ...
def reduce(source: _Source, still_fails: Callable[[bytes], object]) -> bytes: ...

@final
class File:
    @property
    def name(self) -> str: ...
    def __bytes__(self) -> bytes: ...
    def objects(self, **selection: Unpack[_Selection]) -> list[_rows.Object]: ...
    def targets(self, **selection: Unpack[_Selection]) -> list[_rows.Target]: ...
    def kernels(
        self,
        *,
        where: _Texts = None,
        sort: _Texts = None,
        reverse: bool = False,
        top: int | None = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> list[Kernel]: ...
    def size(
        self,
        by: Literal["section", "target", "kernel", "template", "file"] = "section",
        *,
        top: int | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Size]: ...
    def descriptor_assembly(self, **selection: Unpack[_Selection]) -> str: ...
    def metadata(self, **selection: Unpack[_Selection]) -> list[dict[Any, Any]]: ...
    def dump_metadata(
        self, format: Literal["yaml", "json", "msgpack"] = "yaml", **selection: Unpack[_Selection]
    ) -> bytes: ...
    def notes(self, **selection: Unpack[_Selection]) -> list[_rows.Note]: ...
    def dump_note(self, note: int | str, **selection: Unpack[_Selection]) -> bytes: ...
    def dump_object(self, **selection: Unpack[_Selection]) -> bytes: ...
    def extract(self, output: _Path, **selection: Unpack[_Selection]) -> list[_rows.Extracted]: ...
    def bindings(self, lang: Literal["c", "rust", "python"], **selection: Unpack[_Selection]) -> str: ...
    def report(
        self,
        *,
        title: str | None = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> str: ...
    def symbols(self, **selection: Unpack[_Selection]) -> list[_rows.Symbol]: ...
    def locate(
        self,
        address: int | str | Iterable[int | str],
        *,
        base: int | str | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Location]: ...
    def check(
        self,
        *,
        gpu: _Texts = None,
        rocm: str | None = None,
        deny: _Texts = None,
        allow: _Texts = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Finding]: ...
    def verdicts(
        self,
        *,
        gpu: _Texts = None,
        rocm: str | None = None,
        deny: _Texts = None,
        allow: _Texts = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Verdict]: ...
    def diff(
        self,
        new: _Source,
        *,
        fail_on_increase: _Texts = None,
        fail_on_decrease: _Texts = None,
        fail_on_added: bool = False,
        fail_on_removed: bool = False,
        code: bool = False,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> Comparison: ...
    def set(
        self,
        values: Mapping[str, Any] | None = None,
        *,
        unset: _Texts = None,
        create: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File: ...
    def apply(
        self,
        document: dict[Any, Any] | list[dict[Any, Any]] | _Source,
        *,
        create: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File: ...
    def rename(self, old: str, new: str, *, force: bool = False, **selection: Unpack[_Selection]) -> File: ...
    def retarget(self, to: str, *, add: bool = False, force: bool = False, **selection: Unpack[_Selection]) -> File: ...
    def edit_notes(
        self,
        *,
        remove: int | str | Iterable[int | str] | None = None,
        add: _NewNote | Iterable[_NewNote] | None = None,
        merge: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File: ...
    def replace(self, replacement: _Source, *, force: bool = False, **selection: Unpack[_Selection]) -> File: ...
    def prune(
        self,
        keep: _Texts = None,
        *,
        compress: bool = False,
        rocm: str | None = None,
        strip_debug: bool = False,
        delete: bool = False,
        force: bool = False,
    ) -> File: ...
    def bundle(self, *, compress: bool = False, **selection: Unpack[_Selection]) -> File: ...
    @property
    def changes(self) -> list[_rows.Change]: ...
    def save(self, output: _Path, *, copy_rest: bool = False) -> None: ...
    def save_in_place(self) -> None: ...

@final
class Kernel:
    def to_dict(self, columns: _Texts = None, *, details: bool = False) -> dict[str, Any]: ...
    @property
    def file(self) -> str: ...
    @property
    def object(self) -> int: ...
    @property
    def target(self) -> str | None: ...
    @property
    def name(self) -> str: ...
    @property
    def vgpr_count(self) -> int | None: ...
    @property
    def agpr_count(self) -> int | None: ...
    @property
    def sgpr_count(self) -> int | None: ...
    @property
    def vgpr_spill_count(self) -> int | None: ...
    @property
    def sgpr_spill_count(self) -> int | None: ...
    @property
    def group_segment_fixed_size(self) -> int | None: ...
    @property
    def private_segment_fixed_size(self) -> int | None: ...
    @property
    def kernarg_segment_size(self) -> int | None: ...
    @property
    def max_flat_workgroup_size(self) -> int | None: ...
    @property
    def reqd_workgroup_size(self) -> list[int] | None: ...
    @property
    def wavefront_size(self) -> int | None: ...
    @property
    def uses_dynamic_stack(self) -> bool | None: ...
    @property
    def code_size(self) -> int | None: ...
    @property
    def occupancy(self) -> int | None: ...
    @property
    def occupancy_limit(self) -> str | None: ...
    @property
    def occupancy_step(self) -> dict[str, int] | None: ...
    @property
    def address(self) -> int | None: ...
    @property
    def allocated_vgprs(self) -> int | None: ...
    @property
    def dynamic_lds(self) -> int | None: ...
    @property
    def dynamic_lds_source(self) -> str | None: ...
    @property
    def code_hash(self) -> str | None: ...
    @property
    def demangled(self) -> str: ...
    @property
    def member(self) -> str | None: ...
    @property
    def args(self) -> list[dict[str, Any]] | None: ...
    @property
    def descriptor(self) -> dict[str, dict[str, int]] | None: ...
    @property
    def entry_registers(self) -> list[dict[str, Any]] | None: ...
    @property
    def printf(self) -> list[dict[str, Any]]: ...
    @property
    def metadata(self) -> dict[str, Any] | None: ...

@final
class Comparison:
    def differences(self) -> list[_rows.Difference]: ...
    def summary(self) -> list[_rows.FieldTotals]: ...
    def regressions(self, count: int = 10) -> list[_rows.Difference]: ...
    def passes(self) -> bool: ...
    def totals(self) -> _rows.Totals: ...
    def __bool__(self) -> NoReturn: ...

@final
class Truncations:
    def __iter__(self) -> Self: ...
    def __next__(self) -> _rows.Mutant: ...
