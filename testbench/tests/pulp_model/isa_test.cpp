
#include <cmath>
#include <cstring>

#include "models/base/files.hpp"
#include "models/base/process.hpp"
#include "models/base/random.hpp"
#include "models/numerics/small_float.hpp"
#include "models/pulp/disassembler.hpp"
#include "models/pulp/isa/instruction.hpp"
#include "models/pulp/isa/packed_float.hpp"
#include "programs.hpp"

namespace tilebench::pulp {
namespace {

TEST_CASE("no two rows of the instruction table match one word") {
  const auto& table = get_instruction_table();
  std::vector<std::string> faults;
  for (auto row = table.begin(); row != table.end(); ++row) {
    if (!row->matches(row->match)) faults.push_back(row->name);
    for (auto other = table.begin(); other != row; ++other)
      if (row->matches(row->match | other->match) && other->matches(row->match | other->match))
        faults.push_back(row->name + " and " + other->name);
  }
  CAPTURE(faults);
  CHECK(faults.empty());
}

TEST_CASE("instructions are disassembled") {
  CHECK(disassemble(0xFF410113, 0, true) == "addi sp, sp, -12");
  CHECK(disassemble(0xFEF699E3, 0x1C000076, true) == "bne a3, a5, 0x1c000068");
  CHECK(disassemble(0x78E6F7C3, 0, false) == "fmadd.s fa5, fa3, fa4, fa5");
  CHECK(disassemble(0x78E697C3, 0, true) == "fmadd.s a5, a3, a4, a5, rtz");
  CHECK(disassemble(0xC84A, 0, true) == "sw s2, 16(sp)");
  CHECK(disassemble(0x0044A58B, 0, true) == "cv.lw a1, (s1), 4");
  CHECK(disassemble(0x90C5D533, 0, true) == "vfmac.r.ah a0, a1, a2");
  CHECK(disassemble(0x0052C7AB, 0x100, true) == "cv.setup 1, t0, 0x114");
  CHECK(disassemble(0xFFFFFFFF, 0, true) == ".word 0xffffffff");
}

/// Mostly the values at which floating point has its corners.
Word draw_corner_value(Random& random, int exponent_bits, int fraction_bits) {
  const auto field = [&](int width) {
    const Word ones = (1U << width) - 1;
    const auto any = static_cast<Word>(random.next_bits());
    const std::array<Word, 8> choices{0,   any % 3, ones, ones - any % 3, ones / 2 + any % 5 - 2, 1U << any % width,
                                      any, any};
    return choices[random.next_below(8)] & ones;
  };
  const Word sign = random.next_below(2);
  const Word exponent = field(exponent_bits);
  return (sign << exponent_bits | exponent) << fraction_bits | field(fraction_bits);
}

/// Random instructions, each followed by stores of its result and the flags. It runs on the cluster and under Linux.
class RandomProgram {
 public:
  static constexpr int steps = 6000;
  static constexpr int log_bytes = 8 * steps;

  RandomProgram(std::uint64_t seed, bool zfinx) : random_(seed), zfinx_(zfinx) {
    for (const Instruction& row : get_instruction_table())
      if (is_standard(row)) rows_.push_back(&row);
    text_ =
        ".globl _start\n_start: mv tp, sp; bnez tp, 1f; li t0, 0x2000; csrs mstatus, t0\n"
        "1: la sp, pool; mv s0, sp; la gp, log\n";
    for (int i = 0; i < 32; ++i) refresh(i), refresh(first_float_register + i);
    for (int step = 0; step < steps; ++step) add_step();
    text_ += std::format(
        "beqz tp, 1f; li a0, 1; la a1, log; li a2, {0}; li a7, 64; ecall; li a0, 0; li a7, 93; ecall\n"
        "1: li t0, {1}; sw zero, 0(t0)\n.data\nlog: .zero {0}\n.zero 2048\npool:\n",
        log_bytes, PULP_EXIT_CORE);
    for (int i = 0; i < 520; ++i) {
      const bool halves = zfinx_ && i % 2 == 0;
      text_ +=
          std::format(".word {}\n", halves ? draw_corner_value(random_, 5, 10) : draw_corner_value(random_, 8, 23));
    }
  }

  const std::string& format_program() const { return text_; }
  const std::string& step(std::size_t number) const { return steps_[number]; }

 private:
  static bool is_reserved(Register number) { return number == 2 || number == 3 || number == 4 || number == 8; }

  bool is_standard(const Instruction& row) const {
    if (row.unit > Unit::store && !uses_fpu(row.unit)) return false;
    const auto has = [&](const char* part) { return row.name.contains(part); };
    // Under Zhinx, QEMU 7.2's sign injections leave their destination unchanged.
    if (row.extension == Extension::half) return zfinx_ && !has("vf") && !has(".ah") && !has("ex.") && !has("sgnj");
    return row.extension == Extension::rv32im || row.extension == Extension::single ||
           (row.extension == Extension::single_registers && !zfinx_);
  }

