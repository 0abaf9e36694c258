#include "src/catalogue/wrapper_stage.h"

#include <set>

#include "src/expr/evaluate.h"

namespace atomcheck {
namespace {

// A stage's own assembly, between copies of its registers in and out.
std::string StageAssembly(const Stage& stage, const Instruction& wrapper) {
  const Instruction& part = *stage.instruction;
  std::string assembly = part.assembly;
  std::string before, after;
  int64_t lane_mask = 0;
  for (int64_t lane = 0; lane < kWarpLanes; ++lane)
    lane_mask |= int64_t{!Substitute(stage.when, {{stage.lane, lane}}).Is(0)} << lane;
  for (const Side side : kSides) {
    const Registers& names = OnSide(side, stage.from, stage.to);
    const Registers locals = Numbered(side == Side::kSrc ? "in" : "out", part.operand(side));
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string stored = "held_" + StoredAs(names[i], wrapper);
      before += Cat(".reg .b32 ", locals[i], "; mov.b32 ", locals[i], ", ", stored, "; ");
      if (side == Side::kDst) after += Cat(" @keeps mov.b32 ", stored, ", ", locals[i], ';');
    }
    if (!names.empty()) assembly = WithRegisters(assembly, Cat('%', KeyOf(side)), locals);
  }
  for (size_t i = 0; i < stage.parameters.size(); ++i) {
    assembly = ReplaceAll(assembly, "%" + part.parameters[i].variable.variable().name,
                          ToString(stage.parameters[i]));
  }
  return Cat(
      "{ ", before, "{ ", assembly,
      " } .reg .pred keeps; .reg .b32 mask; mov.u32 mask, %lanemask_eq; and.b32 mask, mask, ",
      lane_mask, "; setp.ne.u32 keeps, mask, 0;", after, " }\n");
}

}  // namespace

Registers Numbered(std::string_view prefix, const Operand& operand) {
  Registers names;
  for (int64_t i = 0; i < CeilDiv(operand.bits, kRegisterBits) && !operand.in_memory(); ++i)
    names.push_back(Cat(prefix, i));
  return names;
}

std::string StoredAs(const std::string& name, const Instruction& wrapper) {
  const bool is_destination = name.size() > 2 && name.starts_with("to") &&
                              name.find_first_not_of("0123456789", 2) == std::string::npos;
  return wrapper.works_in_place && is_destination ? "from" + name.substr(2) : name;
}

std::string AssemblyOf(const std::vector<Stage>& stages, const Instruction& wrapper) {
  std::set<std::string> names;
  std::string body;
  for (const Stage& stage : stages) {
    if (stage.instruction->assembly.empty()) return "";
    for (const Registers& registers :
         {stage.from, stage.to, Numbered("from", wrapper.from), Numbered("to", wrapper.to)}) {
      for (const std::string& name : registers) names.insert(StoredAs(name, wrapper));
    }
    body += StageAssembly(stage, wrapper);
  }
  std::string text;
  for (const std::string& name : names)
    text += Cat(".reg .b32 held_", name, "; mov.b32 held_", name, ", 0; ");
  for (const Registers& registers : {Numbered("to", wrapper.to), Numbered("from", wrapper.from)}) {
    for (const std::string& name : registers)
      text += Cat("mov.b32 held_", StoredAs(name, wrapper), ", %", name, "; ");
  }
  text += body;
  for (const std::string& name : Numbered("to", wrapper.to))
    text += Cat("mov.b32 %", name, ", held_", StoredAs(name, wrapper), "; ");
  return text;
}

}  // namespace atomcheck
