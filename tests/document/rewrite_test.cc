#include "src/document/rewrite.h"

#include <filesystem>

#include "src/document/writer.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

std::string After(const std::string& text, const std::function<void(Document&)>& change) {
  const Document document = ReadDocument(text);
  Document changed = document;
  change(changed);
  const std::string rewritten = Rewritten(text, document, changed);
  EXPECT_EQ(DocumentText(ReadDocument(rewritten)), DocumentText(changed)) << rewritten;
  return rewritten;
}

TEST(Rewrite, NoChangeChangesNothing) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator("examples")) {
    if (entry.path().extension() != ".toml") continue;
    const std::string text = Contents(entry.path());
    EXPECT_EQ(After(text, [](Document&) {}), text);
  }
}

TEST(Rewrite, AKeyIsAddedInTheStyleOfItsTable) {
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"shared.s = '8:1'  # é", "shared.s = { layout = '8:1', align = 1024 }  # é"},
           {"shared.'é' = {layout='8:1'}", "shared.'é' = {layout='8:1', align = 1024}"},
           {"shared.s.layout = '8:1' # a\n",
            "shared.s.layout = '8:1' # a\nshared.s.align = 1024\n"},
           {"[shared.s]\r\n  layout = '8:1'\r\n",
            "[shared.s]\r\n  layout = '8:1'\r\n  align = 1024\r\n"},
           {"[shared]\ns = { align = 0x10, layout = '8:1' }",
            "[shared]\ns = { align = 1024, layout = '8:1' }"}}) {
    EXPECT_EQ(After("type = 'u8'\n" + before, [](Document& d) { d.tensors[0].align_bytes = 1024; }),
              "type = 'u8'\n" + after);
  }
}

TEST(Rewrite, AStepIsAddedInTheStyleOfItsList) {
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"step = [{expect_tx=0}, {expect_tx=0x0}]",
            "step = [{expect_tx=0}, { barrier = true }, {expect_tx=0x0}]"},
           {"step = [\n  {expect_tx=0}, # a\n  {expect_tx=0}\n]",
            "step = [\n  {expect_tx=0}, # a\n  { barrier = true },\n  {expect_tx=0}\n]"},
           {"[[step]]\nexpect_tx = 0 # a\n\n# b\n[[step]]\nexpect_tx = 0",
            "[[step]]\nexpect_tx = 0 # a\n\n[[step]]\nbarrier = true\n\n# b\n[[step]]\nexpect_tx = "
            "0"}}) {
    EXPECT_EQ(
        After(before,
              [](Document& d) { d.steps.insert(d.steps.begin() + 1, {.action = BarrierStep{}}); }),
        after);
  }
}

TEST(Rewrite, AStepMovesUpWithItsSpelling) {
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"step = [{barrier=true}, {barrier=true}, {expect_tx=0x0}]",
            "step = [{barrier=true}, { expect_tx = 0x0 }, {barrier=true},]"},
           {"step = [\n  {barrier=true},\n  {barrier=true}, # a\n  {expect_tx=0},\n  "
            "{expect_tx=1},\n]",
            "step = [\n  {barrier=true},\n  { expect_tx = 0 },\n  {barrier=true}, # a\n  "
            "{expect_tx=1},\n]"},
           {"[[step]]\nbarrier = true\n\n[[step]]\nbarrier = true # a\n\n[[step]]\nexpect_tx = 0\n",
            "[[step]]\nbarrier = true\n\n[[step]]\nexpect_tx = 0\n\n[[step]]\nbarrier = true # "
            "a\n"}}) {
    EXPECT_EQ(After(before, [](Document& d) { std::swap(d.steps[1], d.steps[2]); }), after);
  }
}

TEST(Rewrite, WhatIsNotChangedKeepsItsSpelling) {
  const std::string text =
      "symbols = { B = 8 }\ntensor_map.m = { dtype = 'u8', dims = ['4 * B', 0x10], strides = [32], "
      "box = ['2*B', 4] }";
  EXPECT_EQ(After(text, [](Document& d) { d.maps[0].map.box[1] = 2; }),
            Changed(text, ", 4]", ", 2]"));
}

TEST(Rewrite, SymbolsAndAssumptionsGoWhereTheyAreRead) {
  const auto restrict = [](Document& d) {
    d.assumptions.push_back({d.symbols[0] >= 64});
    d.tensors[0].layout.modes[0][0].stride = 2;
  };
  for (const char* head : {"", "symbols.n = '?'\n", "symbols.n = '?'\nassume = 'n > 1' # a\n",
                           "assume = []\n[symbols]\nn = '?'\n"})
    EXPECT_THAT(After(Cat("# title\ntype = 'u8'\n", head, "[global]\nA = '?:1'\n"), restrict),
                testing::StartsWith("# title\n"));
}

}  // namespace
}  // namespace atomcheck
