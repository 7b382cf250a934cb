// A core without rows returns before the barrier at which the others wait for it.
#include "pmsis.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  if (pi_core_id() >= m) return;
  pi_cl_team_barrier();
  for (int i = pi_core_id(); i < m; i += NUM_CORES)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
}
