/* The libFuzzer entry point. It discards the printed lines. */
#include "loader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *sink;
    if (!sink && !(sink = fopen("/dev/null", "w"))) abort();
    const char *message;
    load((Bytes){data, size}, sink, &message);
    return 0;
}
