/* libhsaco_mutator.so: a custom mutator of AMD GPU code objects.
 *
 * libFuzzer: include this file in the fuzz target, and link with -lhsaco_mutator.
 * AFL++:     set AFL_CUSTOM_MUTATOR_LIBRARY to the library's path. The target needs neither this file nor the library.
 *
 * Any input is mutated, also one that is no code object. No mutant is larger than max_size. */
#ifndef HSACO_MUTATOR_H
#define HSACO_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Replaces the first `size` bytes of `data` with a mutant, and returns its size. `data` has room for `max_size` bytes.
 * Call it from a custom mutator of your own, which then takes the place of the library's. */
size_t hsaco_mutate(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

/* The same, under the name that libFuzzer calls. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);

/* What AFL++ calls. `*mutant` stays valid until the next call with that state. A size of 0 means no mutant. */
void *afl_custom_init(void *afl, unsigned int seed);
size_t afl_custom_fuzz(void *state, uint8_t *input, size_t size, uint8_t **mutant, uint8_t *other_input,
                       size_t other_size, size_t max_size);
void afl_custom_deinit(void *state);

/* libFuzzer refers to its custom mutator weakly. A linker with --as-needed would therefore drop the library, and the
 * fuzzer would run without it. This strong reference keeps the library, or fails the link. It stands in a constructor,
 * which neither the optimiser nor --gc-sections removes. */
__attribute__((constructor)) static void hsaco_mutator_keep(void) {
    size_t (*volatile mutate)(uint8_t *, size_t, size_t, unsigned int) = hsaco_mutate;
    (void)mutate;
}

#ifdef __cplusplus
}
#endif

#endif
