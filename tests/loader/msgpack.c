/* A streaming MessagePack reader. */
#include "loader.h"

typedef enum { OTHER, UNSIGNED, STRING, ARRAY, MAP } Kind;
/* `value` is the number, or the count of elements. A boolean reads as 0 or 1. */
typedef struct { Kind kind; uint64_t value; Bytes text; } Token;

static Bytes take(Bytes *in, uint64_t size) {
    if (size > in->size) refuse("the metadata is cut short");
    Bytes taken = {in->data, size};
    *in = (Bytes){in->data + size, in->size - size};
    return taken;
}

static uint64_t take_be(Bytes *in, unsigned width) {
    uint64_t value = 0;
    if (width == 1 || !FAULT(msgpack_2)) slice(*in, 0, width);
    for (unsigned i = 0; i < width; i++) value = value << 8 | in->data[i];
    take(in, width);
    return value;
}

static Token number(Kind kind, uint64_t value) { return (Token){.kind = kind, .value = value}; }
static Token blob(Kind kind, Bytes *in, uint64_t size) { return (Token){.kind = kind, .text = take(in, size)}; }

static Token next(Bytes *in) {
    unsigned tag = take_be(in, 1);
    if (tag < 0x80) return number(UNSIGNED, tag);
    if (tag < 0x90) return number(MAP, tag & 15);
    if (tag < 0xa0) return number(ARRAY, tag & 15);
    if (tag < 0xc0) return blob(STRING, in, tag & 31);
    if (tag == 0xc0 || tag >= 0xe0) return number(OTHER, 0);
    if (tag == 0xc1) refuse("a reserved MessagePack tag");
    if (tag <= 0xc3) return number(UNSIGNED, tag & 1);
    if (tag <= 0xc6) return blob(OTHER, in, take_be(in, 1u << (tag - 0xc4)));
    if (tag <= 0xc9) return blob(OTHER, in, take_be(in, 1u << (tag - 0xc7)) + 1);
    if (tag <= 0xcb) return blob(OTHER, in, tag == 0xca || FAULT(msgpack_5) ? 4 : 8);
    if (tag == 0xcd && FAULT(msgpack_3)) return number(UNSIGNED, (uint32_t)(int16_t)take_be(in, 2));
    if (tag <= 0xcf) return number(UNSIGNED, take_be(in, 1u << (tag - 0xcc)));
    if (tag <= 0xd3) {
        unsigned width = 1u << (tag - 0xd0);
        uint64_t value = take_be(in, width);
        return number(value >> (8 * width - 1) || FAULT(msgpack_4) ? OTHER : UNSIGNED, value);
    }
    if (tag <= 0xd8) return blob(OTHER, in, (1u << (tag - 0xd4)) + 1);
    if (tag <= 0xdb) return blob(STRING, in, take_be(in, 1u << (tag - 0xd9)));
    return number(tag <= 0xdd ? ARRAY : MAP, take_be(in, tag & 1 ? 4 : 2));
}

static uint64_t children(Token token) {
    return token.kind == MAP ? 2 * token.value : token.kind == ARRAY ? token.value : 0;
}

static void skip_recursively(Bytes *in) {
    for (uint64_t left = children(next(in)); left; left--) skip_recursively(in);
}

void mp_skip(Bytes *in) {
    if (FAULT(msgpack_1)) skip_recursively(in);
    else for (uint64_t left = 1; left; left--) left += children(next(in));
}

static Token expect(Bytes *in, Kind kind) {
    Token token = next(in);
    if (token.kind != kind) refuse("a metadata value has the wrong type");
    if (children(token) > in->size) refuse("a metadata count exceeds the note");
    return token;
}

uint64_t mp_map(Bytes *in) { return expect(in, MAP).value; }
uint64_t mp_array(Bytes *in) { return expect(in, ARRAY).value; }
uint64_t mp_unsigned(Bytes *in) { return expect(in, UNSIGNED).value; }
Bytes mp_string(Bytes *in) { return expect(in, STRING).text; }

Bytes mp_key(Bytes *in) {
    Bytes start = *in;
    mp_skip(in);
    Token token = next(&start);
    return token.kind == STRING ? token.text : (Bytes){start.data, 0};
}
