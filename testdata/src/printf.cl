int printf(constant const char *format, ...);

kernel void greet(int id, float value) {
  printf("id: %d, value %f\n", id, value);
  printf("done\n");
}
