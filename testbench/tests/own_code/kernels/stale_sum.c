// The sum is not reset between the columns that one core owns.
#include "pmsis.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  for (int i = 0; i < m; i++) {
    float sum = 0;
    for (int j = pi_core_id(); j < n; j += NUM_CORES) {
      for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
  }
}
