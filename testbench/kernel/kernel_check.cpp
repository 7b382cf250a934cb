#include "testbench/kernel/kernel_check.hpp"

#include <map>

#include "testbench/kernel/bench.hpp"

namespace tilebench {
std::span<const EmbeddedFile> get_kernel_harness();
}

namespace tilebench::pulp {
namespace {

/// About 2,000 shapes have no more products than this.
constexpr Index max_products_searched_whole = 128;
constexpr auto hang = static_cast<std::size_t>(FindingKind::hang);

/// Runs each shape once, however often it is asked about.
class FailureSearch {
 public:
  FailureSearch(KernelBench& bench, HostServices::Print print) : bench_(bench), print_(std::move(print)) {}

  const Findings& at(const MatmulShape& shape) {
    const auto known = findings_.find(shape);
    return known != findings_.end() ? known->second : findings_[shape] = bench_.run(shape, print_);
  }

  MatmulShape find_smallest(MatmulShape shape, std::size_t kind) {
    while (shrink(shape, &MatmulShape::k, kind) || shrink(shape, &MatmulShape::m, kind) ||
           shrink(shape, &MatmulShape::n, kind)) {
    }
    for (const MatmulShape& other : list_shapes_up_to(max_products_searched_whole)) {
      if (!is_smaller(other, shape) || hangs_ > max_hangs) break;
      if (bench_.fits(other) && has_finding(other, kind)) return other;
    }
    return shape;
  }

 private:
  /// One hang takes as long as all passing cases together.
  static constexpr int max_hangs = 8;

  bool has_finding(const MatmulShape& shape, std::size_t kind) {
    const bool is_new = !findings_.contains(shape);
    if (at(shape)[hang] && is_new) ++hangs_;
    return at(shape)[kind].has_value();
  }

  bool shrink(MatmulShape& shape, Index MatmulShape::* dimension, std::size_t kind) {
    MatmulShape smaller = shape;
    for (smaller.*dimension = 1; smaller.*dimension < shape.*dimension && hangs_ <= max_hangs; ++(smaller.*dimension))
      if (has_finding(smaller, kind)) {
        shape = smaller;
        return true;
      }
    return false;
  }

  KernelBench& bench_;
  HostServices::Print print_;
  std::map<MatmulShape, Findings, decltype(&is_smaller)> findings_{is_smaller};
  int hangs_ = 0;
};

void explain(KernelFailure& failure, const Finding& finding, const UserProgram& program) {
  failure.message = finding.message;
  if (finding.faulty_side) {
    failure.core = finding.faulty_side->core;
    failure.line = find_source_line(program.elf, finding.faulty_side->pc);
  }
  if (finding.alternative)
    if (const auto line = find_source_line(program.elf, finding.alternative->pc))
      failure.message += " at " + line->format_location();
}

void require_all_cores(const CompileRequest& request, int cores) {
  for (const std::string& flag : request.flags)
    if (flag.starts_with("-DNUM_CORES=") && flag != std::format("-DNUM_CORES={}", cores))
      throw InputError(std::format("{}, but all {} cores enter the kernel; use --set cores=N", flag, cores));
}

}  // namespace

KernelReport check_kernel(CompileRequest request, const ClusterConfig& cluster, const KernelCheckOptions& options) {
  require_all_cores(request, cluster.cores);
  request.texts.push_back(get_kernel_harness()[0]);
  if (request.stack_bytes == 0) request.stack_bytes = kernel_stack_bytes;
  KernelReport report;
  const UserProgram program(compile_program(request, cluster, &report.warnings),
                            request.files.empty() ? "the kernel" : request.files[0].string(), cluster);
  KernelBench bench(program, cluster, options.seed, options.cycle_limit);
  std::vector<MatmulShape> shapes =
      options.shape ? std::vector{*options.shape} : list_remainder_shapes(cluster.cores, options.seed);
  const MatmulShape first = shapes[0];
  report.too_large =
      static_cast<Index>(std::erase_if(shapes, [&](const MatmulShape& shape) { return !bench.fits(shape); }));
  if (shapes.empty())
    throw Infeasible(
        std::format("the operands of {} do not fit in the {} bytes of L1 that are free; raise l1.size_bytes",
                    format_matmul_shape(first), program.layout->l1_heap.size()));

  FailureSearch search(bench, options.print);
  std::array<KernelFailure, finding_names.size()> failures;
  for (const MatmulShape& shape : shapes) {
    ++report.cases;
    const Findings& findings = search.at(shape);
    for (std::size_t kind = 0; kind < findings.size(); ++kind)
      if (findings[kind] && failures[kind].failed_cases++ == 0) failures[kind].shape = shape;
    if (findings[hang]) break;
  }
  for (std::size_t kind = 0; kind < failures.size(); ++kind) {
    KernelFailure& failure = failures[kind];
    if (failure.failed_cases == 0) continue;
    failure.kind = finding_names[kind];
    if (!options.shape) failure.shape = search.find_smallest(failure.shape, kind);
    explain(failure, *search.at(failure.shape)[kind], program);
    report.failures.push_back(failure);
  }
  return report;
}

}  // namespace tilebench::pulp
