// Runs each file under passes/. Its header comments say what must happen:
//
//   # passes: fc_fuse_pass             the passes to run, or `all`
//   # target: graphfuse paddle-cpu     starts what is expected for these targets; may be repeated
//   # ops: fc=1 relu=2                 every op that is left, sorted, or `unchanged`
//   # refusal: is also an output       a piece of a near miss that must be reported; optional
//
// The numbers are always compared too, and a second optimization must change nothing.
#include <filesystem>
#include <iterator>
#include <sstream>

#include "graphfuse/ir/text.h"
#include "support.h"

namespace graphfuse {
namespace {

namespace fs = std::filesystem;

struct Expectation {
  std::optional<Strings> passes;
  Strings targets;
  std::string ops;
  Strings refusals;
};

Strings Words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<Expectation> ReadHeader(const std::string& text) {
  std::vector<Expectation> expectations;
  std::optional<Strings> passes;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line) && line.starts_with('#');) {
    const std::string key = line.substr(0, line.find(':'));
    const std::string value = line.substr(std::min(line.size(), key.size() + 2));
    if (key == "# passes") passes = value == "all" ? std::nullopt : std::optional(Words(value));
    if (key == "# target") expectations.push_back({passes, Words(value)});
    if (key == "# ops") expectations.at(expectations.size() - 1).ops = value;
    if (key == "# refusal") expectations.at(expectations.size() - 1).refusals.push_back(value);
  }
  return expectations;
}

void Check(const std::string& text, const Expectation& expected, const std::string& target) {
  const OptimizeOptions options{.target = target, .passes = expected.passes, .explain = true};
  Model original = Must(ParseModel(text)), optimized = Must(ParseModel(text));
  const Report report = Must(Optimize(optimized, options));
  const std::string once = TextOf(optimized), misses = Join(report.near_misses, &NearMiss::ToString, "\n");
  SCOPED_TRACE(fmt::format("target {}\n{}", target, PrintGraph(*optimized.graph, {.max_elements = 0})));
  EXPECT_EQ(OpsOf(optimized), expected.ops == "unchanged" ? OpsOf(original) : expected.ops) << misses;
  for (const std::string& refusal : expected.refusals) EXPECT_THAT(misses, HasSubstr(refusal));
  ExpectSameNumbers(std::move(original), std::move(optimized));

  Model again = Must(ParseModel(once));
  Must(Optimize(again, options));
  EXPECT_EQ(TextOf(again), TextOf(Must(ParseModel(once))));
}

fs::path Folder() { return fs::path(GRAPHFUSE_TESTS_DIR) / "passes"; }

Strings FileStems() {
  Strings stems;
  for (const fs::path& file : fs::directory_iterator(Folder())) stems.push_back(file.stem());
  std::ranges::sort(stems);
  return stems;
}

class PassFile : public testing::TestWithParam<std::string> {};

TEST_P(PassFile, Holds) {
  const std::string text = Must(ReadTextFile(Folder() / (GetParam() + ".gf")));
  const std::vector<Expectation> expectations = ReadHeader(text);
  ASSERT_FALSE(expectations.empty());
  for (const Expectation& expected : expectations) {
    ASSERT_FALSE(expected.targets.empty());
    for (const std::string& target : expected.targets) Check(text, expected, target);
  }
}

INSTANTIATE_TEST_SUITE_P(, PassFile, testing::ValuesIn(FileStems()), [](const auto& each) { return each.param; });

}  // namespace
}  // namespace graphfuse
