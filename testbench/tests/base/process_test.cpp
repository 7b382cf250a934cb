#include "models/base/process.hpp"

#include <csignal>

#include "support/test.hpp"

using tilebench::call_isolated;

TEST_CASE("an isolated call gives its whole answer, or nothing after a crash or an exception") {
  const std::string long_answer(1 << 20, 'x');
  CHECK(call_isolated([&] { return std::string(long_answer); }) == long_answer);
  CHECK_FALSE(call_isolated([] { return std::to_string(std::raise(SIGSEGV)); }));
  CHECK_FALSE(call_isolated([]() -> std::string { throw std::runtime_error("refused"); }));
}
