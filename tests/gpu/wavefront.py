"""One wave: its registers, and the instructions that the .hip files compile to. EXEC masks only stores."""

import re
from collections.abc import Callable

import memory
from decoder import Instruction
from memory import Fault

WORD = 0xFFFF_FFFF
# What a register holds before it is written, so that code which expects a value there goes wrong.
POISON = 0xBAAD_F00D
SGPR_COUNT = 126
NAMED = {"vcc": "s[106:107]", "vcc_lo": "s106", "exec": "s[126:127]", "exec_lo": "s126"}

# The waves of a workgroup run in step, and memory answers at once, so there is nothing to wait for.
WITHOUT_EFFECT = {"s_barrier", "s_waitcnt", "s_waitcnt_vscnt", "s_clause", "s_nop", "buffer_gl0_inv"}

SCALAR_LOAD_SIZES = {"s_load_dword": 4, "s_load_dwordx2": 8, "s_load_dwordx4": 16}

# The first operand takes the result.
ARITHMETIC: dict[str, Callable[..., int]] = {
    "s_and_b32": lambda a, b: a & b,
    "s_lshl_b32": lambda a, shift: a << shift,
    "s_lshr_b32": lambda a, shift: a >> shift,
    "s_mov_b32": lambda a: a,
    "s_mul_i32": lambda a, b: a * b,
    "v_mov_b32": lambda a: a,
    "v_add_u32": lambda a, b: a + b,
    "v_add3_u32": lambda a, b, c: a + b + c,
    "v_sub_u32": lambda a, b: a - b,
    "v_mul_lo_u32": lambda a, b: a * b,
    "v_and_b32": lambda a, b: a & b,
    "v_lshl_or_b32": lambda a, shift, b: a << shift | b,
    "v_xor_b32": lambda a, b: a ^ b,
    "v_bfe_u32": lambda a, lowest, count: a >> lowest & (1 << count) - 1,
    "v_lshrrev_b32": lambda shift, a: a >> shift,
    "v_lshlrev_b32": lambda shift, a: a << shift,
    "v_lshlrev_b64": lambda shift, a: a << shift,
    "v_lshl_add_u64": lambda a, shift, b: (a << shift) + b,
}


def relative_address(instruction: Instruction, words: str) -> int:
    return instruction.next_address + 4 * ((int(words, 0) & 0xFFFF ^ 0x8000) - 0x8000)


