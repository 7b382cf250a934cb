// A core's share of the rows is not rounded to the unroll, so it can run past the last row.
#include "pmsis.h"

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  int even = m & ~1, share = (even + NUM_CORES - 1) / NUM_CORES, first = pi_core_id() * share;
  int step = share < 2 ? 1 : 2, last = first + share < even ? first + share : even;
  for (int i = first; i < last; i += step)
    for (int r = i; r < i + step; r++)
      for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int p = 0; p < k; p++) sum += a[r * k + p] * b[p * n + j];
        c[r * n + j] = sum;
      }
  if (pi_core_id() == 0 && m != even)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p < k; p++) sum += a[even * k + p] * b[p * n + j];
      c[even * n + j] = sum;
    }
}
