// A module's directives and functions.
#include <map>
#include <utility>

#include "src/base/text.h"
#include "src/ptx/constant.h"
#include "src/ptx/module.h"
#include "src/ptx/reading.h"
#include "src/ptx/sources.h"

namespace atomcheck {
namespace {

void RefuseOtherFormats(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kFormats = {{
      {"\177ELF", "a cubin or another compiled file, not PTX; `nvcc -ptx` writes PTX"},
      {"\x50\xED\x55\xBA", "a fatbin, not PTX; `cuobjdump -xptx all` takes the PTX out of it"},
      {"\nFatbin ", "cuobjdump's listing; `cuobjdump -xptx all` writes each module to a file"},
      {"BC\xC0\xDE", "LLVM bitcode, not PTX"},
      {"\xFF\xFE", "UTF-16; save it as UTF-8"},
      {"\xFE\xFF", "UTF-16; save it as UTF-8"},
  }};
  for (const auto& [magic, what] : kFormats) {
    if (text.starts_with(magic)) throw InputError(Cat("this is ", what), {1, 1, 1, 1});
  }
  if (text.size() > INT32_MAX) throw InputError("PTX must be under 2 GiB", {1, 1, 1, 1});
}

class ModuleReader {
 public:
  explicit ModuleReader(std::string_view text) : reading_{PtxLexer(text)} {}

  PtxModule Read() && {
    if (!lexer_.Accept(".version")) lexer_.FailExpecting("`.version`, with which PTX starts");
    lexer_.Expect(kNumber, "a version");
    if (!lexer_.Sees(".target")) lexer_.FailExpecting("`.target`");
    while (!lexer_.Sees(kEnd)) ReadModuleStatement();
    ResolveAliases();
    module_.sources = sources_.Finish();
    return std::move(module_);
  }

 private:
  using enum PtxToken::Kind;

  void ReadModuleStatement() {
    if (lexer_.Accept(".target")) {
      do {
        const PtxToken target = lexer_.Expect(kWord, "a target");
        if (target.text.starts_with("sm_")) module_.target = target.text;
      } while (lexer_.Accept(','));
    } else if (lexer_.Accept(".address_size")) {
      if (!lexer_.Accept("64"))
        throw InputError("only `.address_size 64` is supported", lexer_.next().location());
    } else if (lexer_.Accept(".section")) {
      if (!lexer_.Sees('{')) lexer_.Take();
      while (lexer_.Sees(kDirective)) lexer_.Take();
      lexer_.SkipBracketed('{', '}');
    } else if (lexer_.Accept(".alias")) {
      ReadAlias();
    } else if (lexer_.Sees(".version")) {
      throw InputError("a second module starts here; give each a file of its own",
                       lexer_.next().location());
    } else if (!AcceptAnnotation() && !lexer_.Accept(';')) {
      ReadDefinition();
    }
  }

  // Those that may stand anywhere.
  bool AcceptAnnotation() {
    if (lexer_.Accept(".loc")) {
      source_ = sources_.ReadPosition(lexer_);
    } else if (lexer_.Accept(".file")) {
      sources_.ReadFileName(lexer_);
    } else if (lexer_.Accept(".pragma")) {
      do {
        lexer_.Expect(kString, "a string");
      } while (lexer_.Accept(','));
      lexer_.Expect(';');
    } else {
      return false;
    }
    return true;
  }

  void ReadDefinition() {
    const bool is_extern = lexer_.Accept(".extern");
    while (lexer_.Sees(".visible") || lexer_.Sees(".weak") || lexer_.Sees(".common")) lexer_.Take();
    if (SeesDeclaration(lexer_)) {
      ReadDeclaration(reading_, is_extern);
    } else if (names_.is_in_function()) {
      lexer_.FailExpecting("an instruction or a declaration");
    } else if (lexer_.Sees(".entry") || lexer_.Sees(".func")) {
      ReadFunction();
    } else {
      lexer_.FailExpecting("a function or a variable");
    }
  }

  void ReadFunction() {
    function_ = PtxFunction{.is_entry = lexer_.Take().text == ".entry"};
    source_.reset();
    if (lexer_.Accept(".attribute")) lexer_.SkipBracketed('(', ')');
    const uint32_t index = DeclareFunction();
    names_.OpenScope();
    if (!function_.is_entry) function_.results = ReadParameters();
    const PtxToken name = lexer_.Take();
    function_.name = name.text;
    function_.location = name.location();
    function_.parameters = ReadParameters();
    while (AcceptTuning()) {
    }
    function_.is_defined = lexer_.Sees('{');
    if (function_.is_defined) {
      if (module_.functions[index].is_defined)
        throw InputError(Cat(name, " is defined twice"), name.location());
      ReadBlock();
    } else if (!lexer_.Accept(';') && !lexer_.Sees(kDirective)) {
      lexer_.FailExpecting("`{` or `;`");
    }
    names_.CloseScope(function_);
    if (!module_.functions[index].is_defined) module_.functions[index] = std::move(function_);
  }

  // Its name belongs to the module's scope, but comes after the results, which belong to its own.
  uint32_t DeclareFunction() {
    PtxLexer ahead = lexer_;
    if (!function_.is_entry && ahead.Sees('(')) ahead.SkipBracketed('(', ')');
    const PtxToken name = ahead.Expect(kWord, "the function's name");
    const std::optional<PtxOperand> earlier = reading_.Find(name.text);
    if (earlier && earlier->kind == PtxOperand::Kind::kFunction) return earlier->index;
    names_.Declare(name, PtxOperand::Kind::kFunction, module_.functions.size());
    module_.functions.emplace_back();
    return module_.functions.size() - 1;
  }

