// The three passes of a fully-connected layer with sparse weights, for Zfinx. One of FP32, FP16, BF16 and INT8 is
// defined. Sums have 32 bits, and floats are handled as their bits. The host's cost model counts these instructions.
#include "stage.h"
#include "tiler.h"

#define INLINE static inline __attribute__((always_inline))

// `mac sum, left, right` adds a product, and `narrow sum` rounds to the output's type.
#if defined(FP32)
typedef uint32_t Input, Output;
#define LOAD "cv.lw"
#define MAC "fmadd.s \\sum, \\left, \\right, \\sum"
#elif defined(INT8)
typedef int8_t Input;
typedef uint32_t Output;
#define LOAD "cv.lb"
#define MAC "cv.mac \\sum, \\left, \\right"
#elif defined(FP16)
typedef uint16_t Input, Output;
#define LOAD "cv.lhu"
#define MAC ".insn r 0x53, 7, 0x2a, \\sum, \\left, \\right"  // fmacex.s.h
#define WIDEN "fcvt.s.h %0, %0"
#define NARROW "fcvt.h.s \\sum, \\sum"
#else
typedef uint16_t Input, Output;
#define LOAD "cv.lhu"
#define MAC ".insn r 0x53, 5, 0x2a, \\sum, \\left, \\right"  // fmacex.s.ah
#define WIDEN "slli %0, %0, 16"
#define NARROW ".insn r 0x53, 5, 0x22, \\sum, \\sum, x0"  // fcvt.ah.s
#endif

#ifndef NARROW
#define WIDEN ""
#define NARROW ""
#endif
enum { NARROWS = sizeof(Output) < sizeof(uint32_t) };

// clang-format off
__asm__(
    ".macro load operands:vararg; " LOAD " \\operands; .endm\n"
    ".macro mac sum, left, right; " MAC "; .endm\n"
    ".macro narrow sum; " NARROW "; .endm\n"
    ".macro hardware_loop count, instructions; .insn i 0x2b, 4, x14, \\count, \\instructions + 1; .endm\n");

// The products of one entry with each sample: `product SAMPLE, VALUE` is called for the value that `at` leads to in
// each. No value is used straight after its load: the last one's gap is filled by fetching the next entry's offset.
#define EACH_SAMPLE                                                                \
  ".macro step sample, operand, value, other\n"                                    \
  "  .if \\sample < %[samples] - 1;     load \\other, (%[at]), %[stride]\n"        \
  "  .elseif \\sample < %[samples];     cv.lhu %[at], (%[words]), 2;  .endif\n"    \
  "  .if \\sample < %[samples];         product \\operand, \\value;  .endif\n"     \
  ".endm\n"                                                                        \
  "step 0, %[r0], %[even], %[odd];  step 1, %[r1], %[odd], %[even]\n"              \
  "step 2, %[r2], %[even], %[odd];  step 3, %[r3], %[odd], %[even]\n"              \
  "step 4, %[r4], %[even], %[odd];  step 5, %[r5], %[odd], %[even]\n"              \
  "step 6, %[r6], %[even], %[odd];  step 7, %[r7], %[odd], %[even]\n"              \
  ".purgem step;  .purgem product\n"
#define LOAD_FIRST_SAMPLE                                                          \
  ".if %[samples] == 1;  load %[even], %[at](%[rows])\n"                           \
  ".else;  add %[at], %[at], %[rows];  load %[even], (%[at]), %[stride];  .endif\n"
#define HELD(constraint, held)                                                                                   \
  [r0] constraint(held[0]), [r1] constraint(held[1]), [r2] constraint(held[2]), [r3] constraint(held[3]),        \
  [r4] constraint(held[4]), [r5] constraint(held[5]), [r6] constraint(held[6]), [r7] constraint(held[7])

// sums[s] += the line's values times what its entries pick from sample s. Gives the next line.
INLINE const uint16_t* sum_line(int kind, int samples, const uint16_t* words, uint32_t count, Address values,
                                Rows gathered, uint32_t sums[MAX_SAMPLES]) {
  uint32_t at, value, even, odd;
  __asm__(
      ".macro product sum, sample;  mac \\sum, %[value], \\sample;  .endm\n"
      "cv.lhu %[at], (%[words]), 2\n"
      "hardware_loop %[count], %[length]\n"
      ".if %[indirect];  cv.lhu %[value], (%[words]), 2;  .endif\n"
      LOAD_FIRST_SAMPLE
      ".if %[indirect];  load %[value], %[value](%[values]);  .else;  load %[value], (%[values]), %[bytes];  .endif\n"
      EACH_SAMPLE
      : HELD("+&r", sums), [words] "+&r"(words), [values] "+&r"(values), [at] "=&r"(at), [value] "=&r"(value),
        [even] "=&r"(even), [odd] "=&r"(odd)
      : [count] "r"(count), [rows] "r"(gathered.address), [stride] "r"(gathered.stride), [samples] "i"(samples),
        [indirect] "i"(kind == STAGE_INPUT_GRADIENT), [bytes] "i"(sizeof(Input)),
        [length] "i"(count_entry_instructions(kind, samples))
      : "memory");
  return words - 1;
}

