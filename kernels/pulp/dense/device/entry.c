#include "tiler.h"

PI_L1 Step* first_step;

__attribute__((weak)) void cluster_main(void) { run_steps(first_step); }
