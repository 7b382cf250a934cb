#include "models/base/signal_cleanup.hpp"
#include "sim/cli/command_line.hpp"

int main(int argc, char** argv) {
  tilebench::install_cleanup_handler();
  return tilebench::run_command_line({argv + 1, argv + argc});
}
