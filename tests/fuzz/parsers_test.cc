#include "tests/fuzz/parsers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "src/base/files.h"
#include "src/base/random.h"

namespace atomcheck {
namespace {

TEST(Parsers, TakeTheirSeedsAndSurviveDamageToThem) {
  for (size_t number = 0; number < Spellings(Parser{}).size(); ++number) {
    const auto parser = static_cast<Parser>(number);
    const std::vector<std::string> seeds = SeedsOf(parser);
    EXPECT_GE(std::ranges::count_if(seeds,
                                    [&](const std::string& seed) { return Accepts(parser, seed); }),
              2)
        << ToString(parser);
    Random random(number);
    int refused = 0;
    for (int i = 0; i < 100; ++i) {
      std::string input = random.Among(seeds);
      input.replace(random.Between(0, std::ssize(input)), random.Between(0, 3),
                    random.Pick<std::string>({"", "0", "-", "(", "\xFF", "9223372036854775807"}));
      refused += !Accepts(parser, input);
    }
    EXPECT_GT(refused, 5) << ToString(parser);
  }
}

// Each file once crashed or hung the parser whose name it starts with.
TEST(Parsers, SurviveWhatFuzzingFound) {
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/fuzz_findings")) {
    const std::string name = entry.path().filename();
    EXPECT_NO_THROW(Accepts(ParseSpelling<Parser>(Split(name, '-')[0], "parser"),
                            ReadFile(entry.path(), INT32_MAX)))
        << name;
  }
}

}  // namespace
}  // namespace atomcheck
