#include "src/ptx/names.h"

#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostImpliedNames = 1 << 18;

[[noreturn]] void FailRedeclared(const PtxToken& name) {
  throw InputError(Cat(name, " is declared twice in one scope"), name.location());
}

}  // namespace

void PtxNames::CloseScope(PtxFunction& function) {
  Scope& scope = scopes_.back();
  const bool is_outermost = scopes_.size() == 2;
  // Resolving a list of targets adds uses.
  for (size_t i = 0; i < scope.uses.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const Use use = scope.uses[i];
    if (const auto mark = scope.marks.find(use.name.text); mark != scope.marks.end()) {
      Resolve(use, mark->second, function);
    } else if (is_outermost) {
      FailUndeclared(use.name);
    } else {
      scopes_[scopes_.size() - 2].uses.push_back(use);
    }
  }
  scopes_.pop_back();
}

void PtxNames::Resolve(const Use& use, const Mark& mark, PtxFunction& function) {
  using enum PtxOperand::Kind;
  PtxOperand& whole = function.instructions[use.instruction].operands[use.operand];
  if (const auto* place = std::get_if<Place>(&mark)) {
    (use.part ? whole.parts[*use.part] : whole) =
        PtxOperand{.kind = kLabel, .index = place->instruction, .name = std::string(use.name.text)};
  } else if (use.part) {
    throw InputError(Cat(use.name, " is not the label of an instruction"), use.name.location());
  } else if (const auto* targets = std::get_if<BranchTargets>(&mark)) {
    CountImplied(std::ssize(targets->labels), use.name);
    whole = PtxOperand{.kind = kList, .parts = std::vector<PtxOperand>(targets->labels.size())};
    for (size_t part = 0; part < targets->labels.size(); ++part)
      scopes_.back().uses.push_back({targets->labels[part], use.instruction, use.operand, part});
  } else {
    whole = PtxOperand{.kind = kOther, .name = std::string(use.name.text)};
  }
}

void PtxNames::Declare(const PtxToken& name, PtxOperand::Kind kind, uint32_t index) {
  if (!scopes_.back().names.emplace(name.text, Meaning{.kind = kind, .index = index}).second)
    FailRedeclared(name);
}

void PtxNames::DeclareRegister(const PtxToken& name, PtxType type, int elements,
                               std::optional<int64_t> count) {
  if (!is_in_function())
    throw InputError("a register must be declared in a function", name.location());
  const Meaning meaning = {.type = type, .elements = elements};
  Scope& scope = scopes_.back();
  const bool is_new = count ? scope.ranges.emplace(name.text, Range{meaning, *count}).second
                            : scope.names.emplace(name.text, meaning).second;
  if (!is_new) FailRedeclared(name);
}

void PtxNames::DeclareMark(const PtxToken& name, Mark mark) {
  if (!scopes_.back().marks.emplace(name.text, std::move(mark)).second) FailRedeclared(name);
}

std::vector<PtxToken> PtxNames::Numbered(const PtxToken& name, int64_t count) {
  // A long name counts as several, so that the limit bounds their bytes too.
  CountImplied(count * CeilDiv<int64_t>(std::ssize(name.text), 64), name);
  std::vector<PtxToken> names(count, name);
  for (int64_t i = 0; i < count; ++i)
    names[i].text = numbered_names_.emplace_back(Cat(name.text, i));
  return names;
}

void PtxNames::CountImplied(int64_t count, const PtxToken& at) {
  implied_names_ += count;
  if (implied_names_ > kMostImpliedNames)
    throw InputError(Cat("with ", at, ", the module's ranges of variables and lists of labels ",
                         "stand for more than ", kMostImpliedNames, " names"),
                     at.location());
}

PtxNames::Meaning* PtxNames::FindIn(Scope& scope, std::string_view name) {
  if (!scope.names.empty()) {
    if (const auto found = scope.names.find(name); found != scope.names.end())
      return &found->second;
  }
  if (scope.ranges.empty()) return nullptr;
  size_t stem = name.size();
  int64_t number = 0;
  for (int64_t weight = 1; stem > 1 && weight <= INT32_MAX; weight *= 10, --stem) {
    const char digit = name[stem - 1];
    if (digit < '0' || digit > '9') break;
    number += weight * (digit - '0');
  }
  const auto range = scope.ranges.find(name.substr(0, stem));
  if (stem == name.size() || range == scope.ranges.end() || number >= range->second.count)
    return nullptr;
  const bool has_leading_zero = name[stem] == '0' && stem + 1 < name.size();
  if (has_leading_zero) return nullptr;
  return &scope.names.emplace(name, range->second.meaning).first->second;
}

std::optional<PtxOperand> PtxNames::Find(std::string_view name, PtxFunction& function) {
  using enum PtxOperand::Kind;
  Meaning* meaning = nullptr;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend() && meaning == nullptr; ++scope)
    meaning = FindIn(*scope, name);
  if (meaning == nullptr) return std::nullopt;
  if (meaning->kind == kOther) return PtxOperand{.kind = kOther, .name = std::string(name)};
  if (!meaning->index) {
    meaning->index = function.registers.size();
    for (int i = 0; i < meaning->elements; ++i) {
      function.registers.push_back(
          {meaning->elements == 1 ? std::string(name) : Cat(name, '.', "xyzw4567"[i]),
           meaning->type});
    }
  }
  if (meaning->elements == 1) return PtxOperand{.kind = meaning->kind, .index = *meaning->index};
  PtxOperand vector = {.kind = kVector};
  for (int i = 0; i < meaning->elements; ++i)
    vector.parts.push_back({.kind = kRegister, .index = *meaning->index + i});
  return vector;
}

void PtxNames::AwaitMark(const PtxToken& name, size_t instruction, size_t operand) {
  scopes_.back().uses.push_back({name, instruction, operand});
}

void PtxNames::FailUndeclared(const PtxToken& name) {
  throw InputError(Cat(name, " is not a register, a variable, a function or a label of this scope"),
                   name.location());
}

}  // namespace atomcheck
