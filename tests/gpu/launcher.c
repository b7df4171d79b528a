// Opens program.hip as a library, and runs it. Usage: launcher LIBRARY [ARGUMENT...]
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
  void *library = dlopen(words[1], RTLD_NOW);
  void (*run)(int, char **) = library ? dlsym(library, "run") : NULL;
  if (!run) {
    printf("refused: dlopen\n");
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  run(count - 1, words + 1);
}
