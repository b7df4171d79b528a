/* Holds the library to its header, as an engine would call it. The argument is a code object. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hsaco_mutator.h"

enum { ROUNDS = 200, GUARD_SIZE = 256, GUARD = 0xa5 };

static size_t calls_on_parts;
static uint8_t *whole;

/* Stands for libFuzzer's, and fills all the room that it is given. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) {
    assert(max_size > 0 && size <= max_size);
    calls_on_parts += data != whole;
    if (size > 0) data[0] ^= 1;
    memset(data + size, 'x', max_size - size);
    return max_size;
}

static int differs(const uint8_t *input, size_t size, const uint8_t *mutant, size_t mutant_size) {
    return size != mutant_size || memcmp(input, mutant, size) != 0;
}

static void as_libfuzzer(uint8_t *input, size_t size, size_t max_size) {
    size_t room = size > max_size ? size : max_size;
    uint8_t *data = whole = malloc(room + GUARD_SIZE);
    assert(data);
    int changed = 0;
    for (unsigned seed = 0; seed < ROUNDS; seed++) {
        memset(data, GUARD, room + GUARD_SIZE);
        memcpy(data, input, size);
        size_t new_size = LLVMFuzzerCustomMutator(data, size, max_size, seed);
        assert(new_size <= max_size && (new_size > 0 || max_size == 0));
        for (size_t index = 0; index < GUARD_SIZE; index++) assert(data[room + index] == GUARD);
        changed += differs(input, size, data, new_size);
    }
    assert(changed > ROUNDS * 3 / 4 || room == 0);
    free(data);
}

static void as_afl(uint8_t *input, size_t size, size_t max_size) {
    void *state = afl_custom_init(NULL, 1);
    uint8_t *mutant = NULL;
    size_t new_size = 0;
    int changed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        new_size = afl_custom_fuzz(state, input, size, &mutant, NULL, 0, max_size);
        assert(mutant && new_size <= max_size && (new_size > 0 || max_size == 0));
        changed += differs(input, size, mutant, new_size);
    }
    assert(changed > ROUNDS * 3 / 4 || size + max_size == 0);
    /* AFL++ may hand a mutant back, to stack mutations. */
    assert(afl_custom_fuzz(state, mutant, new_size, &mutant, NULL, 0, 1 << 20) > 0);
    afl_custom_deinit(state);
}

int main(int count, char **arguments) {
    static uint8_t object[1 << 16];
    static uint8_t text[] = "This is no code object.";
    assert(count == 2);
    FILE *file = fopen(arguments[1], "rb");
    assert(file);
    size_t size = fread(object, 1, sizeof object, file);
    assert(feof(file));
    fclose(file);

    void (*engines[])(uint8_t *, size_t, size_t) = {as_libfuzzer, as_afl};
    for (size_t index = 0; index < 2; index++) {
        size_t limits[] = {0, 1, size - 1, size, size + 1, 4 * size};
        for (size_t limit = 0; limit < sizeof limits / sizeof *limits; limit++) {
            engines[index](object, size, limits[limit]);
        }
        engines[index](object, size / 2, size);
        engines[index](text, sizeof text, 64);
        engines[index](text, 0, 64);
        engines[index](text, 0, 0);
    }
    assert(calls_on_parts > 0);
    return 0;
}
