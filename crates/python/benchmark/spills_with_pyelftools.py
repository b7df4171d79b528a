"""Counts the kernels that spill, in a folder of extracted objects."""

import sys
from pathlib import Path

import msgpack
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

count = 0
for path in Path(sys.argv[1]).iterdir():
    with path.open("rb") as file:
        for segment in ELFFile(file).iter_segments("PT_NOTE"):
            assert isinstance(segment, NoteSegment)
            for note in segment.iter_notes():
                if note["n_name"] == "AMDGPU":
                    kernels = msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]
                    count += sum(1 for it in kernels if it[".vgpr_spill_count"] or it[".sgpr_spill_count"])
print(count)