  void refresh(int number) {
    const Index offset = 4 * random_.next_below(512);
    if (number >= first_float_register && !zfinx_) text_ += std::format("flw f{}, {}(sp)\n", number % 32, offset);
    if (number < first_float_register && !is_reserved(number)) text_ += std::format("lw x{}, {}(sp)\n", number, offset);
  }

  bool is_safe(const Decoded& instruction) const {
    const MicroOp& op = instruction.op;
    const bool accesses = instruction.row->unit == Unit::load || instruction.row->unit == Unit::store;
    const bool reads_host_stack = instruction.reads_register(4);
    return is_standard(*instruction.row) && !is_reserved(instruction.written) && !reads_host_stack &&
           (!accesses || op.rs1 == 2 || op.rs1 == 8);
  }

  void add_step() {
    const bool compressed = random_.next_below(5) == 0;
    const Instruction& row = *rows_[random_.next_below(std::ssize(rows_))];
    Word word = 0;
    std::optional<Decoded> instruction;
    while (!instruction || !is_safe(*instruction) || is_compressed(word) != compressed) {
      word = static_cast<Word>(random_.next_bits());
      word = compressed ? word & 0xFFFFU : row.match | (word & ~row.mask);
      instruction = decode(word, 0, zfinx_);
    }
    for (const Register source : {instruction->op.rs1, instruction->op.rs2, instruction->op.rs3})
      if (random_.next_below(3) != 0) refresh(source);
    if (random_.next_below(16) == 0) text_ += std::format("csrwi frm, {}\n", random_.next_below(5));
    add_branch();
    const int result = instruction->written < sink_register ? instruction->written : 0;
    text_ += std::format("{} {}\n1: {}{}, 0(gp); csrrw t6, fflags, zero; sw t6, 4(gp); addi gp, gp, 8\n",
                         compressed ? ".half" : ".word", word, result < 32 ? "sw x" : "fsw f", result % 32);
    steps_.push_back(disassemble(word, 0, zfinx_));
  }

  void add_branch() {
    const std::array conditions{"beq", "bne", "blt", "bge", "bltu", "bgeu"};
    const Index left = random_.next_between(9, 15);
    const Index right = random_.next_below(2) * random_.next_between(9, 15);
    if (random_.next_below(8) == 0)
      text_ += std::format("{} x{}, x{}, 1f\n", conditions[random_.next_below(6)], left, right);
    if (random_.next_below(64) == 0)
      text_ += std::format("jal 2f; .zero {}; 2: la t0, 3f; jalr t0; 3:\n", 2 * random_.next_below(999));
  }

  Random random_;
  bool zfinx_;
  std::vector<const Instruction*> rows_;
  std::string text_;
  std::vector<std::string> steps_;
};

TEST_CASE("random programs give the results and flags of QEMU") {
  const int seed = GENERATE(range(0, 8));
  const bool zfinx = seed % 2 == 1;
  const RandomProgram program(seed, zfinx);
  const TemporaryDirectory directory;
  const std::string source = directory.get_path() / "random.s";
  const std::string executable = directory.get_path() / "random.elf";
  write_file(source, program.format_program());
  write_file(executable, compile({source, zfinx ? "-march=rv32imc_zfinx" : "-march=rv32imfc", "-mabi=ilp32"}));
  permissions(executable, std::filesystem::perms::owner_all);
  const std::string cpu = zfinx ? "rv32,f=false,d=false,zfinx=true,zhinx=true" : "rv32";
  const ProcessResult expected = run_process({"qemu-riscv32", "-cpu", cpu, executable});
  INFO(expected.output.substr(0, expected.status == 0 ? 0 : 200));
  REQUIRE(expected.output.size() == RandomProgram::log_bytes);

  Machine machine(configure({{"cores", "1"}, {"core.zfinx", zfinx ? "true" : "false"}, {"core.small_floats", "true"}}));
  const Image image = read_elf(executable);
  machine.load(image);
  machine.run();
  const Word log = image.get_symbol("log").address;
  for (int step = 0; step < RandomProgram::steps; ++step) {
    std::uint64_t expected_record = 0;
    std::memcpy(&expected_record, &expected.output[8 * step], 8);
    const auto got = machine.peek<std::uint64_t>(log + 8 * step);
    if (got != expected_record)
      FAIL(std::format("seed {}, {}: flags and result {:#x}, not {:#x}", seed, program.step(step), got,
                       expected_record));
  }
}

/// A 16-bit format, by the arithmetic of models/numerics.
struct Narrow {
  const char* name;
  int exponent_bits;
  float (*widen)(std::uint16_t);
  std::uint16_t (*round)(float);

