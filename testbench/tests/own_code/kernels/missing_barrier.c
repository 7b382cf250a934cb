// Core 0 clears c while the others already add to it.
#include "pmsis.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  if (pi_core_id() == 0)
    for (int i = 0; i < m * n; i++) c[i] = 0;
  for (int i = pi_core_id(); i < m; i += NUM_CORES)
    for (int p = 0; p < k; p++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * k + p] * b[p * n + j];
}
