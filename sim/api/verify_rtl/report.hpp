#pragma once

#include "sim/api/verify_rtl/verification.hpp"

namespace tilebench::engine {

std::string format_verification(const Verification& verification);
std::string format_verification_json(const Verification& verification);
/// A row for each test.
std::string format_verification_csv(const Verification& verification);
std::string format_verification_junit(const Verification& verification);

}  // namespace tilebench::engine