// For each entry of a line, adds up factors[s] times what it picks from sample s. Gives the next line.
INLINE const uint16_t* sample_line(int samples, bool starts, bool narrows, const uint16_t* words, uint32_t count,
                                   Address sums, Address out, Rows gathered, const uint32_t factors[MAX_SAMPLES]) {
  uint32_t at, sum, even, odd;
  __asm__ volatile(
      ".macro product factor, sample;  mac %[sum], \\factor, \\sample;  .endm\n"
      "cv.lhu %[at], (%[words]), 2\n"
      "hardware_loop %[count], %[length]\n"
      ".if %[starts];  li %[sum], 0;  .else;  cv.lw %[sum], (%[sums]), 4;  .endif\n"
      LOAD_FIRST_SAMPLE
      EACH_SAMPLE
      ".if %[narrows];  narrow %[sum];  cv.sh %[sum], (%[out]), 2;  .else;  cv.sw %[sum], (%[out]), 4;  .endif\n"
      : [words] "+&r"(words), [sums] "+&r"(sums), [out] "+&r"(out), [at] "=&r"(at), [sum] "=&r"(sum),
        [even] "=&r"(even), [odd] "=&r"(odd)
      : HELD("r", factors), [count] "r"(count), [rows] "r"(gathered.address), [stride] "r"(gathered.stride),
        [samples] "i"(samples), [starts] "i"(starts), [narrows] "i"(narrows),
        [length] "i"(count_entry_instructions(STAGE_WEIGHT_GRADIENT, samples) + narrows)
      : "memory");
  return words - 1;
}
// clang-format on

INLINE uint32_t widened(Output value) {
  uint32_t sum = value;
  __asm__(WIDEN : "+r"(sum));
  return sum;
}

INLINE Output narrowed(uint32_t sum) {
  __asm__("narrow %0" : "+r"(sum));
  return (Output)sum;
}

INLINE Rows from_sample(Rows rows, uint32_t sample) { return (Rows){rows.address + sample * rows.stride, rows.stride}; }

// Registers that a short block leaves unused need no value.
#define DECLARE_HELD(held)    \
  uint32_t held[MAX_SAMPLES]; \
  _Pragma("unroll") for (int s = samples; s < MAX_SAMPLES; s++) __asm__("" : "=r"(held[s]))

typedef struct {
  const Stage* stage;
  const Lines* share;
  uint32_t sample;
  bool starts, finishes;  // of a sum over the batch
} Block;

// The source of the sums' initial values.
enum { FROM_ZERO, FROM_BIAS, FROM_SUMS };
INLINE void sum_lines(int kind, int samples, int initial, bool narrows, const Block* block) {
  const Stage* stage = block->stage;
  const Rows gathered = from_sample(stage->gathered, block->sample);
  const Rows sums = from_sample(stage->sums, block->sample);
  const Rows out = from_sample(stage->out, block->sample);
  const Address values = stage->weights.address;
  const Output* bias = (const Output*)stage->bias;
  const uint16_t* words = (const uint16_t*)block->share->lines;
  DECLARE_HELD(held);
  uint32_t lines = block->share->line_count;
  do {
    const uint32_t line = *words++;
    const uint32_t count = *words++;
    const Address first = kind == STAGE_FORWARD ? values + *words++ * sizeof(Input) : values;
    if (initial != FROM_SUMS) {
      const uint32_t value = initial == FROM_BIAS ? widened(bias[line]) : 0;
#pragma unroll
      for (int s = 0; s < samples; s++) held[s] = value;
    } else {
      Address at = sums.address + line * sizeof(uint32_t);
#pragma unroll
      for (int s = 0; s < samples; s++, at += sums.stride) held[s] = *(uint32_t*)at;
    }
    if (__builtin_expect(count > 0, 1)) words = sum_line(kind, samples, words, count, first, gathered, held);
    if (narrows) {
      Address at = out.address + line * sizeof(Output);
#pragma unroll
      for (int s = 0; s < samples; s++, at += out.stride) *(Output*)at = narrowed(held[s]);
    } else {
      Address at = sums.address + line * sizeof(uint32_t);
#pragma unroll
      for (int s = 0; s < samples; s++, at += sums.stride) *(uint32_t*)at = held[s];
    }
  } while (--lines > 0);
}

