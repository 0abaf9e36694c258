#include "tests/support/oversized_inputs.h"

#include "src/base/text.h"

namespace atomcheck {
namespace {

// `head`, then `piece` so many times, then `tail`.
std::function<std::string()> Repeating(const std::string& head, const std::string& piece = "",
                                       int count = 0, const std::string& tail = "") {
  return [=] {
    std::string text = head;
    for (int i = 0; i < count; ++i) text += piece;
    return text + tail;
  };
}

}  // namespace

std::vector<OversizedInput> OversizedInputs() {
  const std::string ends =
      "from = { space = 'registers', bits = 32 }\nto = { space = 'registers', bits = 32 }\n";
  const std::string thirty = Repeating("[", "0,", 30, "]")();
  const std::string family = Cat("each = { x = ", thirty, ", y = ", thirty, " }\n", ends);
  return {
      {"bytes.toml", "at most 4194304 bytes", Repeating("#", std::string(1024, 'x'), 5000)},
      {"bytes.log", "larger than the limit", Repeating("", std::string(1024, 'x'), 66000)},
      {"lines.log", "at most 1000000 lines", Repeating("", std::string(1024, '\n'), 2000)},
      {"layouts.log", "at most 256 things", Repeating("", "(2,2):(2,1)\n", 1000)},
      {"values.toml", "at most 200000 values", Repeating("assume = [", "1,", 300000, "]")},
      {"entries.toml", "at most 1024 entries",
       Repeating("step = [", "{ barrier = true },", 2000, "]")},
      {"lists.toml", "depth of 32", Repeating("assume = ", "[", 100000)},
      {"key_parts.toml", "at most 16 parts",
       Repeating("assume = [", Repeating("{", "a.", 900, "a = [\n")(), 100)},
      {"key.toml", "at most 256 bytes",
       Repeating(std::string(1 << 20, 'k') + " = [", "1,", 100000, "]")},
      {"brackets.toml", "64 levels", Repeating("type = 'u8'\nglobal.A = '", "(", 100000, "'")},
      {"sum.toml", "1500 operators", Repeating("symbols.n = '?'\nassume = '", "n+", 100000, "1'")},
      {"rank.toml", "64 modes", Repeating("type = 'u8'\nglobal.A = '(", "2,", 100, "2)'")},
      {"extent.toml", "too large", Repeating("type = 'u8'\nglobal.A = '(4611686018427387904,8)'")},
      {"symbol.toml", "above 2^40", Repeating("symbols.n = '0..1099511627777'")},
      {"calls.toml", "2^21",
       Repeating("step = [{ instruction = 'ld.shared.b32', addresses = '0', calls = 32768, "
                 "launched_threads = 1024 }]")},
      {"tile.toml", "2^21",
       Repeating(
           "type = 'u8'\nglobal = { A = '(4096,4096)', B = '(4096,4096)' }\nstep = [{ from = 'A', "
           "to = 'B', atom = 'DefaultCopy', threads = '(1,1)', values = '(4096,4096)' }]")},
      {"instructions.toml", "at most 1024 instructions",
       Repeating(Cat("[instruction.a]\n", family, "[instruction.b]\n", family))},
      {"each.toml", "at most 16384 bytes",
       Repeating(
           Cat("[instruction.a]\neach.x = '", std::string(1 << 20, 'x'), "'\n", ends, "source = '"),
           "${x}", 100000, "'")},
  };
}

}  // namespace atomcheck
