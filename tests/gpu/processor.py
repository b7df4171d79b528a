"""The command processor: takes packets from the runtime's queues, and starts waves as the kernel descriptor says.

Packets and queues are laid out as in the runtime's hsa.h and amd_hsa_queue.h, and the descriptor as in LLVM's
AMDGPUUsage. Grids consist of whole workgroups.
"""

import ctypes
import math
import os
import struct
import sys
import time
import traceback
from dataclasses import dataclass
from itertools import product

import memory
from decoder import Instruction, decode
from wavefront import POISON, WORD, Wave

PROCESSOR = os.environ["SIMULATED_PROCESSOR"]
# For the kernels of real libraries, which need instructions that the wavefront lacks.
ONLY_DISPATCHES = "SIMULATED_ONLY_DISPATCHES" in os.environ
# These share one file between VGPRs and AGPRs, and pack the work-item ids into v0.
IS_CDNA2_OR_LATER = PROCESSOR in ("gfx90a", "gfx942")

# Offsets in amd_queue_t, a packet and amd_signal_t.
QUEUE_RING, QUEUE_LENGTH, QUEUE_WRITE_INDEX, QUEUE_READ_INDEX = 8, 24, 56, 128
PACKET_DEPENDENCIES, PACKET_COMPLETION_SIGNAL, PACKET_SIZE = 8, 56, 64
SIGNAL_VALUE = 8
# Types of packet.
INVALID, DISPATCH, BARRIER = 1, 2, 3

LDS_GRANULE = 512
MAX_WORKGROUP_SIZE = 1024
# The runtime puts its own code right behind its header. A linker puts code in another page than the descriptors.
RUNTIME_KERNEL_ENTRY_OFFSET = 256


def bits(word: int, lowest: int, count: int = 1) -> int:
    return word >> lowest & (1 << count) - 1


@dataclass(frozen=True)
class Descriptor:
    entry: int
    lanes: int
    vgpr_count: int
    plain_vgpr_count: int  # Without the AGPRs.
    enabled_user_sgprs: int  # A bit for each row of the table in `user_sgprs`.
    user_sgpr_count: int
    enabled_workgroup_ids: int  # A bit for each dimension.
    workitem_id_count: int

    @staticmethod
    def at(address: int) -> "Descriptor":
        entry_offset, rsrc3, rsrc1, rsrc2, properties = struct.unpack_from("<16xq20xIIIH", memory.read(address, 64))
        lanes = 32 if bits(properties, 10) else 64
        vgpr_granule = 8 if lanes == 32 or IS_CDNA2_OR_LATER else 4
        vgpr_count = (bits(rsrc1, 0, 6) + 1) * vgpr_granule
        accum_offset = (bits(rsrc3, 0, 6) + 1) * 4
        return Descriptor(
            entry=address + entry_offset,
            lanes=lanes,
            vgpr_count=vgpr_count,
            plain_vgpr_count=min(vgpr_count, accum_offset) if IS_CDNA2_OR_LATER else vgpr_count,
            enabled_user_sgprs=bits(properties, 0, 7),
            user_sgpr_count=bits(rsrc2, 1, 5),
            enabled_workgroup_ids=bits(rsrc2, 7, 3),
            workitem_id_count=bits(rsrc2, 11, 2) + 1,
        )

    def user_sgprs(self, arguments: int) -> list[int]:
        """The first SGPRs of a wave. The kernels use only the address of the arguments; the rest take up room."""
        table = [
            [POISON] * 4,  # private segment buffer
            [POISON] * 2,  # dispatch packet
            [POISON] * 2,  # queue
            [arguments & WORD, arguments >> 32],
            [POISON] * 2,  # dispatch id
            [POISON] * 2,  # flat scratch
            [POISON],  # private segment size
        ]
        enabled = [word for bit, row in enumerate(table) if bits(self.enabled_user_sgprs, bit) for word in row]
        return (enabled + [POISON] * self.user_sgpr_count)[: self.user_sgpr_count]

    def system_sgprs(self, group: tuple[int, ...]) -> list[int]:
        """Those that follow the user SGPRs. The kernels use none after the workgroup's ids."""
        return [position for axis, position in enumerate(group) if bits(self.enabled_workgroup_ids, axis)]

    def vgprs(self, ids: list[tuple[int, ...]]) -> list[list[int]]:
        """The first VGPRs of a wave whose lanes have these work-item ids."""
        enabled = [lane[: self.workitem_id_count] for lane in ids]
        if IS_CDNA2_OR_LATER:
            return [[sum(position << 10 * axis for axis, position in enumerate(lane)) for lane in enabled]]
        return [list(register) for register in zip(*enabled, strict=True)]


