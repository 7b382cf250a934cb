#include "sim/output/report.hpp"

#include "models/base/embedded.hpp"
#include "models/base/files.hpp"

namespace tilebench {

std::span<const EmbeddedFile> get_chart_library();
std::span<const EmbeddedFile> get_page_files();

namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>tilebench report</title>
<body>
<noscript>This report draws its charts with JavaScript.</noscript>
)";

void write_element(OutputFile& page, const std::string& tag, std::span<const EmbeddedFile> files,
                   std::string_view extension) {
  page.write("<" + tag + ">\n");
  for (const EmbeddedFile& file : files)
    if (file.name.ends_with(extension)) page.write(file.contents);
  page.write("</" + tag + ">\n");
}

/// In JSON a '<' can only be part of a string, so escaping each one keeps names from ending the script element.
void write_escaped(OutputFile& page, std::string_view json) {
  for (auto at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    page.write(json.substr(0, at));
    page.write("\\u003c");
    json.remove_prefix(at + 1);
  }
  page.write(json);
}

void write_data(OutputFile& page, const NamedResults& results) {
  const auto write = [&](std::string_view json) { write_escaped(page, json); };
  page.write(R"(<script type="application/json" class="results">)");
  write("{\"name\":" + quote_json(results.name) + ",\"file\":");
  ResultsWriter writer(write, results.file.set, results.file.axes);
  for (const Result& result : results.file.set.results) writer.add(result);
  writer.finish();
  page.write("}</script>\n");
}

}  // namespace

void write_report(const std::filesystem::path& path, const std::vector<NamedResults>& files) {
  OutputFile page(path);
  page.write(page_head);
  write_element(page, "style", get_page_files(), ".css");
  for (const NamedResults& results : files) write_data(page, results);
  write_element(page, "script", get_chart_library(), ".js");
  write_element(page, "script", get_page_files(), ".js");
  page.commit();
}

void write_report(const std::filesystem::path& path, const ResultSet& results) {
  write_report(path, std::vector<NamedResults>{{"", {results}}});
}

}  // namespace tilebench
