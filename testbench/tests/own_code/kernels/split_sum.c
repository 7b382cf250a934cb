// Sound: the cores split k and meet at barriers to add up their partial sums.
#include "pmsis.h"

PI_L1 float partial[NUM_CORES];

void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
  for (int i = 0; i < m * n; i++) {
    float sum = 0;
    for (int p = pi_core_id(); p < k; p += NUM_CORES) sum += a[i / n * k + p] * b[p * n + i % n];
    partial[pi_core_id()] = sum;
    pi_cl_team_barrier();
    if (pi_core_id() == 0) {
      for (int core = 1; core < NUM_CORES; core++) sum += partial[core];
      c[i] = sum;
    }
    pi_cl_team_barrier();
  }
}
