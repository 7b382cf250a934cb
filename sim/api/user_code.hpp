// Running and verifying users' code on a PULP cluster.
#pragma once

#include "kernels/pulp/custom/execute.hpp"
#include "models/engine/options.hpp"
#include "testbench/kernel/kernel_check.hpp"

namespace tilebench {

/// Throws InputError unless `hardware` is a PULP chip.
pulp::ClusterConfig read_cluster_config(const Hardware& hardware);

/// Reads `request.files` if they are one ELF file, and otherwise compiles them.
pulp::UserProgram load_user_program(const pulp::CompileRequest& request, const pulp::ClusterConfig& cluster,
                                    std::string& warnings);
/// Throws InputError if `path` has the extension of a source file.
void save_user_program(const pulp::UserProgram& program, const std::filesystem::path& path);

/// `engine` is set if the user selected an engine, which the cluster must then have.
/// Throws SimulationFault for a trap or a hang, with the source line if the program has debug information.
pulp::Execution run_user_program(const pulp::UserProgram& program, const pulp::ClusterConfig& cluster,
                                 const std::optional<engine::EngineOptions>& engine, pulp::ExecuteOptions options);

inline pulp::KernelReport verify_user_kernel(const pulp::CompileRequest& request, const Hardware& hardware,
                                             const pulp::KernelCheckOptions& options) {
  return pulp::check_kernel(request, read_cluster_config(hardware), options);
}

}  // namespace tilebench
