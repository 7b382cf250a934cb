// A SystemC system: a kernel, the chips and other modules in it, and the router that gives each chip an address window.
#pragma once

#include <format>
#include <memory>
#include <stdexcept>
#include <vector>

#include "models/platform/router.hpp"
#include "models/platform/simulation_context.hpp"

namespace tilebench {

/// Add all modules before the first call of run(). Platforms may be destroyed in any order.
class Platform {
 public:
  Platform();
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  ~Platform();

  /// The system address at which the address space of the chip with this index starts.
  static constexpr std::uint64_t get_chip_base(int chip_index) { return static_cast<std::uint64_t>(chip_index) << 48; }

  /// Constructs `Module(name, arguments...)` in this platform's kernel.
  template <class Module, class... Arguments>
  Module& add_module(const std::string& name, Arguments&&... arguments) {
    const SimulationContext::Scope scope(context_);
    auto module = std::make_unique<Module>(name.c_str(), std::forward<Arguments>(arguments)...);
    return static_cast<Module&>(*modules_.emplace_back(std::move(module)));
  }

  /// Constructs `Module(name, router, base, arguments...)`, which maps its memories into the router from `base` on.
  template <class Module, class... Arguments>
  Module& add_chip(Arguments&&... arguments) {
    const auto index = static_cast<int>(chips_.size());
    auto& chip = add_module<Module>(std::format("chip{}", index), *router_, get_chip_base(index),
                                    std::forward<Arguments>(arguments)...);
    chips_.push_back(&chip);
    return chip;
  }

  /// Throws std::invalid_argument unless the chip with this index is a `Module`.
  template <class Module>
  Module& get_chip(int index) const {
    auto* const chip = index >= 0 && index < std::ssize(chips_) ? dynamic_cast<Module*>(chips_[index]) : nullptr;
    if (chip == nullptr)
      throw std::invalid_argument(std::format("the platform has no chip of the required family at index {}", index));
    return *chip;
  }

  /// An initiator that binds to the router's target_socket reaches the memories of all chips.
  Router& get_router() const { return *router_; }

  /// Runs until every chip is idle. It can be called again after a chip has been restarted.
  void run() const { context_.run(); }

 private:
  SimulationContext context_;
  std::vector<std::unique_ptr<sc_core::sc_module>> modules_;
  std::vector<sc_core::sc_module*> chips_;
  Router* router_;
};

}  // namespace tilebench
