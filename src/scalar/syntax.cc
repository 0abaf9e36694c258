#include "src/scalar/syntax.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "src/base/text.h"

namespace atomcheck::scalar {
namespace {

constexpr std::pair<std::string_view, std::string_view> kWordSets[] = {
    {"bits", "b16|b32|b64"},
    {"int", "u16|u32|u64|s16|s32|s64"},
    {"signed", "s16|s32|s64"},
    {"unsigned", "u16|u32|u64"},
    {"int32", "u32|s32"},
    {"long", "u32|u64|s32|s64"},
    {"anyint", "u8|u16|u32|u64|s8|s16|s32|s64"},
    {"any", "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"},
    {"half", "f16|f16x2"},
    {"bhalf", "bf16|bf16x2"},
    {"f8x2", "e4m3x2|e5m2x2"},
    {"f6f4x2", "e2m3x2|e3m2x2|e2m1x2"},
    {"rnd", "rn|rz|rm|rp"},
    {"irnd", "rni|rzi|rmi|rpi"},
    {"cmp", "eq|ne|lt|le|gt|ge"},
    {"ucmp", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs"},
    {"fcmp", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"bool", "and|or|xor"},
};

// A word that is not here, such as `rn` or `approx`, only chooses among definitions.
constexpr std::pair<std::string_view, uint64_t> kFlagsOfWords[] = {
    {"eq", MaskOf(kEqual)},
    {"ne", MaskOf(kLess, kGreater)},
    {"lt", MaskOf(kLess)},
    {"le", MaskOf(kLess, kEqual)},
    {"gt", MaskOf(kGreater)},
    {"ge", MaskOf(kGreater, kEqual)},
    {"lo", MaskOf(kLess)},
    {"ls", MaskOf(kLess, kEqual)},
    {"hi", MaskOf(kGreater, kHi)},
    {"hs", MaskOf(kGreater, kEqual)},
    {"equ", MaskOf(kEqual, kUnordered)},
    {"neu", MaskOf(kLess, kGreater, kUnordered)},
    {"ltu", MaskOf(kLess, kUnordered)},
    {"leu", MaskOf(kLess, kEqual, kUnordered)},
    {"gtu", MaskOf(kGreater, kUnordered)},
    {"geu", MaskOf(kGreater, kEqual, kUnordered)},
    {"num", MaskOf(kLess, kEqual, kGreater)},
    {"nan", MaskOf(kUnordered)},
    {"finite", MaskOf(kNormal, kSubnormal)},
    {"infinite", MaskOf(kInfinite)},
    {"number", MaskOf(kNormal, kSubnormal, kInfinite)},
    {"notanumber", MaskOf(kNotANumber)},
    {"normal", MaskOf(kNormal)},
    {"subnormal", MaskOf(kSubnormal)},
    {"rz", MaskOf(kRz)},
    {"rm", MaskOf(kRm)},
    {"rp", MaskOf(kRp)},
    {"rna", MaskOf(kRna)},
    {"rs", MaskOf(kRs)},
    {"rni", MaskOf(kToInteger)},
    {"rzi", MaskOf(kRz, kToInteger)},
    {"rmi", MaskOf(kRm, kToInteger)},
    {"rpi", MaskOf(kRp, kToInteger)},
    {"ftz", MaskOf(kFtz)},
    {"sat", MaskOf(kSat)},
    {"satfinite", MaskOf(kSatfinite)},
    {"relu", MaskOf(kRelu)},
    {"NaN", MaskOf(kKeepsNan)},
    {"xorsign", MaskOf(kXorsign)},
    {"abs", MaskOf(kAbs)},
    {"oob", MaskOf(kOob)},
    {"clamp", MaskOf(kClamp)},
    {"shiftamt", MaskOf(kShiftamt)},
    {"and", MaskOf(kAnd)},
    {"or", MaskOf(kOr)},
    {"xor", MaskOf(kXor)},
    {"f4e", MaskOf(kF4e)},
    {"b4e", MaskOf(kB4e)},
    {"rc8", MaskOf(kRc8)},
    {"ecl", MaskOf(kEcl)},
    {"ecr", MaskOf(kEcr)},
    {"rc16", MaskOf(kRc16)},
    {"add", MaskOf(kThenAdd)},
    {"min", MaskOf(kThenMin)},
    {"max", MaskOf(kThenMax)},
    {"e4m3x4", MaskOf(kE4m3x4)},
    {"e5m2x4", MaskOf(kE5m2x4)},
    {"e2m3x4", MaskOf(kE2m3x4)},
    {"e3m2x4", MaskOf(kE3m2x4)},
    {"e2m1x4", MaskOf(kE2m1x4)},
};

using WordList = std::vector<std::string_view>;

// A place in a mnemonic, for one of these words.
struct WordSlot {
  WordList words;
  bool is_optional = false;
  uint64_t types = 0;  // A bit for each PtxType among the words.
};

struct ParsedSyntax {
  WordList opcodes;
  std::vector<WordSlot> slots;
  const ScalarDefinition* definition = nullptr;
};

WordSlot ParseSlot(std::string_view text, bool is_optional) {
  WordSlot slot{.is_optional = is_optional};
  for (const std::string_view name : Split(text, '|')) {
    const auto* const set = std::ranges::find(kWordSets, name, [](auto& s) { return s.first; });
    for (const std::string_view word : Split(set == std::end(kWordSets) ? name : set->second, '|'))
      slot.words.push_back(word);
  }
  for (const std::string_view word : slot.words) {
    if (const auto type = PtxTypeNamed(word)) slot.types |= uint64_t{1} << static_cast<int>(*type);
  }
  return slot;
}

ParsedSyntax ParseSyntax(std::string_view text) {
  const WordList pieces = Split(text, '.');
  const auto bare = [](std::string_view piece) {
    return piece.substr(0, piece.find_first_of("{}"));
  };
  ParsedSyntax syntax{Split(bare(text.substr(0, text.find('.'))), '|'), {}};
  for (size_t i = 1; i < pieces.size(); ++i)
    syntax.slots.push_back(ParseSlot(bare(pieces[i]), pieces[i - 1].ends_with('{')));
  return syntax;
}

using SyntaxTable = std::map<std::string_view, std::vector<ParsedSyntax>>;

const SyntaxTable& SyntaxByOpcode() {
  static const SyntaxTable kTable = [] {
    SyntaxTable table;
    for (const ScalarDefinition* definition : AllDefinitions()) {
      ParsedSyntax syntax = ParseSyntax(definition->syntax);
      syntax.definition = definition;
      for (const std::string_view opcode : syntax.opcodes) table[opcode].push_back(syntax);
    }
    return table;
  }();
  return kTable;
}

// The words that follow the opcode.
struct SortedWords {
  std::vector<PtxType> types;
  WordList qualifiers;
};

bool Fits(const ParsedSyntax& syntax, const SortedWords& words) {
  size_t types = 0, qualifiers = 0;
  for (const WordSlot& slot : syntax.slots) {
    if (slot.types == 0) continue;
    if (types == words.types.size()) return false;
    if ((slot.types >> static_cast<int>(words.types[types++]) & 1) == 0) return false;
  }
  for (const WordSlot& slot : syntax.slots) {
    if (slot.types != 0) continue;
    const bool is_filled =
        std::ranges::find_first_of(words.qualifiers, slot.words) != words.qualifiers.end();
    if (!is_filled && !slot.is_optional) return false;
    qualifiers += is_filled ? 1 : 0;
  }
  if (types != words.types.size() || qualifiers != words.qualifiers.size()) return false;
  const auto allows = syntax.definition->traits.allows;
  return allows == nullptr || allows(words.types[0], words.types[1]);
}

uint64_t FlagsOf(const WordList& qualifiers) {
  uint64_t flags = 0;
  for (const std::string_view qualifier : qualifiers) {
    for (const auto& [word, mask] : kFlagsOfWords) flags |= word == qualifier ? mask : 0;
  }
  return flags;
}

PtxType OperandType(std::string_view name, const std::vector<PtxType>& named) {
  if (name == "T" || name == "U" || name == "V") return named.at(name[0] - 'T');
  if (name == "W") return static_cast<PtxType>(static_cast<int>(named.at(0)) + 1);
  if (name == "literal") return PtxType::kB8;
  return name == "carry" ? PtxType::kPred : PtxTypeNamed(name).value();
}

std::vector<OperandShape> ShapesOf(std::string_view operands, const std::vector<PtxType>& named) {
  using Kind = PtxOperand::Kind;
  std::vector<OperandShape> shapes;
  bool is_output = true;
  for (const std::string_view text : Split(operands, ' ')) {
    if (text == "=") {
      is_output = false;
      continue;
    }
    const Kind kind = text.starts_with('{') ? Kind::kVector
                      : text.contains('|')  ? Kind::kPair
                      : text == "carry"     ? Kind::kCarry
                      : text == "literal"   ? Kind::kInteger
                                            : Kind::kRegister;
    const WordList parts =
        kind == Kind::kVector ? Split(text.substr(1, text.size() - 2), ',') : Split(text, '|');
    shapes.push_back({kind, is_output, OperandType(parts.front(), named),
                      OperandType(parts.back(), named), parts.size()});
  }
  return shapes;
}

}  // namespace

std::vector<SyntaxMatch> MatchMnemonic(std::string_view mnemonic) {
  const auto found = SyntaxByOpcode().find(mnemonic.substr(0, mnemonic.find('.')));
  if (found == SyntaxByOpcode().end()) return {};
  const WordList pieces = Split(mnemonic, '.');
  SortedWords words;
  for (const std::string_view word : std::span(pieces).subspan(1)) {
    if (const std::optional<PtxType> type = PtxTypeNamed(word)) {
      words.types.push_back(*type);
    } else {
      words.qualifiers.push_back(word);
    }
  }
  std::vector<SyntaxMatch> matches;
  for (const ParsedSyntax& syntax : found->second) {
    if (!Fits(syntax, words)) continue;
    matches.push_back({syntax.definition, FlagsOf(words.qualifiers),
                       ShapesOf(syntax.definition->operands, words.types)});
  }
  return matches;
}

std::vector<const ScalarDefinition*> AllDefinitions() {
  std::vector<const ScalarDefinition*> all;
  for (const auto definitions :
       {IntegerDefinitions(), BitDefinitions(), VideoDefinitions(), FloatDefinitions(),
        ComparisonDefinitions(), ConversionDefinitions()}) {
    for (const ScalarDefinition& definition : definitions) all.push_back(&definition);
  }
  return all;
}

std::vector<std::string> MnemonicsOf(std::string_view syntax) {
  constexpr size_t kLongestSyntax = 200, kMostMnemonics = 1000;
  if (syntax.size() > kLongestSyntax) throw InputError("the syntax is too long");
  const ParsedSyntax parsed = ParseSyntax(syntax);
  std::vector<std::string> mnemonics(parsed.opcodes.begin(), parsed.opcodes.end());
  for (const WordSlot& slot : parsed.slots) {
    std::vector<std::string> longer;
    for (const std::string& start : mnemonics) {
      if (slot.is_optional) longer.push_back(start);
      for (const std::string_view word : slot.words) longer.push_back(Cat(start, '.', word));
    }
    if (longer.size() > kMostMnemonics) throw InputError("the syntax spells too many mnemonics");
    mnemonics = std::move(longer);
  }
  return mnemonics;
}

}  // namespace atomcheck::scalar
