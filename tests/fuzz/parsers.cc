#include "tests/fuzz/parsers.h"

#include <filesystem>

#include "gpu_validation/recording.h"
#include "src/base/files.h"
#include "src/base/npy.h"
#include "src/catalogue/tables.h"
#include "src/expr/syntax.h"
#include "src/import/pasted/pasted.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/lower/lower.h"
#include "src/notation/printed_layout.h"
#include "src/ptx/module.h"

namespace atomcheck {
namespace {

void Require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

// What a parser has made must be good input for the next.
template <typename Read>
void RequireReadable(const std::string& text, Read read) {
  try {
    read(text);
  } catch (const InputError& error) {
    Require(false, Cat("cannot read back ", text, ": ", error.what()));
  }
}

const Scope& Symbols() {
  static const Scope kSymbols = {{"n", Expr::Variable({"n", {1, kLargestSymbol}})},
                                 {"lane", Expr::Index("lane", 32)}};
  return kSymbols;
}

void TryLayout(std::string_view input) {
  const std::string text = ReadPrintedLayout(input).CuteText(16);
  const std::optional<Layout> layout = ParseTensorLayout(text, Symbols()).Concrete();
  if (!layout) return;
  RequireReadable(ToString(*layout), [&](const std::string& again) {
    Require(ParseLayout(again) == *layout, "printing changes " + again);
  });
  const int64_t last = layout->size() - 1;
  Require(Coalesce(*layout)(last) == (*layout)(last), "coalescing changes " + text);
  const Layout inverse = RightInverse(*layout);
  Require((*layout)(inverse(inverse.size() - 1)) == inverse.size() - 1, "no inverse of " + text);
  Composition(*layout, Complement(*layout, layout->cosize()));
}

void TryExpression(std::string_view input) {
  const Expr expr = ParseExpr(input, Symbols());
  ToString(expr);
  for (const int64_t value : {1, 7, 31}) {
    Assignment at;
    for (const auto& [name, symbol] : Symbols()) at.Set(symbol, value);
    const Int result = at(expr);
    const Bounds& bounds = expr.bounds();
    Require((bounds.low <= result || bounds.low == -kUnbounded) &&
                (result <= bounds.high || bounds.high == kUnbounded),
            "a value lies outside its bounds");
    Require(Substitute(expr, at.values()).Is(result), "substitution differs from evaluation");
  }
}

void TryPasted(std::string_view input) {
  for (const ImportOptions& options :
       {ImportOptions{}, ImportOptions{.type = "f16", .shape = {64, 32}}}) {
    const std::string document = ImportPasted(input, options).document;
    ParseToml(document);
    ReadDocument(document);
  }
}

void TryNpy(std::string_view input) {
  if (!IsNpy(input)) throw InputError("no magic");
  const NpyArray array = ParseNpy(input);
  Require(array.header_bytes <= std::ssize(input), "the data starts beyond the file");
  if (array.shape.size() > 64) return;
  RequireReadable(NpyHeader("<f2", array.shape), [&](const std::string& again) {
    Require(ParseNpy(again).shape == array.shape, "writing changes a shape");
  });
}

void TryRecordings(std::string_view input) {
  for (const Recording& recording : ParseRecordings(input)) {
    RequireReadable(ToJsonLine(recording), [](const std::string& again) {
      Require(ToJsonLine(ParseRecordings(again).at(0)) == again, "writing changes " + again);
    });
  }
}

void RequireResolved(const PtxModule& module, const PtxFunction& function,
                     const PtxOperand& operand) {
  using enum PtxOperand::Kind;
  const size_t count = operand.kind == kRegister   ? function.registers.size()
                       : operand.kind == kVariable ? module.variables.size()
                       : operand.kind == kFunction ? module.functions.size()
                                                   : function.instructions.size() + 1;
  Require(operand.index < count, "an operand names nothing");
  const bool needs_parts =
      operand.kind == kAddress || operand.kind == kVector || operand.kind == kPair;
  Require(!needs_parts || !operand.parts.empty(), "an operand has no parts");
  for (const PtxOperand& part : operand.parts) RequireResolved(module, function, part);
}

void TryPtx(std::string_view input) {
  PtxModule module;
  try {
    module = ReadPtx(input);
  } catch (const InputError& error) {
    Require(error.location().line > 0 && error.location().column > 0, "an error has no place");
    throw;
  }
  for (size_t i = 0; i < module.sources.size(); ++i)
    Require(!module.sources[i].inlined_at || *module.sources[i].inlined_at < i, "inlining loops");
  for (const PtxVariable& variable : module.variables) {
    Require(std::ssize(variable.initial_bytes) <= variable.size_bytes, "an initializer overflows");
    for (const PtxRelocation& relocation : variable.relocations)
      RequireResolved(module, {}, relocation.target);
  }
  for (const PtxFunction& function : module.functions) {
    for (const PtxOperand& parameter : function.parameters)
      RequireResolved(module, function, parameter);
    for (const PtxInstruction& instruction : function.instructions) {
      Require(!instruction.source || *instruction.source < module.sources.size(), "no such source");
      if (instruction.guard) RequireResolved(module, function, *instruction.guard);
      for (const PtxOperand& operand : instruction.operands)
        RequireResolved(module, function, operand);
    }
  }
  FindEntry(module, input.contains("fill") ? "fill<4>" : "");
}

std::vector<std::string> FilesIn(const char* folder, std::string_view ending) {
  std::vector<std::string> texts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_directory() && entry.path().string().ends_with(ending))
      texts.push_back(ReadFile(entry.path(), kLargestDocumentBytes));
  }
  return texts;
}

}  // namespace