  std::vector<PtxOperand> ReadParameters() {
    std::vector<PtxOperand> parameters;
    if (!lexer_.Accept('(') || lexer_.Accept(')')) return parameters;
    do {
      parameters.push_back(ReadParameter(reading_));
    } while (lexer_.Accept(','));
    lexer_.Expect(')');
    return parameters;
  }

  // A directive between a function's parameters and its body.
  bool AcceptTuning() {
    if (lexer_.Accept(".reqntid")) {
      function_.required_threads = ReadExtents();
    } else if (lexer_.Accept(".maxntid")) {
      function_.most_threads = ReadExtents();
    } else if (lexer_.Accept(".reqnctapercluster")) {
      function_.required_cluster = ReadExtents();
    } else if (lexer_.Accept(".maxnreg")) {
      function_.most_registers = ReadPtxCount(lexer_, "a count of registers", 1, INT32_MAX);
    } else if (AcceptAny({".minnctapersm", ".maxnctapersm", ".maxclusterrank", ".abi_preserve",
                          ".abi_preserve_control", ".local_maxnreg"})) {
      ReadPtxCount(lexer_, "a count", 0, INT32_MAX);
    } else {
      return AcceptAny({".explicitcluster", ".blocksareclusters", ".noreturn"}) ||
             AcceptAnnotation();
    }
    return true;
  }

  bool AcceptAny(std::initializer_list<std::string_view> directives) {
    return std::ranges::any_of(directives,
                               [&](std::string_view text) { return lexer_.Accept(text); });
  }

  Dim3 ReadExtents() {
    Dim3 extents = {1, 1, 1};
    size_t axis = 0;
    do {
      extents[axis] = ReadPtxCount(lexer_, "an extent", 1, 1 << 20);
    } while (++axis < extents.size() && lexer_.Accept(','));
    return extents;
  }

  void ReadBlock() {
    const PtxNesting nesting(reading_.depth, lexer_.Take());
    names_.OpenScope();
    while (!lexer_.Sees('}')) ReadBodyStatement();
    lexer_.Take();
    names_.CloseScope(function_);
  }

  void ReadBodyStatement() {
    if (lexer_.Sees(kDirective)) {
      if (!AcceptAnnotation()) ReadDefinition();
    } else if (lexer_.Sees('{')) {
      ReadBlock();
    } else if (lexer_.Sees(kEnd)) {
      lexer_.FailExpecting("`}`");
    } else if (SeesLabel()) {
      const PtxToken name = lexer_.Take();
      lexer_.Take();
      names_.DeclareMark(name, ReadMark());
    } else if (!lexer_.Accept(';')) {
      ReadPtxInstruction(reading_, source_);
    }
  }

  bool SeesLabel() const {
    return lexer_.Sees(kWord) && !lexer_.next().text.contains('.') && lexer_.Peek().text == ":";
  }

  PtxNames::Mark ReadMark() {
    if (lexer_.Accept(".branchtargets")) return ReadBranchTargets();
    if (!AcceptAny({".callprototype", ".calltargets"}))
      return PtxNames::Place{static_cast<uint32_t>(function_.instructions.size())};
    while (!lexer_.Sees(';') && !lexer_.Sees(kEnd)) lexer_.Take();
    lexer_.Expect(';');
    return PtxNames::Prototype{};
  }

  PtxNames::BranchTargets ReadBranchTargets() {
    std::vector<PtxToken> labels;
    do {
      const PtxToken label = lexer_.Expect(kWord, "a label");
      if (lexer_.Accept('<')) {
        const int64_t count = ReadPtxCount(lexer_, "a count of labels", 1, INT32_MAX);
        std::ranges::copy(names_.Numbered(label, count), std::back_inserter(labels));
        lexer_.Expect('>');
      } else {
        labels.push_back(label);
      }
    } while (lexer_.Accept(','));
    lexer_.Expect(';');
    return {std::move(labels)};
  }

  void ReadAlias() {
    const uint32_t alias = ReadFunctionName();
    lexer_.Expect(',');
    aliases_[alias] = ReadFunctionName();
    lexer_.Expect(';');
  }

  uint32_t ReadFunctionName() {
    const PtxToken name = lexer_.Expect(kWord, "a function");
    const std::optional<PtxOperand> found = reading_.Find(name.text);
    if (!found || found->kind != PtxOperand::Kind::kFunction)
      throw InputError(Cat(name, " is not a function"), name.location());
    return found->index;
  }

  // An alias is used before .alias says what it stands for.
  void ResolveAliases() {
    if (aliases_.empty()) return;
    const auto resolve = [&](PtxOperand& operand) {
      if (operand.kind == PtxOperand::Kind::kFunction && aliases_.contains(operand.index))
        operand.index = aliases_[operand.index];
    };
    for (PtxFunction& function : module_.functions) {
      for (PtxInstruction& instruction : function.instructions)
        std::ranges::for_each(instruction.operands, resolve);
    }
    for (PtxVariable& variable : module_.variables)
      std::ranges::for_each(variable.relocations, resolve, &PtxRelocation::target);
  }

  PtxReading reading_;
  PtxLexer& lexer_ = reading_.lexer;
  PtxNames& names_ = reading_.names;
  PtxModule& module_ = reading_.module;
  PtxFunction& function_ = reading_.function;
  PtxSourceTable sources_;
  std::optional<uint32_t> source_;
  std::map<uint32_t, uint32_t> aliases_;
};

}  // namespace

PtxModule ReadPtx(std::string_view text) {
  RefuseOtherFormats(text);
  return ModuleReader(text).Read();
}

}  // namespace atomcheck
