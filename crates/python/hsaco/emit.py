"""Make a code object from machine code, for authors of compilers and JITs.

    kernel = emit.Kernel("add", code=machine_code, vgprs=2, sgprs=10, entry_values=["kernarg_segment_ptr"],
                         arguments=[emit.buffer("out"), emit.value("a", 4), emit.value("b", 4)])
    emit.module("gfx90a", [kernel]).save("add.hsaco")

The classes only hold what they are given. `module` checks it all, and raises InvalidError for what would not load.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Union

from . import _native

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from typing_extensions import Buffer

    _Access = Literal["read_only", "write_only", "read_write"]
    _AddressSpace = Literal["global", "constant", "generic"]

__all__ = [
    "Argument",
    "EntryValue",
    "Function",
    "Kernel",
    "Layout",
    "Printf",
    "Reference",
    "Variable",
    "buffer",
    "constant",
    "module",
    "value",
    "variable",
    "zeroed",
]

EntryValue = Union[  # noqa: PYI030 (stubtest takes an alias of several literals only as a Union)
    Literal["private_segment_buffer", "dispatch_ptr", "queue_ptr", "kernarg_segment_ptr", "dispatch_id"],
    Literal["flat_scratch_init", "private_segment_size"],
    Literal["workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "workgroup_info", "private_segment_wavefront_offset"],
    Literal["workitem_id_x", "workitem_id_y", "workitem_id_z"],
]
"""What a kernel can ask to find in a register at entry, in the order of the registers."""


@dataclass
class Argument:
    """An argument of a kernel. `buffer` and `value` make the usual ones. Only the first four fields affect a launch."""

    kind: Literal["by_value", "global_buffer", "dynamic_shared_pointer", "image", "sampler", "pipe", "queue"]
    size: int = 0
    """The bytes of a value."""
    alignment: int = 1
    """That of a value, or of the LDS behind a dynamic_shared_pointer."""
    address_space: _AddressSpace = "global"
    """Where a buffer lies."""
    name: str | None = None
    type_name: str | None = None
    access: _Access | None = None
    actual_access: _Access | None = None
    is_const: bool = False
    is_restrict: bool = False
    is_volatile: bool = False


def buffer(name: str, address_space: _AddressSpace = "global") -> Argument:
    """An argument that is a 64-bit pointer."""
    return Argument("global_buffer", name=name, address_space=address_space)


def value(name: str, size: int, alignment: int | None = None) -> Argument:
    """An argument that is copied. By default it is aligned to the largest of 8, 4, 2 and 1 that divides its size."""
    if alignment is None:
        alignment = next(it for it in (8, 4, 2, 1) if size % it == 0)
    return Argument("by_value", size, alignment, name=name)


@dataclass
class Reference:
    """A field of code or data that gets an address: a relocation, such as `table@rel32@lo+4` in assembly."""

    offset: int
    """Where the field starts. It must hold zeros, so that a wrong offset is noticed."""
    kind: Literal["rel32_lo", "rel32_hi", "rel64", "rel16", "abs64"]
    """As in R_AMDGPU_REL32_LO. Only a variable can hold an abs64, which is a pointer."""
    symbol: str
    """The name of a variable, a function or a kernel, or NAME.kd for a kernel's descriptor."""
    addend: int = 0
    """Added to the address. After s_getpc_b64 it includes the distance from that instruction's end to the field."""


@dataclass
class Function:
    """Code that kernels and other functions call. A kernel gets the registers and the stack of all that it reaches."""

    name: str
    code: Buffer
    vgprs: int
    """The highest VGPR in use, plus one. So are `sgprs` and `agprs`."""
    sgprs: int
    agprs: int = 0
    uses_vcc: bool = False
    uses_flat_scratch: bool = False
    private_segment_size: int = 0
    """Bytes of scratch per work-item for its own frame."""
    references: Sequence[Reference] = ()


@dataclass
class Variable:
    """Device memory that the host finds with hipModuleGetGlobal. `variable`, `constant` and `zeroed` make one."""

    name: str
    contents: Buffer | int
    """Its bytes, or a number of zeros that take no room in the file."""
    is_constant: bool = False
    alignment: int = 16
    references: Sequence[Reference] = ()


def variable(name: str, data: Buffer, *, alignment: int = 16, references: Sequence[Reference] = ()) -> Variable:
    """A variable that starts with these bytes."""
    return Variable(name, memoryview(data).tobytes(), False, alignment, references)


