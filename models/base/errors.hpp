// The three kinds of error. Each has its own exit status on the command line.
#pragma once

#include <expected>
#include <stdexcept>
#include <string>

namespace tilebench {

/// Invalid user input. The message names the file or option, the position and the cause.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A strategy cannot run this layer. The message gives the required and the available resource, and a remedy.
struct Infeasible : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The same condition as a value, for a candidate plan that a search rejects before it continues.
struct Infeasibility {
  std::string reason;
};

template <class Value>
using Feasible = std::expected<Value, Infeasibility>;

/// Returns the value of `result`, or throws its reason as Infeasible.
template <class Value>
Value require_feasible(Feasible<Value> result) {
  if (!result) throw Infeasible(result.error().reason);
  return *std::move(result);
}

/// Calls `function`, and converts an Infeasible exception into a value.
template <class Function>
auto catch_infeasible(const Function& function) -> Feasible<decltype(function())> try {
  return function();
} catch (const Infeasible& error) {
  return std::unexpected(Infeasibility{error.what()});
}

/// A simulated program trapped or hung. The message names the core or tile, the address and the cause.
struct SimulationFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace tilebench
