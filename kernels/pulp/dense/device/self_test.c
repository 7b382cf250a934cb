// Fills the inputs, runs the layer on the cluster, prints its cycles and checks every output. Exits with 1 if one is
// wrong. Inputs are -1, 0 or 1, so sums are exact in any order.
#include "self_test.h"

static uint32_t hash(uint32_t seed, uint32_t index) {
  uint32_t bits = (index + seed * 0x632BE5ABu) * 0x9E3779B1u;
  bits = (bits ^ bits >> 15) * 0x85EBCA77u;
  return bits ^ bits >> 13;
}

// With a long k most are 0, which keeps sums within what the narrowest type counts exactly.
static int32_t generate_stimulus(int32_t tensor, uint32_t index) {
  if (tensors[tensor].role == TENSOR_ONES) return 1;
  const uint32_t bits = hash(tensor, index);
  return (bits >> 16) % NONZERO_ONE_IN ? 0 : (int32_t)(bits & 2) - 1;
}

static void fill(int32_t tensor) {
  const TensorSpec* spec = &tensors[tensor];
  for (uint32_t index = 0; index < spec->count; index++) {
    const float value = spec->role == TENSOR_OUTPUT ? 30000 : generate_stimulus(tensor, index);
    if (spec->has_output_type) {
      ((Output*)spec->address)[index] = (Output)value;
    } else {
      ((Input*)spec->address)[index] = (Input)value;
    }
  }
}

// -1 for padding.
static int32_t element(const View* view, uint32_t group, uint32_t row, uint32_t column) {
  const uint32_t indices[3] = {group, row, column};
  int32_t offset = view->offset;
  int32_t coordinate[MAX_WINDOWS] = {view->origin[0], view->origin[1], view->origin[2]};
  for (int axis = 0; axis < 3; axis++) {
    uint32_t index = indices[axis];
    for (const ViewDigit* digit = view->digits[axis]; digit->size; digit++) {
      const int32_t value = index % digit->size;
      index /= digit->size;
      offset += value * digit->stride;
      if (digit->window >= 0) coordinate[digit->window] += value * digit->step;
    }
  }
  for (int window = 0; window < MAX_WINDOWS && view->extent[window]; window++) {
    if (coordinate[window] < 0 || coordinate[window] >= view->extent[window]) return -1;
  }
  return offset;
}

static uint32_t given(const View* view, uint32_t group, uint32_t row, uint32_t column) {
  const int32_t index = view->tensor < 0 ? -1 : element(view, group, row, column);
  return index < 0 ? 0 : generate_stimulus(view->tensor, index);
}

static float computed(const View* view, uint32_t group, uint32_t row, uint32_t column) {
  return (float)((const Output*)tensors[view->tensor].address)[element(view, group, row, column)];
}

static uint32_t weight(uint32_t side, uint32_t index) { return hash(TENSOR_COUNT + side, index) | 1; }

// Freivalds' check, u c v = (u a)(b v) + u addend v modulo 2^32, with odd u and v: one wrong element always shows.
static bool is_product_correct(const Expected* step, uint32_t group) {
  uint32_t difference = 0;
  for (uint32_t p = 0; p < step->k; p++) {
    uint32_t left = 0;
    uint32_t right = 0;
    for (uint32_t i = 0; i < step->m; i++) left += weight(0, i) * given(&step->a, group, i, p);
    for (uint32_t j = 0; j < step->n; j++) right += weight(1, j) * given(&step->b, group, j, p);
    difference += left * right;
  }
  for (uint32_t i = 0; i < step->m; i++) {
    for (uint32_t j = 0; j < step->n; j++) {
      const float value = computed(&step->c, group, i, j);
      if (!(value > -1e6f && value < 1e6f) || value != (float)(int32_t)value) return false;
      difference += weight(0, i) * weight(1, j) * (given(&step->addend, group, i, j) - (int32_t)value);
    }
  }
  return difference == 0;
}

static float magnitude(float value) { return value < 0 ? -value : value; }

static bool is_update_right(const Expected* step) {
  for (uint32_t j = 0; j < step->n; j++) {
    const float change = step->scale * computed(&step->b, 0, j, 0);
    const float base = (int32_t)given(&step->addend, 0, 0, j);
    const float error = magnitude(computed(&step->c, 0, 0, j) - (base + change));
    if (!(error <= EPSILON * (1 + magnitude(change)))) return false;
  }
  return true;
}

static bool is_right(const Expected* step) {
  if (step->k == 0) return is_update_right(step);
  for (uint32_t group = 0; group < step->groups; group++) {
    if (!is_product_correct(step, group)) return false;
  }
  return true;
}

static void run_core(void* step) { run_steps((Step*)step); }

static void run_cluster(void* cycles) {
  Step* step = load_first_step();
  pi_perf_conf(1 << PI_PERF_CYCLES);
  pi_perf_reset();
  pi_perf_start();
  pi_cl_team_fork(CORES, run_core, step);
  pi_perf_stop();
  *(unsigned*)cycles = pi_perf_read(PI_PERF_CYCLES);
}

int main(void) {
  struct pi_device cluster;
  struct pi_cluster_conf conf;
  struct pi_cluster_task task;
  static unsigned cycles;
  pi_cluster_conf_init(&conf);
  pi_open_from_conf(&cluster, &conf);
  if (pi_cluster_open(&cluster)) pmsis_exit(2);
  for (int32_t tensor = 0; tensor < TENSOR_COUNT; tensor++) fill(tensor);
  pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&task, run_cluster, &cycles));

  int wrong = 0;
  for (int step = 0; step < STEP_COUNT; step++) {
    if (is_right(&expected[step])) continue;
    printf("%s is wrong\n", expected[step].name);
    wrong = 1;
  }
  printf("%s in %u cycles\n", wrong ? "failed" : "passed", cycles);
  pi_cluster_close(&cluster);
  pmsis_exit(wrong);
  return wrong;
}