INLINE void sample_lines(int samples, bool starts, bool narrows, const Block* block) {
  const Stage* stage = block->stage;
  const Rows gathered = from_sample(stage->gathered, block->sample);
  const Rows factors = from_sample(stage->weights, block->sample);
  const Address sums = stage->sums.address;
  const Address out = stage->out.address;
  const uint16_t* words = (const uint16_t*)block->share->lines;
  DECLARE_HELD(held);
  uint32_t lines = block->share->line_count;
  do {
    Address at = factors.address + *words++ * sizeof(Input);
    const uint32_t count = *words++;
    const uint32_t first = *words++;
#pragma unroll
    for (int s = 0; s < samples; s++, at += factors.stride) held[s] = *(Input*)at;
    const Address line_sums = sums + first * sizeof(uint32_t);
    words = sample_line(samples, starts, narrows, words, count, line_sums,
                        narrows ? out + first * sizeof(Output) : line_sums, gathered, held);
  } while (--lines > 0);
}

// Each choice that a line would otherwise test has a loop of its own.
INLINE void forward(int samples, const Block* block) {
  if (block->stage->bias) return sum_lines(STAGE_FORWARD, samples, FROM_BIAS, NARROWS, block);
  sum_lines(STAGE_FORWARD, samples, FROM_ZERO, NARROWS, block);
}

INLINE void input_gradient(int samples, bool narrows, const Block* block) {
  if (block->stage->starts) return sum_lines(STAGE_INPUT_GRADIENT, samples, FROM_ZERO, narrows, block);
  sum_lines(STAGE_INPUT_GRADIENT, samples, FROM_SUMS, narrows, block);
}

INLINE void weight_gradient(int samples, bool narrows, const Block* block) {
  if (block->starts) return sample_lines(samples, true, narrows, block);
  sample_lines(samples, false, narrows, block);
}

#define KERNELS(samples)                                                                                              \
  static void forward_##samples(const Block* block) { forward(samples, block); }                                      \
  static void input_##samples(const Block* block) {                                                                   \
    NARROWS && block->stage->finishes ? input_gradient(samples, true, block) : input_gradient(samples, false, block); \
  }                                                                                                                   \
  static void weight_##samples(const Block* block) {                                                                  \
    NARROWS && block->finishes ? weight_gradient(samples, true, block) : weight_gradient(samples, false, block);      \
  }
#define ROW(samples) {forward_##samples, input_##samples, weight_##samples},
#define EACH_COUNT(action) action(1) action(2) action(3) action(4) action(5) action(6) action(7) action(8)

EACH_COUNT(KERNELS)
static PI_L1 void (*kernels[MAX_SAMPLES][STAGE_COPIES_ONLY])(const Block*) = {EACH_COUNT(ROW)};

static void compute(const Stage* stage, const Lines* share) {
  if (share->line_count == 0) return;
  Block block = {stage, share, share->first_sample, stage->starts, false};
  for (uint32_t left = share->samples; left > 0; block.starts = false) {
    const uint32_t samples = left < MAX_SAMPLES ? left : MAX_SAMPLES;
    left -= samples;
    block.finishes = left == 0 && stage->finishes;
    kernels[samples - 1][stage->kind](&block);
    block.sample += samples;
  }
}

static void start_copies(const Stage* stage, pi_cl_dma_copy_2d_t* transfer) {
  for (uint32_t i = 0; i < stage->copy_count; i++) {
    const Copy* copy = &stage->copies[i];
    *transfer = (pi_cl_dma_copy_2d_t){transfer->id, copy->l2, copy->l1,        copy->bytes,
                                      copy->to_l1,  i > 0,    copy->l2_stride, copy->row_bytes};
    pi_cl_dma_memcpy_2d(transfer);
  }
}

// The host sets this.
PI_L1 const Stage* first_stage;

// The last core drives the DMA, because it has the smallest part if the parts are uneven.
void cluster_main(void) {
  const int core = pi_core_id();
  const bool is_manager = core == pi_cl_cluster_nb_cores() - 1;
  pi_cl_dma_copy_2d_t transfer = {0};
  for (const Stage* stage = first_stage; stage;) {
    mark(ACTIVITY_CONTROL);
    if (is_manager) start_copies(stage, &transfer);
    if (stage->kind != STAGE_COPIES_ONLY) {
      mark(ACTIVITY_COMPUTE);
      compute(stage, (const Lines*)(stage + 1) + core);
    }
    mark(stage->wait_activity);
    if (is_manager && stage->copy_count > 0) pi_cl_dma_wait(&transfer);
    const bool ends_pass = stage->ends_pass;
    stage = (const Stage*)stage->next;
    pi_cl_team_barrier();
    if (ends_pass) mark(ACTIVITY_STEP_END);
  }
#ifdef WITH_TILER
  // first_step is null while the autotuner times one sparse pass.
  if (first_step) run_steps(first_step);
#endif
}
