
#include <algorithm>
#include <array>
#include <print>

#include "models/base/text.hpp"
#include "sim/api/listings.hpp"
#include "sim/cli/command.hpp"
#include "sim/cli/json_output.hpp"

#include "sim/output/csv.hpp"

#include "sim/output/table/text_table.hpp"

namespace tilebench {
namespace {

Listing list_selected_parameters(const Arguments& arguments) {
  if (arguments.get_values("hardware").empty()) throw InputError("list parameters needs --hardware NAME");
  return list_parameters(load_single_hardware(arguments, ""));
}

/// Empty if the arguments name no hardware.
std::string read_family(const Arguments& arguments) {
  return arguments.get_values("hardware").empty() ? "" : load_single_hardware(arguments, "").family;
}

struct Topic {
  const char* name;
  Listing (*rows)(const Arguments&);
};

constexpr std::array topics{
    Topic{"hardware", [](const Arguments&) { return list_presets(); }},
    Topic{"parameters", list_selected_parameters},
    Topic{"strategies", [](const Arguments& arguments) { return list_strategies(read_family(arguments)); }},
    Topic{"scenarios", [](const Arguments&) { return list_scenarios(); }},
    Topic{"ops", [](const Arguments&) { return list_ops(); }},
    Topic{"keys", [](const Arguments&) { return list_op_keys(); }},
    Topic{"counters", [](const Arguments& arguments) { return list_counters(read_family(arguments)); }}};

std::vector<std::string> list_topic_names() {
  std::vector<std::string> names;
  std::ranges::transform(topics, std::back_inserter(names), &Topic::name);
  return names;
}

std::string format_listing_table(const Listing& rows) {
  TextTable table(rows[0]);
  std::for_each(rows.begin() + 1, rows.end(), [&](const auto& row) { table.add(row); });
  return table.render();
}

std::string format_listing_csv(Listing rows) {
  std::string text;
  for (auto& row : rows) {
    for (std::string& cell : row) cell = escape_csv_field(cell);
    text += join(row, ",") + '\n';
  }
  return text;
}

std::string format_listing_json(const std::string& topic, const Listing& rows) {
  JsonOutput objects = JsonOutput::array();
  for (const auto& row : std::span(rows).subspan(1)) {
    JsonOutput& object = objects.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) object[rows[0][column]] = row[column];
  }
  return format_json(JsonOutput{{topic, std::move(objects)}});
}

int list(const Arguments& arguments) {
  const Topic& topic = topics.at(Settings{{"list", arguments.operands[0]}}.get_choice("list", list_topic_names()));
  const Listing rows = topic.rows(arguments);
  const OutputFormat format = read_output_format(arguments);
  std::print("{}", format == OutputFormat::table ? format_listing_table(rows)
                   : format == OutputFormat::csv ? format_listing_csv(rows)
                                                 : format_listing_json(topic.name, rows));
  return 0;
}

}  // namespace

Command make_list_command() {
  return {"list",
          join(list_topic_names(), "|"),
          "Show what there is",
          {"list hardware", "list parameters --hardware pulp-open"},
          list_hardware_options(),
          list};
}

}  // namespace tilebench