  double get_low(Word pair) const { return widen(pair); }
  double get_high(Word pair) const { return widen(pair >> 16); }
  Word encode_value(double value) const { return round(std::isnan(value) ? NAN : narrow_for_rounding(value)); }
  Word pack_pair(double lower, double upper) const { return encode_value(lower) | encode_value(upper) << 16; }
};

/// a * b + c, such that rounding it again is harmless.
double compute_fused(double a, double b, double c) {
  const double sum = std::fma(a, b, c);
  const double error = std::abs(a * b) > std::abs(c) ? c - (sum - a * b) : a * b - (sum - c);
  return std::isfinite(sum) && error != 0 && std::bit_cast<std::uint64_t>(sum) % 2 == 0
             ? std::nextafter(sum, error * INFINITY)
             : sum;
}

Word encode_single(double value) { return std::bit_cast<Word>(std::isnan(value) ? NAN : static_cast<float>(value)); }

TEST_CASE("packed and widening 16-bit instructions round once in each step") {
  const Narrow f =
      GENERATE(Narrow{"FP16", 5, half_to_float, float_to_half}, Narrow{"BF16", 8, bfloat_to_float, float_to_bfloat});
  constexpr int cases = 2000;
  using Results = std::array<Word, 10>;
  Machine machine(configure({{"cores", "1"}, {"core.small_floats", "true"}}));
  machine.load(assemble(std::format(R"(
    .macro try instruction:vararg;  mv a4, a3;  \instruction;  sw a4, 0(s1);  addi s1, s1, 4;  .endm
    li s0, PULP_L1_BASE;  li s1, PULP_L2_BASE + 4096;  li s2, {1}
    1: lw a1, 0(s0);  lw a2, 4(s0);  lw a3, 8(s0);  addi s0, s0, 12
    try packed VFMAC, {0}, a4, a1, a2
    try packed VFMRE, ({0} + REPLICATED), a4, a1, a2
    try packed VFADD, ({0} + REPLICATED), a4, a1, a2
    try packed VFSUB, {0}, a4, a1, a2
    try packed VFMUL, {0}, a4, a1, a2
    try packed 0x44, {0}, a4, a1, a2
    try packed VFCPKA, {0}, a4, a1, a2
    try fmacex SCALAR_{0}, a4, a1, a2
    try packed VFDOTPEX, {0}, a4, a1, a2
    try packed 0x52, {0}, a4, a1, a2
    addi s2, s2, -1;  bnez s2, 1b)",
                                    f.name, cases)));

  Random random(7);
  std::vector<std::array<Word, 3>> operands(cases);
  for (auto& triple : operands)
    for (Word& word : triple)
      for (const int shift : {0, 16}) word |= draw_corner_value(random, f.exponent_bits, 15 - f.exponent_bits) << shift;
  machine.write(PULP_L1_BASE, std::as_bytes(std::span(operands)));
  machine.run();

