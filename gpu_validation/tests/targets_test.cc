// The targets, and what each of them has, are ptxas's.
#include <algorithm>
#include <set>

#include "gpu_validation/tests/ptxas.h"
#include "src/catalogue/catalogue.h"
#include "src/catalogue/features.h"

namespace atomcheck {
namespace {

struct Offer {
  std::string name;
  std::string statement;
  Architectures architectures;
};

// An entry's assembly on one line, with operands of the right kinds.
std::string StatementOf(const Instruction& instruction) {
  std::string declarations = ".reg .b64 %barrier; ";
  std::string assembly = ReplaceAll(instruction.assembly, "\n", " ");
  for (const auto& [side, operand] :
       {std::pair{"%from", instruction.from}, {"%to", instruction.to}}) {
    if (operand.in_memory()) {
      declarations += Cat(".reg .b", operand.space == Space::kTensorMemory ? 32 : 64, ' ', side,
                          "; .reg .b32 ", side, "_bit; ");
      continue;
    }
    std::vector<std::string> registers(CeilDiv(operand.bits, kRegisterBits));
    for (size_t i = 0; i < registers.size(); ++i) registers[i] = Cat("%r", i);
    assembly = WithRegisters(assembly, side, registers);
    assembly = ReplaceAll(assembly, side, "%r");
  }
  for (const Parameter& parameter : instruction.parameters) {
    const std::string name = "%" + parameter.variable.variable().name;
    if (parameter.is_immediate) {
      assembly = ReplaceAll(assembly, name, Cat(parameter.usual.value_or(0)));
    } else {
      declarations += Cat(".reg .b32 ", name, "; ");
    }
  }
  return Cat("{ ", declarations, assembly, " }");
}

// That the operands are right is for the test that assembles whole kernels.
void ExpectOfferedAsPtxasDoes(const std::vector<Offer>& offers) {
  std::vector<std::string> statements;
  statements.reserve(offers.size());
  for (const Offer& offer : offers) statements.push_back(offer.statement);
  for (const Architecture* target : NvidiasTargets()) {
    const std::vector<std::string> errors = PtxasErrors(statements, *target);
    for (size_t i = 0; i < offers.size(); ++i) {
      EXPECT_NE(errors[i].contains("target"),
                std::ranges::contains(offers[i].architectures, target))
          << offers[i].name << " on " << target->name << ':' << errors[i];
    }
  }
}

TEST(Targets, AreThoseOfPtxas) {
  std::set<std::string> theirs, ours;
  const std::string help = RunPtxas({"--help"});
  for (const std::string_view word : Split(help, '\'')) {
    if (word.starts_with("sm_")) theirs.emplace(word);
  }
  for (const Architecture* target : NvidiasTargets()) ours.insert(target->name);
  EXPECT_EQ(ours, theirs);
}

TEST(Targets, HaveTheEntriesThatPtxasTakes) {
  std::vector<Offer> offers;
  for (const InstructionPtr& entry : AllInstructions()) {
    if (entry->architectures[0]->family == DefaultArchitecture().family && !entry->assembly.empty())
      offers.push_back({entry->name, StatementOf(*entry), entry->architectures});
  }
  ASSERT_GT(offers.size(), 200);
  ExpectOfferedAsPtxasDoes(offers);
}

TEST(Targets, HaveTheFeaturesThatPtxasTakes) {
  std::vector<Offer> offers;
  for (size_t i = 0; i < Spellings(Feature{}).size(); ++i) {
    const FeatureEntry& entry = EntryOf(static_cast<Feature>(i));
    if (entry.ptx.empty()) continue;
    offers.push_back({entry.title, entry.ptx, entry.architectures});
    EXPECT_EQ(PtxasErrors({entry.ptx}, *entry.architectures[0])[0], "") << entry.title;
  }
  ExpectOfferedAsPtxasDoes(offers);
}

}  // namespace
}  // namespace atomcheck
