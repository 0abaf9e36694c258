// Layouts beyond CuTe's: Triton's families, and formulas.
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

// The bases are those that Triton 3.6 gives.
TEST(TritonLayouts, HaveTritonsBases) {
  const std::string corpus = Contents("tests/data/triton_layouts.jsonl");
  const std::vector<std::string_view> lines = Split(Trim(corpus), '\n');
  for (size_t i = 0; i < lines.size(); i += Setting("ATOMCHECK_STRIDE", 1)) {
    const auto known = nlohmann::json::parse(lines[i]);
    if (known["bases"].contains("row")) continue;
    const Ran ran = Atomcheck(
        {"show", "--format=json", "--shape", Join(known["shape"].get<std::vector<int64_t>>(), "x"),
         "--type", known["type"], Scratch("layout.txt", known["text"].get<std::string>())});
    ASSERT_EQ(ran.status, 0) << lines[i] << ran.err;
    const auto shown = nlohmann::json::parse(ran.out);
    for (const auto& [axis, bases] : known["bases"].items())
      EXPECT_EQ(shown["bases"].value(axis, nlohmann::json::array()), bases) << lines[i];
    EXPECT_EQ(shown.value("padding", nlohmann::json()), known.value("padding", nlohmann::json()))
        << lines[i];
  }
}

// An 8 x 32 tile of f32 is filled four elements at a time, which is right if each four lie in
// order, aligned, and apart from the others.
TEST(FormulaLayouts, HaveTheVerdictThatTheirOffsetsGive) {
  std::mt19937 random(Setting("ATOMCHECK_SEED", 7));
  int proved = 0, cases = 0;
  for (; cases < 40; ++cases) {
    const auto pick = [&](std::vector<int> among) { return among[random() % among.size()]; };
    const int pitch = pick({32, 32, 36, 28, 34}), twist = pick({0, 4, 4, 8, 2}),
              period = pick({2, 3, 4}), turn = pick({0, 4, 12, 1}), pad = pick({0, 0, 4, 2});
    const auto offset_of = [&](int r, int c) {
      return pitch * r + ((c ^ r % period * twist) + turn * r) % 32 + r / 3 * pad;
    };
    const std::string formula = Cat("(r:8, c:32) -> ", pitch, " * r + ((c ^ r % ", period, " * ",
                                    twist, ") + ", turn, " * r) % 32 + r / 3 * ", pad);
    std::set<int> offsets;
    bool is_right = true;
    for (int i = 0; i < 256; ++i) {
      const int offset = offset_of(i / 32, i % 32), first = offset_of(i / 32, i % 32 / 4 * 4);
      is_right =
          offsets.insert(offset).second && first % 4 == 0 && offset == first + i % 4 && is_right;
    }
    const Report report =
        Verified(Cat("type = 'f32'\nglobal.A = '(8,32):(32,1)'\nshared.s = '", formula,
                     "'\nstep = [{ from = 'A', to = 's', atom = 'cp.async.cg.shared.global', "
                     "threads = '(8,8):(8,1)', values = '(1,4)' }]"));
    EXPECT_EQ(report.verdict, is_right ? Verdict::kProved : Verdict::kRefuted) << formula;
    proved += is_right;
  }
  EXPECT_THAT(proved, testing::AllOf(testing::Gt(0), testing::Lt(cases)));
}

}  // namespace
}  // namespace atomcheck
