#include "kernels/ipu_sparse/dynamic_fc.hpp"

#include "kernels/ipu_sparse/schedule.hpp"
#include "kernels/ipu_sparse/sparse_plan.hpp"
#include "models/base/parallel.hpp"

namespace tilebench::ipu::sparse {
namespace {

SparseProblem make_problem(const Config& config, const FcParameters& parameters) {
  const auto [m, k, n, groups] = parameters.shape;
  if (std::min({m, k, n, groups, parameters.block}) < 1 || std::max({m, k, n}) > max_sparse_dimension ||
      parameters.max_nonzeros < 0 || parameters.max_nonzeros > k * n || !(parameters.bucket_oversize >= 0)) {
    throw InputError("a sparse plan needs sizes from 1 to 2^24, from 0 to k x n non-zeros, and no negative oversize");
  }
  if (is_fp8(parameters.type) || config.get_amp_units(parameters.type, parameters.partials) == 0) {
    throw InputError(std::format("there are no sparse vertices for {} with {} partials", get_name(parameters.type),
                                 get_name(parameters.partials)));
  }
  SparseProblem problem =
      make_problem(parameters.shape, Sparsity::dynamic, parameters.type, parameters.partials, parameters.block);
  problem.blocks = ceil_div(parameters.max_nonzeros, problem.edge * problem.edge);
  problem.passes = {Pass::forward, Pass::input_gradient};
  if (parameters.grad_weights) problem.passes.push_back(Pass::weight_gradient);
  return problem;
}

}  // namespace

DynamicFc::DynamicFc(const Config& config, const FcParameters& parameters)
    : config_(config),
      parameters_(parameters),
      problem_(make_problem(config, parameters)),
      partition_config_(
          make_poplibs_dynamic_config(config, problem_, parameters.bucket_oversize, parameters.memory_proportion)) {}

BucketedMatrix DynamicFc::create_weights(const SparseMatrix& weights) const {
  const SparsePattern& pattern = weights.pattern;
  const MatmulShape& shape = problem_.shape;
  if (Shape{pattern.groups, pattern.rows, pattern.columns} != Shape{shape.groups, shape.n, shape.k} ||
      weights.values.size() != pattern.get_nonzero_count()) {
    throw InputError(std::format("the plan takes {} weights with a value for each entry",
                                 format_shape({shape.groups, shape.n, shape.k})));
  }
  auto placement = std::make_shared<const PatternPlacement>(
      config_, problem_, make_equal_partition(problem_, partition_config_.grid),
      BlockPattern(std::make_shared<const SparsePattern>(pattern), problem_.edge), partition_config_.bucket);
  auto values = placement->pack(weights.values.convert(problem_.type));
  return {std::move(placement), std::move(values)};
}

Tensor DynamicFc::convert_checked(const Tensor& tensor, std::string_view name, Index features) const {
  Shape expected{problem_.shape.m, features};
  if (problem_.shape.groups > 1) expected.insert(expected.begin(), problem_.shape.groups);
  if (tensor.get_shape() == expected) return tensor.convert(problem_.type);
  throw InputError(
      std::format("{} is {}, and the plan takes {}", name, format_shape(tensor.get_shape()), format_shape(expected)));
}

PlacedInput DynamicFc::create_input(const Tensor& x) const {
  const auto [m, k, n, groups] = problem_.shape;
  Tensor values = convert_checked(x, "x", k);
  // The input's layout does not depend on the pattern.
  const SparsePattern no_entries{groups, n, k, problem_.edge, std::vector<Index>(groups * n + 1)};
  const BucketedMatrix weights = create_weights({no_entries, Tensor(problem_.type, {0})});
  ProgramBuilder builder(config_, Purpose::estimate);
  DenseArrays arrays(builder, *weights.placement);
  return {std::move(values), arrays.compute_mapping(arrays.allocate(Side::columns, ArrayRole::input), config_.tiles)};
}

Tensor DynamicFc::unpack_entries(const BucketedMatrix& matrix) const {
  Tensor values(problem_.type, {matrix.placement->get_pattern().elements->get_nonzero_count()});
  matrix.placement->unpack(matrix.values, values);
  return values;
}

Timed<Tensor> DynamicFc::run(const BucketedMatrix& weights, Passes passes, Tensor left, Tensor right) const {
  Workload workload =
      lower(SparseFcLayer{weights.placement->get_pattern().elements, problem_.shape.m, problem_.type, false, passes});
  const SparseProduct step = workload.sparse_products.front();
  Tensors tensors = allocate_tensors(workload);
  tensors[step.left] = std::move(left);
  tensors[step.right] = std::move(right);
  const SparseChipPlan plan({config_, {}, std::move(workload)}, weights.placement, "the plan", false);
  require_feasible(plan.check_memory());
  Timing timing = run_plan(plan, tensors, {.threads = count_host_cores()});
  return {std::move(tensors[step.out]), std::move(timing)};
}

void DynamicFc::require_own(const BucketedMatrix& matrix) const {
  const PatternPlacement& placement = *matrix.placement;
  const auto traits = [](const SparseProblem& problem) {
    return std::tie(problem.shape.m, problem.shape.k, problem.shape.n, problem.shape.groups, problem.type,
                    problem.partials, problem.edge, problem.passes);
  };
  if (traits(placement.get_problem()) != traits(problem_) || placement.get_grid() != partition_config_.grid ||
      placement.get_encoding().size != partition_config_.bucket) {
    throw InputError("these weights were created for another plan");
  }
}

Timed<Tensor> DynamicFc::forward(const BucketedMatrix& weights, const PlacedInput& x) const {
  require_own(weights);
  return run(weights, {}, convert_checked(x.values, "x", problem_.shape.k), unpack_entries(weights));
}

Timed<Tensor> DynamicFc::grad_input(const BucketedMatrix& weights, const Tensor& dy) const {
  require_own(weights);
  return run(weights, {.forward = false, .grad_input = true}, convert_checked(dy, "dy", problem_.shape.n),
             unpack_entries(weights));
}

Timed<BucketedMatrix> DynamicFc::grad_weights(const BucketedMatrix& weights, const Tensor& dy,
                                              const PlacedInput& x) const {
  require_own(weights);
  if (!parameters_.grad_weights) throw InputError("the plan was made without grad_weights");
  auto [gradient, timing] =
      run(weights, {.forward = false, .grad_weights = true}, convert_checked(dy, "dy", problem_.shape.n),
          convert_checked(x.values, "x", problem_.shape.k));
  return {{weights.placement, weights.placement->pack(gradient)}, std::move(timing)};
}

SerialSplits DynamicFc::dense_grad_weights_serial_splits() const {
  const auto [m, k, n, groups] = problem_.shape;
  // The product is [inputs, batch] by [batch, outputs].
  const SerialSplits splits = compute_poplibs_serial_splits(config_, {k, m, n, groups}, problem_.type,
                                                            parameters_.partials, parameters_.memory_proportion);
  return {.groups = splits.groups, .k = splits.m, .n = splits.n};
}

const DynamicFc& DynamicFcCache::plan(const Hardware& hardware, const FcParameters& parameters) {
  const auto& [shape, max_nonzeros, block, type, partials, grad_weights, proportion, oversize] = parameters;
  std::string key =
      std::format("{} {} {} {} {} {} {} {}", format_shape({shape.groups, shape.m, shape.k, shape.n}), max_nonzeros,
                  block, get_name(type), get_name(partials), grad_weights, proportion, oversize);
  for (const auto& [name, setting] : hardware.parameters.get_entries())
    key += std::format(" {}={}", name, setting.text);
  return plans_.try_emplace(std::move(key), read_config(hardware), parameters).first->second;
}

}  // namespace tilebench::ipu::sparse