class Wave:
    def __init__(self, lanes: int, vgpr_count: int, sgprs: list[int], vgprs: list[list[int]], lds: bytearray) -> None:
        """`sgprs` and `vgprs` are the first registers of each kind, as the hardware fills them."""
        self.lanes = range(lanes)
        self.lds = lds
        self.scalar_carry = 0
        self.jump: int | None = None  # Where a call or a return leads.
        # A register is a list of its lanes, and a scalar one has the same value in each.
        self.sgprs = [[value] * lanes for value in sgprs + [POISON] * (SGPR_COUNT - len(sgprs)) + [WORD, WORD]]
        self.vgprs = vgprs + [[POISON] * lanes for _ in range(vgpr_count - len(vgprs))]

    def _registers(self, operand: str) -> list[list[int]]:
        """The registers that an operand such as `v3` or `s[4:5]` names, lowest first. A constant names none."""
        found = re.fullmatch(r"([sv])\[?(\d+)(?::(\d+)\])?", NAMED.get(operand, operand))
        if not found:
            return []
        file = self.sgprs if found[1] == "s" else self.vgprs
        first, last = int(found[2]), int(found[3] or found[2])
        if last >= len(file):
            raise Fault(f"{operand} is beyond the {len(file)} allocated registers")
        return file[first : last + 1]

    def read(self, operand: str) -> list[int]:
        if registers := self._registers(operand):
            return [sum(words[lane] << 32 * i for i, words in enumerate(registers)) for lane in self.lanes]
        return [0 if operand in ("off", "null") else int(operand, 0) & WORD for _ in self.lanes]

    def write(self, operand: str, values: list[int]) -> None:
        for i, words in enumerate(self._registers(operand)):
            words[:] = [value >> 32 * i & WORD for value in values]

    def write_scalar(self, operand: str, value: int) -> None:
        self.write(operand, [value for _ in self.lanes])

    def _each_lane(self, function: Callable[..., int], *operands: str) -> list[int]:
        return list(map(function, *map(self.read, operands)))

    def _addresses(self, offset: int, *operands: str) -> list[int]:
        return self._each_lane(lambda *parts: sum(parts) + offset, *operands)

    def _write_with_carry(self, result: str, carry: str, values: list[int]) -> None:
        width = 32 * len(self._registers(result))
        self.write(result, values)
        self.write_scalar(carry, sum((value >> width & 1) << lane for lane, value in enumerate(values)))

    def execute(self, instruction: Instruction) -> None:
        offset = instruction.offset
        match [instruction.name, *instruction.operands]:
            case [name, *_] if name in WITHOUT_EFFECT:
                pass
            case [name, result, *sources] if name in ARITHMETIC:
                self.write(result, self._each_lane(ARITHMETIC[name], *sources))
            case ["s_getpc_b64", result]:
                self.write_scalar(result, instruction.next_address)
            case ["s_setpc_b64", target]:
                self.jump = self.read(target)[0]
            case ["s_swappc_b64", result, target]:
                self.jump = self.read(target)[0]
                self.write_scalar(result, instruction.next_address)
            case ["s_branch", words]:
                self.jump = relative_address(instruction, words)
            case ["s_call_b64", result, words]:
                self.jump = relative_address(instruction, words)
                self.write_scalar(result, instruction.next_address)
            case ["s_add_u32" | "s_addc_u32" as name, result, a, b]:
                total = self.read(a)[0] + self.read(b)[0] + (self.scalar_carry if name == "s_addc_u32" else 0)
                self.write_scalar(result, total)
                self.scalar_carry = total >> 32
            case ["v_add_co_u32", result, carry, a, b]:
                self._write_with_carry(result, carry, self._each_lane(lambda a, b: a + b, a, b))
            case ["v_addc_co_u32" | "v_add_co_ci_u32", result, carry, a, b, carry_in]:
                mask, sums = self.read(carry_in)[0], self._each_lane(lambda a, b: a + b, a, b)
                self._write_with_carry(result, carry, [sums[lane] + (mask >> lane & 1) for lane in self.lanes])
            case ["v_mad_u64_u32", result, carry, a, b, c]:
                self._write_with_carry(result, carry, self._each_lane(lambda a, b, c: a * b + c, a, b, c))
            case [name, result, base, distance] if name in SCALAR_LOAD_SIZES:
                address = self._addresses(offset, base, distance)[0]
                self.write_scalar(result, memory.load(address, SCALAR_LOAD_SIZES[name]))
            case ["global_load_dword", result, address_of_lane, base]:
                self.write(result, [memory.load(at, 4) for at in self._addresses(offset, address_of_lane, base)])
            case ["global_store_dword", address_of_lane, data, base]:
                places, values = self._addresses(offset, address_of_lane, base), self.read(data)
                mask = self.read("exec")[0]
                for lane in self.lanes:
                    if mask >> lane & 1:
                        memory.store(places[lane], 4, values[lane])
            # As the ISA manuals have it, beyond the allocated LDS a read gives 0 and a write is dropped.
            case ["ds_read_b32", result, address_of_lane]:
                places = [at & WORD for at in self._addresses(offset, address_of_lane)]
                self.write(result, [int.from_bytes(self.lds[at : at + 4], "little") for at in places])
            case ["ds_write_b32", address_of_lane, data]:
                for at, value in zip(self._addresses(offset, address_of_lane), self.read(data), strict=True):
                    if at + 4 <= len(self.lds):
                        self.lds[at : at + 4] = value.to_bytes(4, "little")
            case _:
                raise NotImplementedError(instruction)
