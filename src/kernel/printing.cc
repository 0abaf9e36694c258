// printf, and the words of a failed assert.
#include <cstdio>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr size_t kMostPrintedBytes = 16 << 20;
constexpr size_t kLongestConversion = 4096;

// Reads what one lane has passed.
class ArgumentReader {
 public:
  ArgumentReader(Turn& turn, int lane) : turn_(turn), lane_(lane) {}

  uint64_t Passed(const action::Passed& passed) {
    return passed.reg ? turn_.warp.registers.Value(*passed.reg, lane_)
                      : NumberAt({Window::kLocal, passed.address},
                                 std::min<size_t>(passed.size_bytes, sizeof(uint64_t)));
  }
  uint64_t NumberAt(uint64_t address, size_t count) {
    return NumberAt(Resolve(turn_, Window::kGeneric, address), count);
  }
  std::string TextAt(uint64_t address) {
    if (address == 0) return "(null)";
    std::string text;
    while (const auto character = static_cast<char>(NumberAt(address + text.size(), 1)))
      text += character;
    return text;
  }

 private:
  uint64_t NumberAt(const Pointer& pointer, size_t count) {
    Scratch<sizeof(uint64_t)> number;
    const Data into = number.data();
    ReadMemory(turn_, AccessorOf(turn_, lane_, {}), pointer, count, &into);
    return into.Value(count);
  }

  Turn& turn_;
  int lane_;
};

template <typename Value>
std::string Converted(const std::string& conversion, Value value) {
  std::array<char, kLongestConversion> text{};
  std::snprintf(text.data(), text.size(), conversion.c_str(), value);
  return text.data();
}

// The arguments lie one after another, each at a multiple of its size.
class Formatter {
 public:
  Formatter(ArgumentReader& reader, uint64_t arguments) : reader_(reader), next_(arguments) {}

  std::string Format(std::string_view rest) {
    std::string text;
    for (size_t first = rest.find('%'); first != std::string_view::npos; first = rest.find('%')) {
      const size_t last = rest.find_first_not_of("#0- +123456789.*hlzjt", first + 1);
      if (last == std::string_view::npos) break;
      text += Cat(rest.substr(0, first), Convert(rest.substr(first, last - first), rest[last]));
      rest.remove_prefix(last + 1);
    }
    return text += rest;
  }
  int taken() const { return taken_; }

 private:
  uint64_t Take(size_t count) {
    ++taken_;
    next_ = (next_ + count - 1) / count * count + count;
    return reader_.NumberAt(next_ - count, count);
  }

  std::string Convert(std::string_view options, char letter) {
    std::string shape;
    for (const char option : options) {
      if (!std::string_view("hlzjt").contains(option))
        shape += option == '*' ? Cat(static_cast<int32_t>(Take(sizeof(int32_t))))
                               : std::string(1, option);
    }
    if (letter == '%') return "%";
    if (letter == 's')
      return Converted(shape + letter, reader_.TextAt(Take(sizeof(uint64_t))).c_str());
    if (letter == 'p')
      return Converted(shape + letter, std::bit_cast<void*>(Take(sizeof(uint64_t))));
    if (std::string_view("aAeEfFgG").contains(letter))
      return Converted(shape + letter, std::bit_cast<double>(Take(sizeof(double))));
    if (!std::string_view("cdiouxX").contains(letter)) return Cat(options, letter);
    if (letter != 'c' && options.find_first_of("lzjt") != std::string_view::npos)
      return Converted(shape + 'l' + letter, Take(sizeof(uint64_t)));
    return Converted(shape + (letter != 'c' && options.contains('h') ? "h" : "") + letter,
                     static_cast<uint32_t>(Take(sizeof(uint32_t))));
  }

  ArgumentReader& reader_;
  uint64_t next_;
  int taken_ = 0;
};

}  // namespace

LaneMask Execute(const action::Print& print, Turn& turn) {
  std::string& printed = turn.run.findings.outcome.printed;
  for (const int lane : LanesOf(turn.lanes)) {
    ArgumentReader reader(turn, lane);
    Formatter formatter(reader, reader.Passed(print.arguments));
    const std::string text = formatter.Format(reader.TextAt(reader.Passed(print.format)));
    if (printed.size() < kMostPrintedBytes) printed += text;
    if (print.result && print.result->reg)
      turn.warp.registers.Set(*print.result->reg, lane, formatter.taken());
    if (!print.result || print.result->reg) continue;
    Scratch<sizeof(int32_t)> count;
    count.data().Set(formatter.taken(), {}, sizeof(int32_t));
    WriteMemory(turn, AccessorOf(turn, lane, {Effect::kWrite}),
                {Window::kLocal, print.result->address}, sizeof(int32_t), count.data());
  }
  return turn.lanes;
}

LaneMask Execute(const action::Trap& trap, Turn& turn) {
  ArgumentReader reader(turn, FirstLane(turn.lanes));
  turn.run.findings.outcome.has_failed_assertion = trap.assertion.has_value();
  const std::string what =
      trap.assertion
          ? Cat("the assertion `", reader.TextAt(reader.Passed(*trap.assertion)), "` fails for ")
          : "a trap is reached by ";
  turn.run.findings.Fault(Rule::kInvalidUse, Consequence::kLaunchFailure, turn.pc,
                          what + turn.Who(turn.lanes));
}

}  // namespace atomcheck
