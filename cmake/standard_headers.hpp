// The precompiled header of all libraries.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <expected>
#include <filesystem>
#include <format>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <print>
#include <ranges>
#include <set>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

// In C++23 mode libstdc++ instantiates the whole of std::vformat_to in each translation unit, which takes seconds.
// format_instantiation.cpp instantiates it once.
extern template std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>(_Sink_iter<char>, string_view,
                                                                                        format_context&);
