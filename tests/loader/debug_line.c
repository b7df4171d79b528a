/* Counts the rows of .debug_line. Bad debug information never refuses an object. */
#include "loader.h"

static uint64_t read_uleb(Bytes bytes, uint64_t *at) {
    uint64_t value = 0;
    for (uint64_t shift = 0; *at < bytes.size; shift += 7) {
        uint8_t byte = bytes.data[(*at)++];
        if (shift < 64) value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

static uint64_t count_rows(Bytes unit, unsigned offset_size) {
    if (unit.size < 2) return 0;
    uint64_t version = read_le(unit, 0, 2), at = version == 5 ? 4 : 2;
    if (version < 2 || version > 5 || !fits(at, offset_size + 6, unit.size)) return 0;
    uint64_t header_size = read_le(unit, at, offset_size);
    at += offset_size;
    if (!fits(at, header_size, unit.size)) return 0;
    uint64_t program = at + header_size, rows = 0;
    at += version >= 4 ? 4 : 3;
    unsigned line_range = unit.data[at], opcode_base = unit.data[at + 1];
    if (!opcode_base || !fits(at + 2, opcode_base - 1, unit.size)) return 0;
    if (!line_range && !FAULT(line_1)) return 0;
    uint8_t standard[12], any[255], *operand_counts = FAULT(line_2) ? standard : any;
    memcpy(operand_counts, unit.data + at + 2, opcode_base - 1);
    for (at = program; at < unit.size;) {
        unsigned opcode = unit.data[at++];
        if (opcode >= opcode_base) {
            rows += (opcode - opcode_base) / line_range != 0; /* Only a row at a new address counts. */
        } else if (opcode == 0) {
            uint64_t length = read_uleb(unit, &at);
            if (!fits(at, length, unit.size)) break;
            at += length;
        } else if (opcode == 9) { /* DW_LNS_fixed_advance_pc */
            at += 2;
        } else {
            rows += opcode == 1; /* DW_LNS_copy */
            for (unsigned i = 0; i < operand_counts[opcode - 1]; i++) read_uleb(unit, &at);
        }
    }
    return rows;
}

void read_line_tables(Object *object) {
    for (size_t i = 0; i < object->section_count; i++) {
        const Section *section = &object->sections[i];
        if (strcmp(section->name, ".debug_line") || section->header.sh_flags & SHF_COMPRESSED) continue;
        for (uint64_t at = 0; fits(at, 12, section->bytes.size);) {
            unsigned width = read_le(section->bytes, at, 4) == UINT32_MAX ? 8 : 4;
            at += width - 4;
            uint64_t length = read_le(section->bytes, at, width);
            at += width;
            if (!fits(at, length, section->bytes.size)) break;
            object->line_rows += count_rows(slice(section->bytes, at, length), width);
            at += length;
        }
    }
}
