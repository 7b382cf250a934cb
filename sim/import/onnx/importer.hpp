// Converts an ONNX model to the graph IR.
#pragma once

#include "kernels/ir/graph.hpp"
#include "sim/import/onnx/model.hpp"

namespace tilebench {

struct ImportedModel {
  Graph graph;  ///< It has no group for a node that only computes constants.
  std::vector<std::string> notes;
};

struct GivenInput {
  Tensor values;
  std::string file;
};

/// Symbolic sizes come from `dims`, or else from the shapes of the given inputs, which may also replace initializers.
ImportedModel import_model(const OnnxModel& model, const std::map<std::string, Index>& dims,
                           const std::map<std::string, GivenInput>& given = {});

}  // namespace tilebench
