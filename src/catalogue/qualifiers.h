// The tables of specs/mnemonics.toml. Words are in lower case, and have no dot.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/ir/access.h"
#include "src/ir/hardware.h"

namespace atomcheck {

using Qualifiers = std::vector<std::string>;

struct OpcodeEntry {
  std::string name;  // "cp.async". Empty for the entry that stands for all that are not listed.
  // Groups that change no route. A mnemonic has at most one word of each.
  std::vector<Qualifiers> takes;
  // Types and vectors of which only the total width matters.
  std::vector<Qualifiers> sized_by;
  // Words that other opcodes merely take, and that here tell entries apart.
  Qualifiers chosen_by;
};

// What a mnemonic with one of the words `with` must also satisfy.
struct QualifierRule {
  std::vector<std::string> opcodes;  // If empty, all.
  Qualifiers with;
  Qualifiers needs;  // One of them.
  Qualifiers excludes;
  std::optional<Space> space;  // Of one of the operands.
  std::optional<int64_t> bits;
  Architectures architectures;  // If empty, all.
  std::optional<Proxy> proxy;   // What the instruction's then is.
};

struct QualifierTables {
  std::vector<OpcodeEntry> opcodes;
  OpcodeEntry unlisted;
  std::vector<QualifierRule> rules;
  Qualifiers repeatable;
  std::map<std::string, std::string> same_as;
  std::map<std::string, int64_t> type_bits, vector_elements;
  // Every word that some opcode takes, and every type, as PTX spells it.
  std::map<std::string, std::string> spellings;
};

const QualifierTables& TheQualifierTables();

}  // namespace atomcheck
