// Catch2 2 (Debian 12) and 3 (later systems) under one name.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <filesystem>
#include <string>

namespace tilebench::test {

#if CATCH_VERSION_MAJOR >= 3
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
#else
using Catch::Detail::Approx;
inline auto ContainsSubstring(const std::string& text) { return Catch::Matchers::Contains(text); }
#endif

/// The checkout and the build directory. Functions, so that no test is compiled with a path in it.
std::filesystem::path get_source_directory();
std::filesystem::path get_build_directory();

}  // namespace tilebench::test
