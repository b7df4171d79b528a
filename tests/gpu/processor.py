"""The command processor: takes packets from the runtime's queues, and starts waves as the kernel descriptor says.

Packets and queues are laid out as in the runtime's hsa.h and amd_hsa_queue.h, and the descriptor as in LLVM's
AMDGPUUsage. Grids have one dimension, and consist of whole workgroups of whole waves.
"""

import ctypes
import os
import struct
import sys
import time
import traceback
from dataclasses import dataclass

import memory
from decoder import decode
from wavefront import POISON, WORD, Wave

PROCESSOR = os.environ["SIMULATED_PROCESSOR"]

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
    enabled_user_sgprs: int  # A bit for each row of the table in `user_sgprs`.
    user_sgpr_count: int
    wants_workgroup_id: bool

    @staticmethod
    def at(address: int) -> "Descriptor":
        entry_offset, rsrc1, rsrc2, properties = struct.unpack_from("<16xq24xIIH", memory.read(address, 64))
        lanes = 32 if bits(properties, 10) else 64
        vgpr_granule = 8 if lanes == 32 or PROCESSOR in ("gfx90a", "gfx942") else 4
        return Descriptor(
            entry=address + entry_offset,
            lanes=lanes,
            vgpr_count=(bits(rsrc1, 0, 6) + 1) * vgpr_granule,
            enabled_user_sgprs=bits(properties, 0, 7),
            user_sgpr_count=bits(rsrc2, 1, 5),
            wants_workgroup_id=bool(bits(rsrc2, 7)),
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


def copy_for_runtime(arguments: int) -> None:
    """Does the work of the HSA runtime's own kernel, which copies a loaded code object to the GPU in four phases."""
    source, destination, source_end, destination_end = struct.unpack("<2Q48x2Q", memory.read(arguments, 80))
    size = source_end - source
    if size != destination_end - destination:
        raise NotImplementedError("a kernel of the runtime other than its aligned copy")
    memory.write(destination, memory.read(source, size))


def dispatch(packet: bytes) -> None:
    group_size, height, depth, grid_size, lds_size, descriptor_address, arguments = struct.unpack_from(
        "<4x3H2xI12xIQQ", packet
    )
    if not 1 <= group_size * height * depth <= MAX_WORKGROUP_SIZE:
        raise memory.Fault(f"a workgroup of {group_size} x {height} x {depth}")
    kernel = Descriptor.at(descriptor_address)
    if kernel.entry == descriptor_address + RUNTIME_KERNEL_ENTRY_OFFSET:
        copy_for_runtime(arguments)
        return
    print(f"dispatch: {lds_size} bytes of LDS, {kernel.vgpr_count} VGPRs", file=sys.stderr, flush=True)
    instructions = decode(kernel.entry, PROCESSOR, kernel.lanes)
    for group in range(grid_size // group_size):
        lds = bytearray(lds_size + -lds_size % LDS_GRANULE)
        sgprs = kernel.user_sgprs(arguments) + ([group] if kernel.wants_workgroup_id else [])
        first_ids = range(0, group_size, kernel.lanes)
        waves = [Wave(kernel.lanes, kernel.vgpr_count, sgprs, first_id, lds) for first_id in first_ids]
        for instruction in instructions:
            for wave in waves:
                wave.execute(instruction)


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