def constant(name: str, data: Buffer, *, alignment: int = 16, references: Sequence[Reference] = ()) -> Variable:
    """A variable that the code only reads."""
    return Variable(name, memoryview(data).tobytes(), True, alignment, references)


def zeroed(name: str, size: int, *, alignment: int = 16) -> Variable:
    """A variable that starts with so many zeros."""
    return Variable(name, size, False, alignment)


@dataclass
class Printf:
    """One call of printf. A kernel that makes one needs "hidden_printf_buffer"."""

    id: int
    operand_sizes: Sequence[int]
    format: str


@dataclass
class Layout:
    """Where a kernel's arguments lie, in bytes from the start of the kernarg segment."""

    offsets: list[int]
    hidden_offsets: dict[str, int]
    """Those that the runtime fills."""
    size: int
    alignment: int


@dataclass
class Kernel:
    """A kernel with its machine code. A mode left at None gets the assembler's default for the processor."""

    name: str
    code: Buffer
    """It starts with the entry values and the preloaded arguments in their registers."""
    vgprs: int
    """The highest VGPR in use, plus one. So are `sgprs` and `agprs`."""
    sgprs: int
    agprs: int = 0
    entry_values: Sequence[EntryValue] = ()
    arguments: Sequence[Argument] = ()
    hidden: Sequence[str] = ()
    """The hidden arguments that the code reads, such as "hidden_group_size_x"."""
    references: Sequence[Reference] = ()
    uses_vcc: bool = False
    uses_flat_scratch: bool = False
    group_segment_size: int = 0
    """Bytes of LDS per workgroup."""
    private_segment_size: int = 0
    """Bytes of scratch per work-item, without the frames of the functions that it calls."""
    uses_dynamic_stack: bool = False
    kernarg_size: int = 0
    """0 has it computed. So does a `kernarg_alignment` of 0."""
    kernarg_alignment: int = 0
    kernarg_preload: range = range(0)
    """The dwords of the arguments to preload into user SGPRs."""
    user_sgpr_count: int | None = None
    wavefront_size: int | None = None
    """32 or 64. The default is 32 where the processor has it."""
    float_mode: int | None = None
    """The default, 0xc0, flushes f32 denormals. Compilers mostly choose 0xf0, which keeps them."""
    ieee_mode: bool | None = None
    dx10_clamp: bool | None = None
    fp16_overflow: bool = False
    exceptions: int = 0
    wgp_mode: bool | None = None
    memory_ordered: bool | None = None
    forward_progress: bool | None = None
    tg_split: bool = False
    prefetch_size: int = 0
    vgpr_spills: int = 0
    sgpr_spills: int = 0
    max_flat_workgroup_size: int | None = None
    """The default is the required size, or else as many work-items as have room for their VGPRs, up to 1024."""
    reqd_workgroup_size: tuple[int, int, int] | None = None
    workgroup_size_hint: tuple[int, int, int] | None = None
    max_num_workgroups: tuple[int | None, int | None, int | None] = (None, None, None)
    uniform_work_group_size: bool = False
    cluster_dims: tuple[int, int, int] | None = None
    language: str | None = None
    language_version: tuple[int, int] | None = None
    vec_type_hint: str | None = None
    device_enqueue_symbol: str | None = None
    kind: Literal["normal", "init", "fini"] = "normal"
    """The runtime launches an init kernel after it loads the module, and a fini kernel before it unloads it."""

    def layout(self, code_object_version: int = 5) -> Layout:
        """Where the code finds its arguments. It looks at no code, so it can come first."""
        return Layout(*_native._layout(self, code_object_version))

    def entry_registers(self, target: str) -> dict[str, str]:
        """Where the entry values and the preloaded arguments arrive, such as {"kernarg_segment_ptr": "s[0:1]"}."""
        return dict(_native._entry_registers(self, target))


def module(
    target: str,
    kernels: Iterable[Kernel],
    *,
    functions: Iterable[Function] = (),
    variables: Iterable[Variable] = (),
    printf: Iterable[Printf] = (),
    code_object_version: int | None = None,
) -> _native.File:
    """A code object that HIP loads: `save` it, or give `bytes(file)` to hipModuleLoadData.

    The version is 4 to 6. The default is 5, and 6 for a generic target.
    """
    return _native._link(target, list(kernels), list(functions), list(variables), list(printf), code_object_version)
