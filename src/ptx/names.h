// What each name stands for, scope by scope, while a module is read.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "src/ptx/lexer.h"
#include "src/ptx/module.h"

namespace atomcheck {

// It keeps views of the PTX, which must outlive it.
class PtxNames {
 public:
  // What a name before a colon marks.
  struct Place {
    uint32_t instruction = 0;
  };
  struct BranchTargets {
    std::vector<PtxToken> labels;
  };
  struct Prototype {};
  using Mark = std::variant<Place, BranchTargets, Prototype>;

  PtxNames() : scopes_(1) {}

  bool is_in_function() const { return scopes_.size() > 1; }
  void OpenScope() { scopes_.emplace_back(); }
  // Labels may be used before they are set, so this is when their operands are filled in.
  void CloseScope(PtxFunction& function);

  // A variable, a function or a texture.
  void Declare(const PtxToken& name, PtxOperand::Kind kind, uint32_t index);
  // With a count, it declares name0 to name<count - 1>.
  void DeclareRegister(const PtxToken& name, PtxType type, int elements,
                       std::optional<int64_t> count);
  void DeclareMark(const PtxToken& name, Mark mark);
  // What `name<count>` stands for, where each needs an entry of its own.
  std::vector<PtxToken> Numbered(const PtxToken& name, int64_t count);

  // A register gets its number among those of `function` when it is first found.
  std::optional<PtxOperand> Find(std::string_view name, PtxFunction& function);
  // An operand whose name is nothing so far.
  void AwaitMark(const PtxToken& name, size_t instruction, size_t operand);

  [[noreturn]] static void FailUndeclared(const PtxToken& name);

 private:
  struct Meaning {
    PtxOperand::Kind kind = PtxOperand::Kind::kRegister;
    PtxType type = PtxType::kB32;
    int elements = 1;
    std::optional<uint32_t> index;
  };
  struct Range {
    Meaning meaning;
    int64_t count = 0;
  };
  struct Use {
    PtxToken name;
    size_t instruction = 0, operand = 0;
    std::optional<size_t> part;
  };
  struct Scope {
    std::unordered_map<std::string_view, Meaning> names;
    std::unordered_map<std::string_view, Range> ranges;
    std::unordered_map<std::string_view, Mark> marks;
    std::vector<Use> uses;
  };

  static Meaning* FindIn(Scope& scope, std::string_view name);
  void Resolve(const Use& use, const Mark& mark, PtxFunction& function);
  void CountImplied(int64_t count, const PtxToken& at);

  std::vector<Scope> scopes_;
  std::deque<std::string> numbered_names_;
  int64_t implied_names_ = 0;  // Those that the text does not spell out.
};

}  // namespace atomcheck
