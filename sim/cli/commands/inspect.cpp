
#include <algorithm>
#include <print>

#include "models/base/text.hpp"
#include "sim/api/inspect.hpp"
#include "sim/cli/command.hpp"
#include "sim/cli/json_output.hpp"
#include "sim/output/csv.hpp"
#include "sim/output/table/text_table.hpp"

namespace tilebench {
namespace {

/// groups, m, k and n; or four empty cells.
std::vector<std::string> format_sizes(const LayerSummary& layer) {
  if (!layer.shape) return std::vector<std::string>(4);
  const auto [m, k, n, groups] = *layer.shape;
  return {std::to_string(groups), std::to_string(m), std::to_string(k), std::to_string(n)};
}

std::string format_inspection_table(const Inspection& inspection) {
  TextTable table({"layer", "op", ">groups", ">m", ">k", ">n", ">MACs", "note"});
  Index total = 0;
  for (const LayerSummary& layer : inspection.layers) {
    const auto sizes = format_sizes(layer);
    table.add({escape_control_characters(layer.name), escape_control_characters(layer.op), sizes[0], sizes[1], sizes[2],
               sizes[3], layer.shape ? format_thousands(layer.macs) : "", escape_control_characters(layer.note)});
    if (__builtin_add_overflow(total, layer.macs, &total)) throw InputError("the layers have more than 2^63 MACs");
  }
  table.add({"total", "", "", "", "", "", format_thousands(total), ""});
  return table.render();
}

std::string format_inspection_csv(const Inspection& inspection) {
  std::string text = "name,op,groups,m,k,n,macs,note\n";
  for (const LayerSummary& layer : inspection.layers) {
    text += std::format("{},{},{},{},{}\n", escape_csv_field(layer.name), escape_csv_field(layer.op),
                        join(format_sizes(layer), ","), layer.macs, escape_csv_field(layer.note));
  }
  return text;
}

std::string format_inspection_json(const Inspection& inspection) {
  JsonOutput layers = JsonOutput::array();
  for (const LayerSummary& layer : inspection.layers) {
    JsonOutput json{{"name", layer.name}, {"op", layer.op}, {"macs", layer.macs}};
    if (const auto& shape = layer.shape)
      json.update({{"groups", shape->groups}, {"m", shape->m}, {"k", shape->k}, {"n", shape->n}});
    if (!layer.note.empty()) json["note"] = layer.note;
    layers.push_back(std::move(json));
  }
  return format_json(JsonOutput{{"layers", std::move(layers)}});
}

int inspect(const Arguments& arguments) {
  const OutputFormat format = read_output_format(arguments);
  const Inspection inspection = inspect_scenario(read_scenario(arguments));
  std::print("{}", (format == OutputFormat::table ? format_inspection_table
                    : format == OutputFormat::csv ? format_inspection_csv
                                                  : format_inspection_json)(inspection));
  for (const std::string& note : inspection.notes) std::print(stderr, "{}\n", escape_control_characters(note));
  return 0;
}

std::vector<OptionInfo> list_inspect_options() {
  std::vector<OptionInfo> options = list_scenario_options();
  std::erase_if(options, [](const OptionInfo& option) {
    return option.key != "dim" && option.key != "input" && option.key != "format";
  });
  return options;
}

}  // namespace

Command make_inspect_command() {
  return {"inspect",
          "FILE",
          "Show the layers in a file, without simulating",
          {"inspect resnet50", "inspect model.onnx --dim N=1", "inspect topology.csv --format json"},
          list_inspect_options(),
          inspect};
}

}  // namespace tilebench
