#include "src/kernel/decoder.h"

#include <algorithm>

namespace atomcheck {

bool Words::Has(std::string_view word) const { return std::ranges::contains(words_, word); }

bool Words::Take(std::string_view word) { return TakeOneOf({word}).has_value(); }

std::optional<size_t> Words::TakeOneOf(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(words_, choices);
  if (found == words_.end()) return std::nullopt;
  const size_t choice = std::ranges::find(choices, *found) - choices.begin();
  words_.erase(found);
  return choice;
}

void Words::Skip(std::initializer_list<std::string_view> harmless) {
  std::erase_if(words_,
                [&](std::string_view word) { return std::ranges::contains(harmless, word); });
}

Window Words::TakeWindow() {
  using enum Window;
  constexpr std::array kWindows = {kShared, kShared, kCluster, kGlobal, kLocal,
                                   kConst,  kParam,  kParam,   kParam};
  const std::optional<size_t> choice =
      TakeOneOf({"shared", "shared::cta", "shared::cluster", "global", "local", "const", "param",
                 "param::entry", "param::func"});
  return choice ? kWindows[*choice] : kGeneric;
}

MemoryOrder Words::TakeOrder(MemoryOrder usual) {
  using enum SyncScope;
  constexpr std::array kScopes = {kCta, kCluster, kGpu, kGpu, kGpu, kGpu};
  if (const std::optional<size_t> choice =
          TakeOneOf({"cta", "cluster", "gpu", "gl", "sys", "volatile"}))
    usual.scope = kScopes[*choice];
  if (Take("relaxed")) return {usual.scope};
  if (Take("acquire")) return {.scope = usual.scope, .acquires = true};
  if (Take("release")) return {.scope = usual.scope, .releases = true};
  return TakeOneOf({"acq_rel", "sc"}) ? MemoryOrder{usual.scope, true, true} : usual;
}

void Decoder::Fail(const std::string& reason) const {
  throw InputError(Cat('`', text.mnemonic, "` ", reason), text.location);
}

const PtxOperand& Decoder::Next() {
  if (!HasNext()) Fail(Cat("needs more than ", Count(next_, "operand")));
  return text.operands[next_++];
}

Reg Decoder::Read(const PtxOperand& operand, PtxType type) {
  // The assembler takes braces round a single operand, and CUTLASS writes an MMA's scales so.
  if (operand.kind == PtxOperand::Kind::kVector && operand.parts.size() == 1)
    return Read(operand.parts[0], type);
  const std::optional<Reg> reg = symbols.Source(operand, type);
  if (!reg && !operand.name.empty())
    throw NotKnown{Cat("the value of ", operand.name, " is not known")};
  if (!reg) Fail("has something else where it needs a register or a number");
  return operation.reads.emplace_back(*reg);
}

Reg Decoder::Write(const PtxOperand& operand) {
  const std::optional<Reg> reg = symbols.Destination(operand);
  if (!reg) Fail("must have a register for its result");
  return operation.writes.emplace_back(*reg);
}

std::vector<Reg> Decoder::ReadVector(PtxType type) {
  if (!NextIs(PtxOperand::Kind::kVector)) return {Read(type)};
  std::vector<Reg> registers;
  for (const PtxOperand& part : Next().parts) registers.push_back(Read(part, type));
  return registers;
}

std::vector<Reg> Decoder::WriteVector() {
  const PtxOperand& operand = Next();
  if (operand.kind != PtxOperand::Kind::kVector && operand.kind != PtxOperand::Kind::kPair)
    return {Write(operand)};
  std::vector<Reg> registers;
  registers.reserve(operand.parts.size());
  for (const PtxOperand& part : operand.parts) registers.push_back(Write(part));
  return registers;
}

Address Decoder::AddressOf(const PtxOperand& operand, Window window) {
  if (operand.kind != PtxOperand::Kind::kAddress || operand.parts.empty())
    Fail("needs an address in brackets");
  const PtxOperand& base = operand.parts[0];
  if (window == Window::kGeneric && base.kind == PtxOperand::Kind::kVariable) {
    constexpr std::array kBySpace = {Window::kGlobal, Window::kShared, Window::kConst,
                                     Window::kLocal, Window::kParam};
    window = kBySpace[static_cast<size_t>(symbols.module().variables[base.index].space)];
  }
  return {Read(base, PtxType::kB64), static_cast<int64_t>(operand.bits), window};
}

int64_t Decoder::Immediate() {
  if (!NextIs(PtxOperand::Kind::kInteger)) Fail(Cat("needs a whole number as operand ", next_ + 1));
  return static_cast<int64_t>(Next().bits);
}

Reg Decoder::ReadPredicate(bool& is_negated) {
  const PtxOperand& operand = Next();
  is_negated = operand.is_negated;
  return Read(operand, PtxType::kPred);
}

void Decoder::GatherByMask() {
  operation.gathering = Gathering::kMask;
  operation.mask = Read();
}

const std::vector<InstructionPtr>& Decoder::EntriesFor(const std::string& mnemonic) {
  const auto [found, is_new] = entries_.try_emplace(mnemonic);
  if (is_new) found->second = FindInstructions(mnemonic);
  if (found->second.empty()) throw NotKnown{"the catalogue has no such copy"};
  words.TakeAll();
  return found->second;
}

}  // namespace atomcheck
