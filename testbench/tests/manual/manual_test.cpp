// The manual's commands run, and its links lead somewhere.
#include <regex>

#include "models/base/text.hpp"
#include "support/test.hpp"
#include "support/workspace.hpp"

namespace tilebench::test {
namespace {
namespace fs = std::filesystem;

/// The lines inside all code blocks of one language.
std::vector<std::string> extract_fenced_lines(const std::string& page, const std::string& language) {
  std::vector<std::string> lines;
  bool inside = false;
  std::istringstream text(page);
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("```")) {
      inside = line == "```" + language;
    } else if (inside) {
      lines.push_back(line);
    }
  }
  return lines;
}

std::string remove_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

void run_tutorial(const std::string& name) {
  const std::string page = read_file(get_source_directory() / "docs/guide" / name);
  const std::string output = Workspace().capture_output("set -e\n" + join(extract_fenced_lines(page, "sh"), "\n"));
  const std::vector<std::string> shown = extract_fenced_lines(page, "text");
  REQUIRE_FALSE(shown.empty());
  INFO(output);
  for (const std::string& line : shown) {
    INFO("The tutorial shows: " << line);
    CHECK(remove_spaces(output).contains(remove_spaces(line)));
  }
}

std::vector<std::string> list_anchors(const fs::path& page) {
  std::vector<std::string> anchors;
  for (const std::string& line : split(read_file(page), '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor = std::regex_replace(to_lowercase(line), std::regex("^#+ |[^a-z0-9 -]"), "");
    std::ranges::replace(anchor, ' ', '-');
    anchors.push_back(anchor);
  }
  return anchors;
}

}  // namespace

TEST_CASE("the tutorial on scenarios prints what it shows") { run_tutorial("run-a-scenario.md"); }
TEST_CASE("the tutorial on strategies prints what it shows") { run_tutorial("compare-strategies.md"); }
#if TILEBENCH_RTL
TEST_CASE("the tutorial on co-verification prints what it shows") { run_tutorial("co-verify.md"); }
#endif

TEST_CASE("every link in the manual leads to a file and a heading") {
  std::vector<fs::path> pages{get_source_directory() / "README.md"};
  for (const fs::path& file : fs::recursive_directory_iterator(get_source_directory() / "docs")) {
    if (file.extension() == ".md") pages.push_back(file);
  }
  const std::regex link(R"(\]\(([\w./-]*)(?:#([\w-]+))?\))");
  for (const fs::path& page : pages) {
    const std::string text = read_file(page);
    for (std::sregex_iterator match(text.begin(), text.end(), link); match != std::sregex_iterator(); ++match) {
      INFO(page << " links to " << match->str());
      const fs::path target = match->length(1) == 0 ? page : page.parent_path() / match->str(1);
      REQUIRE(exists(target));
      if (match->length(2) > 0) CHECK(std::ranges::count(list_anchors(target), match->str(2)) == 1);
    }
  }
}

}  // namespace tilebench::test