bool Accepts(Parser parser, std::string_view input) {
  try {
    switch (parser) {
      case Parser::kLayouts:
        TryLayout(input);
        break;
      case Parser::kExpressions:
        TryExpression(input);
        break;
      case Parser::kPasted:
        TryPasted(input);
        break;
      case Parser::kNpy:
        TryNpy(input);
        break;
      case Parser::kRecordings:
        TryRecordings(input);
        break;
      case Parser::kDocuments:
        Lower(ReadDocument(input));
        break;
      case Parser::kPtx:
        TryPtx(input);
        break;
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<std::string> SeedsOf(Parser parser) {
  switch (parser) {
    case Parser::kLayouts: {
      std::vector<std::string> seeds = FilesIn("tests/data/pasted", "");
      std::erase_if(seeds, [](const std::string& text) { return text.size() > 400; });
      seeds.insert(seeds.end(), {"(4,(2,3)):(6,(3,1))", "(n,64):((n+8)*2,_1)",
                                 "Sw<3,4,3> o smem_ptr[16b](unset) o _8 o (8,64):(64,-1)"});
      return seeds;
    }
    case Parser::kExpressions:
      return {"lane % 16 * 0x20 + (lane / 16 ^ ~lane & 7) << 4u",
              "n >= 8 && !(n % 8) || -n < 0b1 ? min(n, 3) : ceil_div(n, lane + 1) >> lane"};
    case Parser::kPasted: {
      std::vector<std::string> seeds = FilesIn("tests/data/pasted", "");
      seeds.push_back(FilesIn("examples/logs", "").at(0));
      seeds.emplace_back(
          "BatchedTransposeLdsProblem<half_t, sequence<32, 32>, sequence<1, 2>, true, false>");
      return seeds;
    }
    case Parser::kNpy:
      return {NpyHeader("<f2", {3, 4}), NpyHeader("|u1", {5})};
    case Parser::kRecordings: {
      const std::string all = FilesIn("gpu_validation/recordings", "random.jsonl").at(0) +
                              std::string(CatalogueRecordings()[0].text);
      const std::vector<std::string_view> lines = Split(Trim(all), '\n');
      std::vector<std::string> seeds;
      for (size_t i = 0; i < lines.size(); i += 16) seeds.emplace_back(lines[i]);
      return seeds;
    }
    case Parser::kPtx:
      return FilesIn("tests/data/ptx", ".ptx");
    default: {
      std::vector<std::string> seeds = FilesIn("examples", ".toml");
      for (size_t rule = 0; rule < Spellings(Rule{}).size(); ++rule)
        seeds.push_back(PageOf(static_cast<Rule>(rule)).example);
      return seeds;
    }
  }
}

}  // namespace atomcheck
