// What the decoders of all families of instructions share.
#pragma once

#include <initializer_list>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "src/kernel/code.h"

namespace atomcheck {

// The words of a mnemonic that are yet to be understood.
class Words {
 public:
  explicit Words(std::string_view mnemonic) : words_(Split(mnemonic, '.')) {}

  bool Has(std::string_view word) const;
  bool Take(std::string_view word);
  // The place among `choices` of the first word that is one of them.
  std::optional<size_t> TakeOneOf(std::initializer_list<std::string_view> choices);
  template <Spelled Enum>
  std::optional<Enum> TakeSpelled() {
    const auto names = Spellings(Enum{});
    for (size_t i = 0; i < names.size(); ++i) {
      if (Take(names[i])) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }
  void Skip(std::initializer_list<std::string_view> harmless);
  // For one that something else, such as the catalogue, has understood.
  void TakeAll() { words_.clear(); }

  Window TakeWindow();
  // `usual` is for a mnemonic that names no semantics, or no scope.
  MemoryOrder TakeOrder(MemoryOrder usual);

  const std::vector<std::string_view>& left() const { return words_; }

 private:
  std::vector<std::string_view> words_;
};

// Gives registers their numbers and variables their addresses.
class Symbols {
 public:
  Symbols(const KernelLaunch& launch, Code& code);

  // Those that the entry can reach, itself first.
  const std::vector<uint32_t>& functions() const { return functions_; }
  void Enter(const PtxFunction& function);
  const PtxModule& module() const { return module_; }

  // Literals take the form of `type`. Nothing for an operand that has no value here.
  std::optional<Reg> Source(const PtxOperand& operand, PtxType type);
  std::optional<Reg> Destination(const PtxOperand& operand);
  Reg Literal(uint64_t bits, int width_bits);
  action::Passed PassedAs(const PtxOperand& operand);
  const RegisterInfo& info(Reg reg) const { return code_.registers[reg]; }

 private:
  void FindReachable(const PtxFunction& entry);
  void PlaceVariables(const KernelLaunch& launch);
  void PlaceShared(const KernelLaunch& launch);
  std::string InitialBytes(const PtxVariable& variable) const;
  Reg Add(RegisterInfo info);

  const PtxModule& module_;
  Code& code_;
  std::vector<uint32_t> functions_;
  std::map<uint32_t, uint64_t> addresses_;  // Of the variables that are used.
  Reg first_register_ = 0, sink_ = 0, carry_ = 0;
  std::map<std::pair<uint64_t, int>, Reg> literals_;
  std::map<uint64_t, Reg> shared_addresses_;
  std::map<std::string, Reg> specials_;
};

// Thrown for an instruction that may be valid, but that has no meaning here.
struct NotKnown {
  std::string reason;
};

// One instruction on its way to an Operation.
class Decoder {
 public:
  using Entries = std::unordered_map<std::string, std::vector<InstructionPtr>>;

  Decoder(const PtxInstruction& text, Symbols& symbols, Entries& entries, Operation& operation)
      : words(text.mnemonic),
        text(text),
        symbols(symbols),
        operation(operation),
        entries_(entries) {}

  // These take the next operand, and note the registers in the operation.
  const PtxOperand& Next();
  bool HasNext() const { return next_ < text.operands.size(); }
  bool NextIs(PtxOperand::Kind kind) const {
    return HasNext() && text.operands[next_].kind == kind;
  }
  Reg Read(PtxType type = PtxType::kB32) { return Read(Next(), type); }
  std::vector<Reg> ReadVector(PtxType type = PtxType::kB32);
  std::vector<Reg> WriteVector();
  Address ReadAddress(Window window) { return AddressOf(Next(), window); }
  int64_t Immediate();
  // A predicate that may have a `!` before it.
  Reg ReadPredicate(bool& is_negated);
  void GatherByMask();

  Reg Read(const PtxOperand& operand, PtxType type);
  Reg Write(const PtxOperand& operand);
  Address AddressOf(const PtxOperand& operand, Window window);
  // It throws NotKnown if the catalogue has none.
  const std::vector<InstructionPtr>& EntriesFor(const std::string& mnemonic);
  [[noreturn]] void Fail(const std::string& reason) const;

  Words words;
  const PtxInstruction& text;
  Symbols& symbols;
  Operation& operation;

 private:
  Entries& entries_;
  size_t next_ = 0;
};

// Each gives nothing, and takes nothing, for an instruction of another family.
std::optional<action::Any> DecodeCopy(Decoder& decoder);
std::optional<action::Any> DecodeSync(Decoder& decoder);
std::optional<action::Any> DecodeMatrix(Decoder& decoder);

}  // namespace atomcheck