  for (int i = 0; i < cases; ++i) {
    const auto [a, b, c] = operands[i];
    const auto single = [](Word word) -> double { return std::bit_cast<float>(word); };
    const Word first_product = encode_single(compute_fused(f.get_low(a), f.get_low(b), single(c)));
    const Results expected{
        f.pack_pair(compute_fused(f.get_low(a), f.get_low(b), f.get_low(c)),
                    compute_fused(f.get_high(a), f.get_high(b), f.get_high(c))),
        f.pack_pair(compute_fused(f.get_low(a), f.get_low(b), -f.get_low(c)),
                    compute_fused(f.get_high(a), f.get_low(b), -f.get_high(c))),
        f.pack_pair(compute_fused(f.get_low(a), 1, f.get_low(b)), compute_fused(f.get_high(a), 1, f.get_low(b))),
        f.pack_pair(compute_fused(f.get_low(a), 1, -f.get_low(b)), compute_fused(f.get_high(a), 1, -f.get_high(b))),
        f.pack_pair(f.get_low(a) * f.get_low(b), f.get_high(a) * f.get_high(b)),
        f.pack_pair(f.get_low(a) / f.get_low(b), f.get_high(a) / f.get_high(b)),
        f.pack_pair(single(a), single(b)),
        first_product,
        encode_single(compute_fused(f.get_high(a), f.get_high(b), single(first_product))),
        Word{f.get_low(a) < f.get_low(b)} | Word{f.get_high(a) < f.get_high(b)} << 16};
    const auto got = machine.peek<Results>(PULP_L2_BASE + 4096 + sizeof(Results) * i);
    if (got != expected) {
      INFO(std::format("{} operands {:#x} {:#x} {:#x}", f.name, a, b, c));
      REQUIRE(got == expected);
    }
  }
}

TEST_CASE("the quick paths give the results and flags of the full one") {
  Random random(11);
  const auto compare = [&]<fp::FloatFormat f>() {
    const auto pair = [&] {
      const Word low = draw_corner_value(random, f.exponent_bits, f.fraction_bits);
      return low | draw_corner_value(random, f.exponent_bits, f.fraction_bits) << 16;
    };
    int differences = 0;
    for (int round = 0; round < 100000; ++round) {
      const std::array operands{pair(), pair(), pair(), draw_corner_value(random, 8, 23)};
      const auto [a, b, c, wide] = operands;
      std::array<Word, 4> flags{};
      const auto nearest = fp::Rounding::nearest_even;
      const auto full = [&](fp::FloatFormat result, int shift, Word addend, Word& raised) {
        return fp::multiply_add_slow(f, result, a >> shift, b >> shift, addend, raised, nearest);
      };
      const Word lanes = full(f, 0, c, flags[0]) | full(f, 16, c >> 16, flags[0]) << 16;
      const Word dot = full(fp::single, 16, full(fp::single, 0, wide, flags[2]), flags[2]);
      differences += fp::multiply_add_pairs<f>({flags[1], nearest}, a, b, c) != lanes || flags[0] != flags[1];
      differences += fp::compute_pair_dot_product<f>({flags[3], nearest}, a, b, wide) != dot || flags[2] != flags[3];
    }
    return differences;
  };
  CHECK(compare.operator()<fp::half>() == 0);
  CHECK(compare.operator()<fp::bfloat>() == 0);
}

TEST_CASE("a 16-bit scalar is NaN-boxed in a float register") {
  const Image image = assemble(R"(
    li t0, 0x2000;  csrs mstatus, t0
    la t0, value;  flh f1, 0(t0);  fmul.h f2, f1, f1;  fsh f2, 2(t0);  fmv.x.w a0, f2;  lhu a1, 2(t0);  add a0, a0, a1
    .data;  value: .half 0x4200, 0)",
                               "rv32imf_zfh");
  const RunResult result = run(image, {{"cores", "1"}, {"core.zfinx", "false"}, {"core.small_floats", "true"}});
  CHECK(result.cores[0].exit_value == 0xFFFF0000 + 2 * float_to_half(9));
}

TEST_CASE("a hardware loop can be set up from registers, over code that has already run") {
  const Image image = assemble(R"(
    li a0, 0;  li s0, 2
    body: addi a0, a0, 1;  nop;  nop
    end: addi s0, s0, -1;  beqz s0, 1f
    la t0, body;  la t1, end;  li t2, 40
    .insn i 0x2b, 4, x2, t0, 0;  .insn i 0x2b, 4, x6, t1, 0;  .insn i 0x2b, 4, x10, t2, 0
    j body
    1:)");
  CHECK(run(image, {{"cores", "1"}}).cores[0].exit_value == 41U);
}

TEST_CASE("changed code takes effect after fence.i") {
  const Image image = assemble(R"(
    li s0, 2
    again: addi a0, a0, 1
    la t0, again;  lw t1, other;  sw t1, 0(t0);  fence.i
    addi s0, s0, -1;  bnez s0, again
    exit a0
    other: addi a0, a0, 100)");
  CHECK(run(image, {{"cores", "1"}}).cores[0].exit_value == 101U);
}

TEST_CASE("a core reads, stops and clears its counters") {
  const Image image = assemble(R"(
    li s0, PULP_L1_BASE
    csrwi PULP_CSR_COUNTING, 0;  csrwi PULP_CSR_COUNTING, 2;  nop;  csrwi PULP_CSR_COUNTING, 1
    lw t0, 0(s0);  add t0, t0, t0;  mulh t0, t0, t0
    csrwi PULP_CSR_COUNTING, 0;  lw t0, 0(s0)
    .irp id, PULP_COUNT_CYCLES, PULP_COUNT_INSTRUCTIONS, PULP_COUNT_LOAD_STALLS, PULP_COUNT_LOADS
    csrr t0, PULP_CSR_COUNTER(\id);  sw t0, 0(s0);  addi s0, s0, 4
    .endr
    csrr t0, minstret;  csrr t1, mcycle;  csrr t2, mcycle;  sub t1, t2, t1;  sw t0, 0(s0);  sw t1, 4(s0))");
  Machine machine(configure({{"cores", "1"}}));
  machine.load(image);
  machine.run();
  CHECK(machine.peek<std::array<Word, 6>>(PULP_L1_BASE) == std::array<Word, 6>{9, 4, 1, 1, 23, 4});
}

}  // namespace
}  // namespace tilebench::pulp
