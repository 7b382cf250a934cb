#define CATCH_CONFIG_RUNNER
#include "support/test.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): terminating prints the exception, which is all that a developer needs.
int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
