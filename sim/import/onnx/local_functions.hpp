#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

namespace tilebench {

/// Replaces each call of a function of `model`, in `graph` and its subgraphs, with the function's nodes.
/// Throws InputError, naming `path`, for recursion or for more than a million inlined nodes.
void inline_local_functions(const onnx::ModelProto& model, onnx::GraphProto& graph, const std::filesystem::path& path);

}  // namespace tilebench
