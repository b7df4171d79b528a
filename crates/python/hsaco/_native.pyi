from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from os import PathLike
from typing import IO, Any, Literal, NoReturn, Protocol, TypedDict, final

from typing_extensions import Buffer, Self, TypeAlias, Unpack

from . import _errors, _rows, _sample, emit

__all__ = [
    "Comparison",
    "File",
    "Kernel",
    "Truncations",
    "__version__",
    "demangle",
    "fuzz",
    "mutate",
    "open",
    "reduce",
    "rules",
    "sample",
    "truncations",
]
__version__: str

class _TritonKernel(Protocol):
    @property
    def asm(self) -> Any: ...
    @property
    def metadata(self) -> Any: ...

_Path: TypeAlias = str | PathLike[str]
_Source: TypeAlias = _Path | Buffer | IO[bytes] | File | _TritonKernel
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
) -> File:
    """Opens a code object, a bundle, a library, an archive, a wheel or a folder, by its contents.

    `source` is a path, a ROCm URI, a bytes-like object, a binary file or Triton's compiled kernel, which brings its
    launch, or a list of those. `scan` searches files of any size for code as plain data. `jobs` is the most threads to
    use, and `max_decompressed` the most bytes that a bundle may grow to.

    A file or an object that cannot be read raises Error from the method that meets it, unless there is an `on_error`:
    that is called with the Error, and the rest go on.
    """

def rules(name: _Texts = None) -> list[_rows.Rule]:
    """The rules of `check`, or only those with these names: what `--list-rules` and `--explain` print."""

def demangle(name: str) -> str:
    """A C++ name as the source has it. Any other name is returned as it is."""

def sample(
    seed: int = 0,
    *,
    target: _Texts = None,
    code_object_version: _Numbers = None,
    kernels: int | tuple[int, int] | None = None,
    linked: bool | None = None,
    wrap: _Texts = None,
    without: _Texts = None,
) -> _sample.Sample:
    """A valid code object, made from a seed with no compiler: what `hsaco sample` writes for that seed.

    `target` takes globs or target ids. `kernels` is a count, or the least and the most. `linked` is True for linked
    objects and False for relocatable ones. `wrap` is "bare", "bundle", "compressed" or "library". `without` names traits
    to leave out, such as "debug-info". Whatever is left open varies. The result has the `traits` and the `kernels` of
    its row in the manifest.
    """

def mutate(
    source: _Source, seed: int = 0, *, kind: _Texts = None, preserve: bool = False, without: _Texts = None
) -> _rows.Mutant:
    """A copy of a file, damaged in one place: what `hsaco mutate` writes for that seed.

    The sizes and hashes around the place are made right, so that the damage reaches the inner parser. `kind` limits the
    kinds of damage, such as "lengths". A mutant can be mutated again.

    With `preserve` it does no damage, and gives other bytes with the same meaning. `without` names traits to leave out.
    """

def truncations(source: _Source) -> Truncations:
    """Yields a file cut at every boundary of its headers, tables and sections, as `hsaco mutate --each-boundary` does."""

def fuzz(
    command: Sequence[_Path],
    output: _Path,
    source: _Source | None = None,
    *,
    seed: int = 0,
    count: int | None = None,
    time: float | None = None,
    timeout: float = 10.0,
    memory: int = 2147483648,
    match: _Texts = None,
    compare: bool = False,
    kind: _Texts = None,
    code_object_version: _Numbers = None,
    kernels: int | tuple[int, int] | None = None,
    linked: bool | None = None,
    wrap: _Texts = None,
    without: _Texts = None,
    jobs: int | None = None,
    **selection: Unpack[_Selection],
) -> _rows.Faults:
    """Runs a command on samples, on `source` and on their mutants, and writes a small file for each finding into the
    folder `output`, as `hsaco fuzz` does.

    `command` is a list of words, in which "{}" is the file. Without it, the file goes to standard input. `count` files are
    made, or as many as fit into `time` seconds. A run may take `timeout` seconds and `memory` bytes, and must not print
    `match`. With `compare`, it prints a JSON line for each kernel, which is held against the truth. The other keywords are
    those of `sample` and `mutate`. Ctrl-C leaves what was found in the folder.
    """

