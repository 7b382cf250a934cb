#include "sim/import/onnx/local_functions.hpp"

#include <google/protobuf/unknown_field_set.h>

#include <format>
#include <map>

#include "models/base/errors.hpp"

namespace tilebench {
namespace {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The contents of a field that the generated code does not know, because a later ONNX version added it.
template <class Proto>
std::vector<std::string> read_unknown_field(const Proto& proto, int number) {
  std::vector<std::string> contents;
  const google::protobuf::UnknownFieldSet& fields = proto.unknown_fields();
  for (int index = 0; index < fields.field_count(); ++index) {
    const auto& field = fields.field(index);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      contents.push_back(field.length_delimited());
  }
  return contents;
}

/// Binds the names and attributes in a copy of a function's body to one call.
class CallBinding {
 public:
  CallBinding(const onnx::FunctionProto& function, const onnx::NodeProto& call, std::string prefix)
      : prefix_(std::move(prefix)) {
    constexpr int default_attributes_field = 11;
    for (int index = 0; index < function.input_size(); ++index)
      names_[function.input(index)] = index < call.input_size() ? call.input(index) : "";
    for (int index = 0; index < std::min(function.output_size(), call.output_size()); ++index) {
      if (!call.output(index).empty()) names_[function.output(index)] = call.output(index);
    }
    for (const std::string& bytes : read_unknown_field(function, default_attributes_field)) {
      if (onnx::AttributeProto attribute; attribute.ParseFromString(bytes)) attributes_[attribute.name()] = attribute;
    }
    for (const auto& attribute : call.attribute()) attributes_[attribute.name()] = attribute;
  }

  void bind_nodes(NodeProtos& nodes) const {
    for (onnx::NodeProto& node : nodes) {
      node.set_name(prefix_ + (node.name().empty() ? node.op_type() : node.name()));
      for (std::string& name : *node.mutable_input()) rename_value(name);
      for (std::string& name : *node.mutable_output()) rename_value(name);
      for (onnx::AttributeProto attribute : std::exchange(*node.mutable_attribute(), {})) {
        if (attribute.has_g()) bind_graph(*attribute.mutable_g());
        if (attribute.ref_attr_name().empty()) {
          *node.add_attribute() = std::move(attribute);
        } else if (const auto bound = attributes_.find(attribute.ref_attr_name()); bound != attributes_.end()) {
          (*node.add_attribute() = bound->second).set_name(attribute.name());
        }
      }
    }
  }

 private:
  void rename_value(std::string& name) const {
    if (!name.empty()) name = names_.contains(name) ? names_.at(name) : prefix_ + name;
  }

  void bind_graph(onnx::GraphProto& graph) const {
    for (auto* values : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
      for (auto& value : *values) rename_value(*value.mutable_name());
    }
    for (auto& tensor : *graph.mutable_initializer()) rename_value(*tensor.mutable_name());
    bind_nodes(*graph.mutable_node());
  }

  std::string prefix_;
  std::map<std::string, std::string> names_;
  std::map<std::string, onnx::AttributeProto> attributes_;
};

class FunctionInliner {
 public:
  FunctionInliner(const onnx::ModelProto& model, const std::filesystem::path& path) : path_(path) {
    constexpr int overload_field = 13;
    for (const auto& function : model.functions())
      functions_[{function.domain(), function.name(), read_unknown_field(function, overload_field)}] = &function;
  }

  void inline_calls(NodeProtos& nodes, int depth) {
    constexpr int overload_field = 8;
    constexpr int max_depth = 64;
    constexpr int max_inlined_nodes = 1'000'000;
    if (depth > max_depth || inlined_node_count_ > max_inlined_nodes) {
      throw InputError(std::format("{}: local functions nest more than {} deep, or expand to more than {} nodes",
                                   path_.string(), max_depth, max_inlined_nodes));
    }
    for (onnx::NodeProto& node : std::exchange(nodes, {})) {
      const auto function = functions_.find({node.domain(), node.op_type(), read_unknown_field(node, overload_field)});
      if (function == functions_.end()) {
        for (auto& attribute : *node.mutable_attribute()) {
          if (attribute.has_g()) inline_calls(*attribute.mutable_g()->mutable_node(), depth + 1);
        }
        *nodes.Add() = std::move(node);
        continue;
      }
      NodeProtos body = function->second->node();
      inlined_node_count_ += body.size();
      const std::string prefix =
          std::format("{}#{}/", node.name().empty() ? node.op_type() : node.name(), ++call_count_);
      CallBinding(*function->second, node, prefix).bind_nodes(body);
      inline_calls(body, depth + 1);
      nodes.MergeFrom(body);
    }
  }

 private:
  /// Domain, name and overload.
  using FunctionKey = std::tuple<std::string, std::string, std::vector<std::string>>;

  const std::filesystem::path& path_;
  std::map<FunctionKey, const onnx::FunctionProto*> functions_;
  int call_count_ = 0;
  int inlined_node_count_ = 0;
};

}  // namespace

void inline_local_functions(const onnx::ModelProto& model, onnx::GraphProto& graph, const std::filesystem::path& path) {
  if (!model.functions().empty()) FunctionInliner(model, path).inline_calls(*graph.mutable_node(), 0);
}

}  // namespace tilebench
