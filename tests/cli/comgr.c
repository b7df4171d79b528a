// Prints the value that ROCm's comgr finds at the end of a path: comgr FILE amdhsa.kernels 0 .name
#include <amd_comgr.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name, ...) \
  if (amd_comgr_##name(__VA_ARGS__)) return fprintf(stderr, "comgr: " #name " failed\n"), 1

int main(int count, char **arguments) {
  static char bytes[1 << 20], text[1 << 20];
  FILE *file = fopen(arguments[1], "rb");
  if (!file) return perror(arguments[1]), 1;
  size_t size = fread(bytes, 1, sizeof bytes, file);

  amd_comgr_data_t data;
  amd_comgr_metadata_node_t node;
  CALL(create_data, AMD_COMGR_DATA_KIND_EXECUTABLE, &data);
  CALL(set_data, data, size, bytes);
  CALL(get_data_metadata, data, &node);
  for (int step = 2; step < count; step++) {
    if (isdigit(arguments[step][0])) {
      CALL(index_list_metadata, node, atoi(arguments[step]), &node);
    } else {
      CALL(metadata_lookup, node, arguments[step], &node);
    }
  }
  CALL(get_metadata_string, node, &size, NULL);
  CALL(get_metadata_string, node, &size, text);
  printf("%s", text);
}