def reduce(
    source: _Source,
    still_fails: Callable[[bytes], object] | Sequence[_Path],
    *,
    match: str | None = None,
    timeout: float | None = None,
    memory: int | None = None,
) -> _rows.Reduced:
    """Shrinks a file while `still_fails(bytes)` is true, which it must be for the file itself.

    Containers go first, then objects, kernels, code, sections, notes, arguments and keys, and then runs of bytes. The
    result shows the crash, and is not meant to run on a GPU. An exception from `still_fails` ends the work.

    In place of a function, a list of words with "{}" for the file is a command, which must go on failing as it does on
    the whole. `match`, `timeout` (else 60 seconds) and `memory` are only for that, as in `hsaco reduce`.
    """

@final
class File:
    """A file, a folder or several files that hold GPU code. `hsaco.open` makes one, and so does every edit.

    It never changes, so threads can share it. Most methods take a selection: `kernel=` and `target=` are globs, and
    `object=` is a number of `objects()`. Each may also be a list, of which any item is enough.
    """
    @property
    def name(self) -> str:
        """The paths as they were given, or "-" for bytes."""
    def __bytes__(self) -> bytes: ...
    def objects(self, **selection: Unpack[_Selection]) -> list[_rows.Object]:
        """The code objects: the rows of `hsaco ls`."""
    def targets(self, **selection: Unpack[_Selection]) -> list[_rows.Target]:
        """Each target with its objects, kernels and bytes: the rows of `hsaco ls --summary`."""
    def kernels(
        self,
        *,
        where: _Texts = None,
        sort: _Texts = None,
        reverse: bool = False,
        top: int | None = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        code: bool = False,
        profile: _Path | None = None,
        **selection: Unpack[_Selection],
    ) -> list[Kernel]:
        """The kernels, with all that `hsaco kernels` and `hsaco show` say of them.

        `where` is a condition such as "occupancy<4 && wavefront_size==64". `sort` names fields: numbers go from the
        largest and text from A, unless `reverse` is set. `top` keeps only so many. Occupancy takes in what a launch adds:
        `dynamic_lds` in bytes, and `workgroup_size` in work-items. `code` reads the instructions too, with LLVM, for
        fields such as `used_vgprs`. `profile` is the path of a CSV file of rocprofv3 or rocprof, or of PyTorch's trace:
        it keeps the kernels that ran, hottest first and as they were launched.
        """
    def size(
        self,
        by: Literal["section", "target", "kernel", "template", "file"] = "section",
        *,
        top: int | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Size]:
        """Where the bytes of GPU code go: the rows of `hsaco size`, the largest first.

        `by` is "section", "target", "kernel", "template" or "file". Rows beyond the `top` ones count among the rest.
        """
    def disasm(
        self, *, source: bool = False, live: bool = False, function: _Texts = None, **selection: Unpack[_Selection]
    ) -> list[_rows.Instruction]:
        """The instructions of the kernels, and of the functions that they call: the rows of `hsaco disasm`.

        `source` adds the file and line of each, and `live` the live registers. `function` names device functions to
        list in place of the kernels. It needs LLVM, and raises UnsupportedError without.
        """
    def regions(
        self,
        by: Literal["loop", "line", "opcode", "function"] = "loop",
        *,
        function: _Texts = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Region]:
        """Instructions, spills and live registers for each loop: the rows of `hsaco disasm --summary`.

        `by` is "loop", "line", "opcode" or "function". `function` is as for `disasm`. It needs LLVM.
        """
    def diff_disasm(
        self, new: _Source, *, new_kernel: _Texts = None, new_target: _Texts = None, **selection: Unpack[_Selection]
    ) -> list[_rows.CodeDifference]:
        """Compares the instructions of each kernel with those in a newer build: the rows of `hsaco diff --disasm`.

        `new_kernel` and `new_target` select in the newer build, in place of `kernel` and `target`. If each build has
        one kernel selected, the two are compared whatever their names and targets. It needs LLVM.
        """
    def assembly(self, **selection: Unpack[_Selection]) -> str:
        """The only selected object as a file that clang assembles again, as `hsaco disasm --format asm` prints it."""
    def descriptor_assembly(self, **selection: Unpack[_Selection]) -> str:
        """The assembler's block for the descriptor of each kernel, as `hsaco show --format asm` prints them."""
    def metadata(self, **selection: Unpack[_Selection]) -> list[dict[Any, Any]]:
        """The metadata of each object that has some, as plain dicts and lists under its own keys. `apply` takes it back."""
    def dump_metadata(
        self, format: Literal["yaml", "json", "msgpack"] = "yaml", **selection: Unpack[_Selection]
    ) -> bytes:
        """What `hsaco metadata` prints, as "yaml", "json" or "msgpack". `apply` takes it back."""
    def notes(self, **selection: Unpack[_Selection]) -> list[_rows.Note]:
        """The raw note records: the rows of `hsaco notes`."""
    def dump_note(self, note: int | str, **selection: Unpack[_Selection]) -> bytes:
        """The data of one record of the only selected object. `note` is its number, "OWNER" or "OWNER:TYPE"."""
    def dump_object(self, **selection: Unpack[_Selection]) -> bytes:
        """The only selected object, decompressed."""
    def extract(self, output: _Path, **selection: Unpack[_Selection]) -> list[_rows.Extracted]:
        """Copies each object into a file of its own in a folder, which is made if need be, and says where each went."""
    def bindings(self, lang: Literal["c", "rust", "python"], **selection: Unpack[_Selection]) -> str:
        """Source code with a struct for the argument block of each kernel. `lang` is "c", "rust" or "python"."""
    def report(
        self,
        *,
        title: str | None = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        code: bool = False,
        profile: _Path | None = None,
        **selection: Unpack[_Selection],
    ) -> str:
        """One HTML page with charts and a searchable table of kernels. Its heading is `title`, or else the paths."""
    def symbols(self, **selection: Unpack[_Selection]) -> list[_rows.Symbol]:
        """What the objects define and need: the rows of `hsaco symbols`."""
    def locate(
        self,
        address: int | str | Iterable[int | str],
        *,
        base: int | str | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Location]:
        """Which kernel and which line of source lie at each address: the rows of `hsaco locate`.

        An address is a number, "NAME+OFFSET", or a line from rocgdb or the ROCr Debug Agent. `base` is where the object
        was loaded. A range "START-END" also picks the object, by its size in memory.
        """
    def check(
        self,
        *,
        gpu: _Texts = None,
        rocm: str | None = None,
        deny: _Texts = None,
        allow: _Texts = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        code: bool = False,
        profile: _Path | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Finding]:
        """What would keep the code from loading or running: the rows of `hsaco check`.

        The command fails if the `severity` of one is "error". Every bundle must load on each `gpu`, and the release
        `rocm`, such as "6.2", must be able to read it. A kernel that meets a condition of `deny` is an error. `allow`
        names rules to leave out. `code` checks the instructions too, with LLVM. It raises UnsupportedError if there was
        nothing that it could judge, or if it finds no error and something is "not-judged".
        """
    def verdicts(
        self,
        *,
        gpu: _Texts = None,
        rocm: str | None = None,
        deny: _Texts = None,
        allow: _Texts = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        code: bool = False,
        profile: _Path | None = None,
        **selection: Unpack[_Selection],
    ) -> list[_rows.Verdict]:
        """One verdict for each file: the rows of `hsaco check --summary`. It takes what `check` does."""
    def file_counts(self) -> dict[str, int]:
        """How many files are "with_code", "without_code" or "not_searched": the last line of `hsaco check`.

        A wheel counts as its members do. `check` has a finding "not-searched" for each of the last kind.
        """
    def diff(
        self,
        new: _Source,
        *,
        fail_on_increase: _Texts = None,
        fail_on_decrease: _Texts = None,
        fail_on_added: bool = False,
        fail_on_removed: bool = False,
        code: bool = False,
        allow: _Texts = None,
        dynamic_lds: int | None = None,
        workgroup_size: int | None = None,
        **selection: Unpack[_Selection],
    ) -> Comparison:
        """Compares the kernels with those of a newer build. Either may be a saved `hsaco kernels --format json`.

        Every difference fails, unless `fail_on_increase` or `fail_on_decrease` names the fields that count, or
        `fail_on_added` or `fail_on_removed` is set. With `code`, the bytes of the kernels, functions and variables are
        compared too. With `allow="not-judged"`, what a gate cannot judge passes.
        """
    def fix(
        self,
        *,
        rocm: str | None = None,
        gpu: _Texts = None,
        code: bool = False,
        rule: _Texts = None,
        **selection: Unpack[_Selection],
    ) -> File:
        """A new file with each finding of `check` repaired that has one right repair. `check` on it gives the rest.

        With `rocm`, such as "7.2", it also converts what that release would refuse, and with `gpu` only the code for those
        devices. `code` takes register counts and the wave size from the instructions, with LLVM. `rule` names the only rules
        to repair.
        """

    def set(
        self,
        values: Mapping[str, Any] | None = None,
        *,
        unset: _Texts = None,
        create: bool = False,
        code: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File:
        """A new file with metadata keys and descriptor fields changed, in every copy.

        `values` maps keys such as ".vgpr_count", ".args[2].name" or "rsrc1.enable_ieee_mode" to their values. `unset`
        names keys or items to remove afterwards. `create` allows a key that is not known. An edit that would contradict
        the code raises RefusedError, unless `force` is set. With `code`, which needs LLVM, a register count may fall to
        what the instructions use.
        """
    def apply(
        self,
        document: dict[Any, Any] | list[dict[Any, Any]] | _Source,
        *,
        create: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File:
        """A new file with edited metadata taken back. Only what differs is changed, and the descriptors follow.

        `document` is what `metadata` or `dump_metadata` gave, one dict of the former, lines of YAML or JSON, or a path.
        Several documents go to as many objects, in order.
        """
    def rename(self, old: str, new: str, *, force: bool = False, **selection: Unpack[_Selection]) -> File:
        """A new file in which a kernel, given by its mangled or demangled name, has another name.

        In a host binary this is refused, since the host code registers the kernel under its old name.
        """
    def retarget(
        self, to: str, *, add: bool = False, code: bool = False, force: bool = False, **selection: Unpack[_Selection]
    ) -> File:
        """A new file in which code has the target ID of another GPU that runs it. With `add`, the old entry stays too.

        With `add` and no selection, it chooses the source target in each bundle, and passes over what already serves the target.
        In a folder, a file that is named after its GPU gets a copy under the new name.
        With `code`, which needs LLVM, not even `force` moves code to a processor that lacks one of its instructions.
        """
    def edit_notes(
        self,
        *,
        remove: int | str | Iterable[int | str] | None = None,
        add: _NewNote | Iterable[_NewNote] | None = None,
        merge: bool = False,
        force: bool = False,
        **selection: Unpack[_Selection],
    ) -> File:
        """A new file with raw note records removed, added or merged, in this order.

        `remove` takes a note's number, "OWNER" or "OWNER:TYPE". `add` takes (owner, type, data). `merge` folds several
        metadata notes into one.
        """
    def replace(self, replacement: _Source, *, force: bool = False, **selection: Unpack[_Selection]) -> File:
        """A new file with a code object in the place of the only selected one, or else of the only one for its target."""
    def prune(
        self,
        keep: _Texts = None,
        *,
        compress: bool = False,
        rocm: str | None = None,
        strip_debug: bool = False,
        delete: bool = False,
        force: bool = False,
    ) -> File:
        """A new file without the code that none of the GPUs in `keep` can load.

        `strip_debug` drops the debug sections of the rest. `compress` gives all bundles one compressed form, and `rocm`,
        such as "6.3", one that this release reads. `delete` drops whole files that are only for other GPUs.
        """
    def bundle(self, *, compress: bool = False, **selection: Unpack[_Selection]) -> File:
        """A new file with the selected objects in one bundle, as clang makes it for HIP. `open` takes a list of objects."""
    @property
    def changes(self) -> list[_rows.Change]:
        """What all edits so far have changed, as read back from their results."""
    def save(self, output: _Path, *, copy_rest: bool = False) -> None:
        """Writes the file, or for a folder those of its files in which an edit selected something. With `copy_rest`, the
        folder's other files and links go along, so that `output` can stand in for it.

        The result is read back before it replaces anything, and a failure leaves the old file whole. Saving over the
        original raises ConflictError if something else has changed that in the meantime.
        """
    def save_in_place(self) -> None:
        """Saves each changed file over its original."""
    def plan(self, output: _Path | None = None, *, copy_rest: bool = False) -> list[_rows.Step]:
        """Each path that `save` would write, link or delete, or without an `output` `save_in_place`. Nothing is written.

        It refuses what saving would refuse.
        """

@final
class Kernel:
    """A kernel. Its attributes are the JSON fields of `hsaco kernels` and `hsaco show`, decoded when they are asked for.

    A value that the file does not give is None. A kernel stays valid after its File is dropped. It is also a mapping of
    its row, so `pandas.DataFrame(file.kernels())` has columns, and `kernel[".language"]` takes any field or key.
    """
    def to_dict(self, columns: _Texts = None, *, details: bool = False) -> dict[str, Any]:
        """The row of `hsaco kernels --format json`, or these `columns`. With `details`, what `hsaco show` adds too."""
    def disasm(self, *, source: bool = False, live: bool = False) -> list[_rows.Instruction]:
        """Its instructions, and those of the functions that it calls: the rows of `hsaco disasm`.

        `source` adds the file and line of each, and `live` the live registers. It needs LLVM.
        """
    def bound(self, field: str) -> Literal["at_least", "at_most"] | None:
        """Whether the number in this field is only a bound, as with a dynamic stack: "at_least", "at_most" or None."""
    def __getitem__(self, key: str, /) -> Any: ...
    def __contains__(self, key: Any, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __len__(self) -> int: ...
    def keys(self) -> KeysView[str]:
        """The names of the fields of its row."""
    def values(self) -> ValuesView[Any]:
        """The values of its row."""
    def items(self) -> ItemsView[str, Any]:
        """The names and values of its row."""
    def get(self, key: str, default: Any = None, /) -> Any:
        """The value of a field or a key, or `default` if there is no such thing."""
    @property
    def file(self) -> str:
        """The file, as it was named"""
    @property
    def object(self) -> int:
        """The object's number in it"""
    @property
    def target(self) -> str | None:
        """The target ID"""
    @property
    def name(self) -> str:
        """The name in the file"""
    @property
    def vgpr_count(self) -> int | None:
        """Vector registers, with AGPRs"""
    @property
    def agpr_count(self) -> int | None:
        """Accumulation registers"""
    @property
    def sgpr_count(self) -> int | None:
        """Scalar registers"""
    @property
    def vgpr_spill_count(self) -> int | None:
        """Spills of vector registers"""
    @property
    def sgpr_spill_count(self) -> int | None:
        """Spills of scalar registers"""
    @property
    def group_segment_fixed_size(self) -> int | None:
        """LDS bytes per workgroup"""
    @property
    def private_segment_fixed_size(self) -> int | None:
        """Scratch bytes per work-item"""
    @property
    def kernarg_segment_size(self) -> int | None:
        """Bytes of arguments"""
    @property
    def max_flat_workgroup_size(self) -> int | None:
        """The largest workgroup"""
    @property
    def reqd_workgroup_size(self) -> list[int] | None:
        """The required one, as [x,y,z]"""
    @property
    def wavefront_size(self) -> int | None:
        """Work-items in a wave"""
    @property
    def uses_dynamic_stack(self) -> bool | None:
        """Whether the stack can grow"""
    @property
    def code_size(self) -> int | None:
        """Bytes of machine code"""
    @property
    def occupancy(self) -> int | None:
        """Waves per SIMD"""
    @property
    def occupancy_limit(self) -> str | None:
        """What limits the waves"""
    @property
    def occupancy_step(self) -> dict[str, int] | None:
        """What to cut for more waves"""
    @property
    def address(self) -> int | None:
        """Of the first instruction"""
    @property
    def allocated_vgprs(self) -> int | None:
        """The VGPRs that limit the waves"""
    @property
    def dynamic_lds(self) -> int | None:
        """LDS bytes that the launch adds"""
    @property
    def dynamic_lds_source(self) -> str | None:
        """From option, profile or triton"""
    @property
    def uses_dynamic_lds(self) -> bool | None:
        """Whether it needs LDS at launch"""
    @property
    def code_hash(self) -> str | None:
        """SHA-256 of the machine code"""
    @property
    def function_hash(self) -> str | None:
        """SHA-256 of its object's functions"""
    @property
    def variable_hash(self) -> str | None:
        """SHA-256 of its object's variables"""
    @property
    def demangled(self) -> str:
        """The demangled name"""
    @property
    def member(self) -> str | None:
        """The member of an archive"""
    @property
    def uses_hostcall(self) -> bool | None:
        """Whether it has a hostcall buffer"""
    @property
    def hidden_args(self) -> list[str] | None:
        """The kinds of its hidden arguments"""
    @property
    def calls(self) -> int | None:
        """How often it ran, by the profile"""
    @property
    def time_ns(self) -> int | None:
        """Nanoseconds of all those calls"""
    @property
    def time_share(self) -> float | None:
        """Of all kernels' time, from 0 to 1"""
    @property
    def workgroup_size(self) -> int | None:
        """Work-items in the profile's launch"""
    @property
    def used_vgprs(self) -> int | None:
        """The highest VGPR named, plus 1"""
    @property
    def used_agprs(self) -> int | None:
        """The highest AGPR named, plus 1"""
    @property
    def used_sgprs(self) -> int | None:
        """The highest SGPR named, plus 1"""
    @property
    def instruction_count(self) -> int | None:
        """Instructions, with those of calls"""
    @property
    def matrix_count(self) -> int | None:
        """Matrix instructions"""
    @property
    def scratch_count(self) -> int | None:
        """Instructions that use scratch"""
    @property
    def lds_count(self) -> int | None:
        """Instructions that use LDS"""
    @property
    def undecoded_count(self) -> int | None:
        """Words that LLVM cannot decode"""
    @property
    def is_lower_bound(self) -> bool | None:
        """Whether the code may use more"""
    @property
    def peak_live_vgprs(self) -> int | None:
        """The most VGPRs live at once"""
    @property
    def peak_live_agprs(self) -> int | None:
        """The most AGPRs live at once"""
    @property
    def loop_scratch_count(self) -> int | None:
        """Scratch instructions within loops"""
    @property
    def is_loop_lower_bound(self) -> bool | None:
        """Whether loops may have more of them"""
    @property
    def vgpr_limit(self) -> int | None:
        """The VGPRs that launch bounds allow"""
    @property
    def args(self) -> list[dict[str, Any]] | None:
        """A list of the arguments, each with its [keys](keys.md#argument) without the dot"""
    @property
    def descriptor(self) -> dict[str, dict[str, int]] | None:
        """The [fields](descriptor.md) by group: `{"kd": {…}, "rsrc1": {…}, …}`"""
    @property
    def entry_registers(self) -> list[dict[str, Any]] | None:
        """A list such as `[{"name": "kernarg_segment_ptr", "register": "s[4:5]"}]`. Where values share a register, `bits` gives the first and the last"""
    @property
    def printf(self) -> list[dict[str, Any]]:
        """A list of the module's calls, each with `id`, `operand_sizes` and `format`"""
    @property
    def metadata(self) -> dict[str, Any] | None:
        """Every other key of the kernel, without the dot"""

@final
class Comparison:
    """How two builds differ: the result of `File.diff`."""
    def differences(self) -> list[_rows.Difference]:
        """The rows of `hsaco diff`: one for each value that differs, and one for each kernel that only one build has."""
    def summary(self) -> list[_rows.FieldTotals]:
        """Totals for each field: the rows of `hsaco diff --summary`."""
    def regressions(self, count: int = 10) -> list[_rows.Difference]:
        """The worst of the differences in which a metric got worse. What fails a gate comes first."""
    def passes(self) -> bool:
        """Whether nothing fails. It raises UnsupportedError if that rests on a guess, or something was not judged."""
    def totals(self) -> _rows.Totals:
        """How many kernels were compared, and with what result."""
    def __bool__(self) -> NoReturn: ...

@final
class Truncations:
    """The iterator that `truncations` returns."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> _rows.Mutant: ...

def _link(
    target: str,
    kernels: list[emit.Kernel],
    functions: list[emit.Function],
    variables: list[emit.Variable],
    printf: list[emit.Printf],
    version: int | None,
) -> File: ...
def _layout(described: emit.Kernel, version: int) -> tuple[list[int], dict[str, int], int, int]: ...
def _entry_registers(described: emit.Kernel, target: str) -> list[tuple[str, str]]: ...
def _mutate_for_engine(
    data: bytes | bytearray, max_size: int, seed: int, builtin: Callable[[bytes, int], bytes] | None
) -> bytes: ...
