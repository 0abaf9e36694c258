// A mnemonic as someone wrote it: the words that choose an entry, and the qualifiers that do not.
//
// In "ld.global.nc.L2::256B.v2.f64" the entry is chosen by ld, global and 128 bits. The other two
// words leave its route alone, but make the load non-coherent and take it from sm_75.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "src/catalogue/qualifiers.h"
#include "src/ir/instruction.h"

namespace atomcheck {

class Mnemonic {
 public:
  // Its words may come in any order after the first, and in any letter case.
  explicit Mnemonic(std::string_view text);

  // The same for all spellings of one entry.
  std::string Key() const;

  // Why no entry can be meant: the opcode never takes one of the words.
  std::optional<std::string> ForeignWord() const;
  // Why ptxas refuses these qualifiers on the entry, whatever the target.
  std::optional<std::string> Refusal(const Instruction& entry) const;
  // The entry with the targets and the proxy that the qualifiers leave it.
  std::shared_ptr<const Instruction> Qualified(std::shared_ptr<const Instruction> entry) const;

 private:
  std::optional<std::string> FirstAmong(const Qualifiers& wanted) const;
  // The word for which a rule holds here.
  std::optional<std::string> Trigger(const QualifierRule& rule) const;
  std::optional<std::string> TwoOfOneGroup() const;
  std::optional<std::string> Breach(const QualifierRule& rule, const Instruction& entry) const;

  Qualifiers words_;
  const OpcodeEntry* opcode_;
};

}  // namespace atomcheck
