/* loader FILE: prints one JSON line for each kernel. Status 1: refused; 2: bad usage. */
#include "loader.h"

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: loader FILE\n", stderr);
        return 2;
    }
    FILE *in = fopen(argv[1], "rb");
    long size = in && !fseek(in, 0, SEEK_END) ? ftell(in) : -1;
    uint8_t *data = size >= 0 && size < (1L << 34) ? malloc(size ? size : 1) : NULL;
    const char *message = "cannot read the file";
    int status = 1;
    if (data && !fseek(in, 0, SEEK_SET) && fread(data, 1, size, in) == (size_t)size)
        status = load((Bytes){data, size}, stdout, &message);
    if (status) fprintf(stderr, "loader: %s: %s\n", argv[1], message);
    if (in) fclose(in);
    free(data);
    return status;
}
