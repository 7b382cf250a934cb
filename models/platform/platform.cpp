#include "models/platform/platform.hpp"

namespace tilebench {

Platform::Platform() : router_(&add_module<Router>("router")) {}

Platform::~Platform() {
  const SimulationContext::Scope scope(context_);
  while (!modules_.empty()) modules_.pop_back();
}

}  // namespace tilebench
