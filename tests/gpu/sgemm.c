// Asks rocBLAS for the product of two matrices. Declaring its functions here spares us its headers.
#include <stdio.h>

int hipHostMalloc(float **memory, size_t size, unsigned flags);
int hipDeviceSynchronize(void);
int rocblas_create_handle(void **handle);
int rocblas_sgemm(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha, const float *a,
                  int stride_a, const float *b, int stride_b, const float *beta, float *c, int stride_c);

int main(void) {
  enum { SIZE = 512, NOT_TRANSPOSED = 111 };
  const float one = 1, zero = 0;
  float *matrices[3];
  void *handle;
  int status = rocblas_create_handle(&handle);
  for (int i = 0; i < 3 && !status; i++) status = hipHostMalloc(&matrices[i], sizeof(float) * SIZE * SIZE, 0);
  if (!status)
    status = rocblas_sgemm(handle, NOT_TRANSPOSED, NOT_TRANSPOSED, SIZE, SIZE, SIZE, &one, matrices[0], SIZE, matrices[1],
                           SIZE, &zero, matrices[2], SIZE);
  if (!status) status = hipDeviceSynchronize();
  puts(status ? "refused: sgemm" : "sgemm: dispatched");
  return status != 0;
}
