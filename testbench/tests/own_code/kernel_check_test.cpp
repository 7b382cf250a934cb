#include "testbench/kernel/kernel_check.hpp"

#include "models/base/files.hpp"
#include "models/base/process.hpp"
#include "models/base/text.hpp"
#include "support/test.hpp"
#include "testbench/kernel/races.hpp"

namespace tilebench::pulp {
namespace {
using test::ContainsSubstring;

std::filesystem::path get_kernel_file(const std::string& name) {
  return test::get_source_directory() / "testbench/tests/own_code/kernels" / name;
}

/// Such as "race 2x1x1 line 9", for each failure.
std::string run_kernel_check(const KernelReport& report) {
  std::vector<std::string> failures;
  failures.reserve(report.failures.size());
  for (const KernelFailure& failure : report.failures)
    failures.push_back(std::format("{} {} line {}", failure.kind, format_matmul_shape(failure.shape),
                                   failure.line ? failure.line->line : 0));
  return join(failures, "; ");
}

/// A sound kernel with one more statement at its end, on line 9, tried on one shape.
KernelReport make_kernel_with(const std::string& statement) {
  const TemporaryDirectory directory;
  write_file(directory.get_path() / "kernel.c", R"(#include "pmsis.h"
    PI_L1 volatile int shared;
    void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
      const int id = pi_core_id();
      for (int i = id; i < m * n; i += NUM_CORES) {
        c[i] = 0;
        for (int p = 0; p < k; p++) c[i] += a[i / n * k + p] * b[p * n + i % n];
      }
      )" + statement + ";\n}");
  return check_kernel({.files = {directory.get_path() / "kernel.c"}}, {},
                      {.shape = {{3, 4, 5}}, .cycle_limit = 20'000});
}

ProcessResult run_tilebench(std::vector<std::string> words, const std::filesystem::path& directory) {
  words.insert(words.begin(), test::get_build_directory() / "tilebench");
  return run_process(words, directory);
}

TEST_CASE("each fault is found at its smallest shape and its line") {
  const auto [file, expected] = GENERATE(table<std::string, std::string>({
      {"rows.c", ""},
      {"split_sum.c", ""},
      {"block_overrun.c", "out-of-bounds 18x1x1 line 11; race 18x1x1 line 12"},
      {"stale_sum.c", "wrong-value 1x1x9 line 9"},
      {"writes_nothing.c", "wrong-value 1x1x1 line 0"},
      {"early_return.c", "hang 1x1x1 line 6"},
  }));
  const KernelReport report = check_kernel({.files = {get_kernel_file(file)}}, {});
  CHECK(run_kernel_check(report) == expected);
  if (expected.empty()) CHECK(report.cases >= 500);
}

TEST_CASE("a race names both of its lines, whichever core is first") {
  const KernelFailure race = check_kernel({.files = {get_kernel_file("missing_barrier.c")}}, {}).failures.at(0);
  CHECK(race.kind + " " + format_matmul_shape(race.shape) == "race 2x1x1");
  CHECK_THAT(race.line->format_location() + race.message,
             ContainsSubstring("missing_barrier.c:6") && ContainsSubstring("missing_barrier.c:9"));
}

TEST_CASE("a failure says what happened") {
  const auto [statement, kind, message] = GENERATE(table<std::string, std::string, std::string>({
      {"if (id == 2) c[m * n] = 0", "out-of-bounds", "core 2 writes c[15], outside its 3x5 elements"},
      {"if (id == 2) shared = b[-1]", "out-of-bounds", "core 2 reads b[-1]"},
      {"if (id == 2) ((volatile float*)a)[5] = a[5]", "out-of-bounds", "core 2 writes a[1,1], which is an input"},
      {"if (id == 2) memset(c + m * n, 0, k * 40)", "out-of-bounds", "core 2 writes c[15]"},
      {"if (id < 2) shared = 1", "race", "writes byte 0 of shared with no barrier since core"},
      {"if (id == 2) for (;;) shared++", "hang", "core 2 hangs"},
      {"if (id == 2) __builtin_trap()", "trap", "core 2 traps"},
      {"if (id == 2) { volatile char big[k * 999]; big[0] = 1; }", "trap", "stack overflows"},
      {"if (id == 2) c[2] += 1", "wrong-value", "in c[0,2]"},
  }));
  CAPTURE(statement);
  const KernelReport report = make_kernel_with(statement);
  REQUIRE(run_kernel_check(report) == kind + " 3x4x5 line 9");
  CHECK_THAT(report.failures[0].message, ContainsSubstring(message));
}

TEST_CASE("accesses that are ordered, or to different bytes, do not race") {
  const std::string statement =
      GENERATE("if (id == 0) shared = 1; pi_cl_team_barrier(); (void)shared",
               "pi_cl_team_critical_enter(); shared++; pi_cl_team_critical_exit()",
               "static PI_L1 volatile int lock; while (*(&lock + 0x40000)) {} shared++; lock = 0",
               "if (id < 4) ((volatile char*)&shared)[id] = 1", "volatile int* own = pi_l1_malloc(NULL, 4); *own = 1");
  CHECK(run_kernel_check(make_kernel_with(statement)).empty());
}

TEST_CASE("a barrier orders only the cores that meet at it") {
  RaceDetector races(3);
  CHECK_FALSE(races.record_access({0, true}, 6, 4));
  races.record_barrier(0b011);
  CHECK_FALSE(races.record_access({1, false}, 8, 4));
  CHECK_FALSE(races.record_access({2, false}, 10, 2));
  CHECK(races.record_access({2, false}, 9, 1)->core == 0);
  CHECK(races.record_access({0, true}, 8, 1)->core == 1);
}

TEST_CASE("the replay command shows the same failure") {
  const TemporaryDirectory directory;
  write_file(directory.get_path() / "my kernel.c", read_file(get_kernel_file("stale_sum.c")));
  const ProcessResult search =
      run_tilebench({"verify", "kernel", "my kernel.c", "--set", "cores=2", "-DX=a b"}, directory.get_path());
  CHECK(search.status == 1);
  const std::vector<std::string> lines = split(search.output, '\n');
  REQUIRE_THAT(lines.at(0), ContainsSubstring("wrong-value at 1x1x3"));
  CHECK_THAT(lines.at(1), ContainsSubstring("my kernel.c:9: core 0 leaves"));
  const std::string command = lines.at(2).substr(std::string("replay: tilebench").size());
  const ProcessResult replay =
      run_process({"sh", "-c", quote_for_shell((test::get_build_directory() / "tilebench").string()) + command},
                  directory.get_path());
  CHECK(replay.status == 1);
  CHECK(split(replay.output, '\n').at(1) == lines[1]);
}

TEST_CASE("exec compiles sources, and reports their status, output and faults") {
  const TemporaryDirectory directory;
  write_file(directory.get_path() / "include/status.h", "#define STATUS (BASE + 1)\n");
  write_file(directory.get_path() / "status.c",
             "\xEF\xBB\xBF#include \"status.h\"\r\nint status(void) { return STATUS; }\r\n");
  write_file(directory.get_path() / "main.c", R"(#include "pmsis.h"
    int status(void);
    int main(void) {
      printf("on %d cores\n", NUM_CORES);
      if (status() == 0) *(volatile int*)0x30000000 = 1;
      pmsis_exit(status());
    })");
  const auto exec = [&](std::vector<std::string> more) {
    more.insert(more.begin(), {"exec", "main.c", "status.c", "-I", "include"});
    return run_tilebench(more, directory.get_path());
  };

  const ProcessResult table = exec({"-DBASE=6", "--set", "cores=3", "--save-elf", "saved.elf"});
  CHECK(table.status == 7);
  CHECK_THAT(table.output,
             ContainsSubstring("on 3 cores\n") && ContainsSubstring("l2_access") && ContainsSubstring("\nstatus "));

  const ProcessResult traced =
      run_tilebench({"exec", "saved.elf", "--trace", "--format", "json"}, directory.get_path());
  CHECK_THAT(traced.output, ContainsSubstring("status+0x0") && ContainsSubstring("a0, zero, 7") &&
                                ContainsSubstring(R"("output": "on 3 cores\n")"));

  CHECK(exec({"-D", "BASE=255"}).status == 1);
  const ProcessResult trapped = exec({"-DBASE=-1"});
  CHECK(trapped.status == 1);
  CHECK_THAT(trapped.output, ContainsSubstring("on 8 cores") && ContainsSubstring("main.c:5: in main: core 0 trapped"));
  CHECK(exec({}).status == 2);
  CHECK_THAT(exec({"--hardware", "ipu-gc2"}).output, ContainsSubstring("does not run RISC-V programs"));
}

}  // namespace
}  // namespace tilebench::pulp