def copy_for_runtime(arguments: int) -> None:
    """Does the work of the HSA runtime's own kernel, which copies a loaded code object to the GPU in four phases."""
    source, destination, source_end, destination_end = struct.unpack("<2Q48x2Q", memory.read(arguments, 80))
    size = source_end - source
    if size != destination_end - destination:
        raise NotImplementedError("a kernel of the runtime other than its aligned copy")
    memory.write(destination, memory.read(source, size))


def run(waves: list[Wave], instructions: list[Instruction], lanes: int) -> None:
    """The waves run in step, so all must call the same functions."""
    while True:
        for instruction in instructions:
            for wave in waves:
                wave.jump = None
                wave.execute(instruction)
        (target,) = {wave.jump for wave in waves}
        if target is None or not instructions:
            return
        instructions = decode(target, PROCESSOR, lanes)


def dispatch(packet: bytes) -> None:
    group_size = struct.unpack_from("<3H", packet, 4)
    grid_size = struct.unpack_from("<3I", packet, 12)
    lds_size, descriptor_address, arguments = struct.unpack_from("<IQQ", packet, 28)
    if not 1 <= math.prod(group_size) <= MAX_WORKGROUP_SIZE:
        raise memory.Fault(f"a workgroup of {' x '.join(map(str, group_size))}")
    kernel = Descriptor.at(descriptor_address)
    if kernel.entry == descriptor_address + RUNTIME_KERNEL_ENTRY_OFFSET:
        copy_for_runtime(arguments)
        return
    print(f"dispatch: {lds_size} bytes of LDS, {kernel.vgpr_count} VGPRs", file=sys.stderr, flush=True)
    if ONLY_DISPATCHES:
        return
    instructions = decode(kernel.entry, PROCESSOR, kernel.lanes)
    # X varies fastest, among the work-items of a workgroup as among the workgroups.
    ids = [position[::-1] for position in product(*map(range, reversed(group_size)))]
    ids_by_wave = [ids[first : first + kernel.lanes] for first in range(0, len(ids), kernel.lanes)]
    group_counts = [grid // group for grid, group in zip(grid_size, group_size, strict=True)]
    for group in product(*map(range, reversed(group_counts))):
        lds = bytearray(lds_size + -lds_size % LDS_GRANULE)
        sgprs = kernel.user_sgprs(arguments) + kernel.system_sgprs(group[::-1])
        waves = [Wave(len(lanes), kernel.plain_vgpr_count, sgprs, kernel.vgprs(lanes), lds) for lanes in ids_by_wave]
        run(waves, instructions, kernel.lanes)


def integer(address: int) -> ctypes.c_int64:
    return ctypes.c_int64.from_address(address)


def take_packet(queue: int) -> None:
    """Carries out the next packet of a queue, if one is ready."""
    read_index = integer(queue + QUEUE_READ_INDEX)
    slot = read_index.value % ctypes.c_uint32.from_address(queue + QUEUE_LENGTH).value
    packet = integer(queue + QUEUE_RING).value + slot * PACKET_SIZE
    kind = ctypes.c_uint8.from_address(packet)
    if read_index.value >= integer(queue + QUEUE_WRITE_INDEX).value or kind.value == INVALID:
        return
    if kind.value == BARRIER:
        dependencies = struct.unpack_from("<5Q", ctypes.string_at(packet, PACKET_SIZE), PACKET_DEPENDENCIES)
        if any(signal and integer(signal + SIGNAL_VALUE).value for signal in dependencies):
            return
    elif kind.value == DISPATCH:
        dispatch(ctypes.string_at(packet, PACKET_SIZE))
    # Any other packet is AMD's own, and flushes caches, of which we have none.
    completion = integer(packet + PACKET_COMPLETION_SIGNAL).value
    kind.value = INVALID
    read_index.value += 1
    if completion:
        integer(completion + SIGNAL_VALUE).value -= 1


def serve(read_pointer: int) -> None:
    """An exception cannot pass through the driver, so each ends the program here."""
    try:
        take_packet(read_pointer - QUEUE_READ_INDEX)
    except memory.Fault as fault:
        print(f"fault: {fault}", flush=True)
        os._exit(1)
    except Exception:
        traceback.print_exc()
        os._exit(70)


def main() -> None:
    callback = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(serve)
    while True:
        memory.driver.for_each_queue(callback)
        time.sleep(0.001)
