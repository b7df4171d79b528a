"""Turns a kernel's code into instructions, by asking LLVM. The code may jump and call, but not on a condition."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache

import memory

MAX_KERNEL_SIZE = 512
JUMPS = ("s_branch", "s_swappc_b64", "s_setpc_b64", "s_call_b64")


@dataclass(frozen=True)
class Instruction:
    name: str
    operands: list[str]
    offset: int  # The modifier `offset:N`.
    next_address: int


def _parse(text: str, next_address: int) -> Instruction:
    text, _, offset = text.partition(" offset:")
    name, *operands = re.split(r",? ", re.sub(r"lit\((\w+)\)", r"\1", text))
    # These suffixes tell encodings and generations apart, not meanings.
    return Instruction(re.sub("_e32|_e64|_nc", "", name), operands, int(offset or "0", 0), next_address)


@cache
def _disassemble(code: bytes, processor: str, lanes: int) -> str:
    target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr=+wavefrontsize{lanes}"]
    command = ["llvm-mc-22", "-disassemble", "-show-encoding", *target]
    return subprocess.run(command, input=" ".join(map(hex, code)), capture_output=True, text=True, check=False).stdout


def decode(entry: int, processor: str, lanes: int) -> list[Instruction]:
    """The instructions from `entry` up to s_endpgm, or up to and with a jump."""
    words = range(entry, entry + MAX_KERNEL_SIZE, 4)
    code = b"".join(memory.read(address, 4) for address in words if memory.is_mapped(address, 4))
    listing = _disassemble(code, processor, lanes)

    instructions: list[Instruction] = []
    position = 0
    for text, listed_bytes in re.findall(r"^\s*(.*?)\s*; encoding: \[(.*)\]", listing, re.MULTILINE):
        encoding = bytes(int(byte, 0) for byte in listed_bytes.split(","))
        if not code.startswith(encoding, position):  # LLVM passes over what it cannot decode.
            break
        if text == "s_endpgm":
            return instructions
        position += len(encoding)
        instructions.append(_parse(text, entry + position))
        if text.startswith(JUMPS):
            return instructions
    raise memory.Fault(f"no instruction at byte {position} of the kernel")
