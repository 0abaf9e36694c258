#include "src/generate/probes.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/document/edits.h"

namespace atomcheck {
namespace {

constexpr int64_t kProbeThreads = 64;

// Raw addresses count bytes, so these need tensors.
std::string SubByteProbe(const Instruction& instruction) {
  const auto tensor = [](const Operand& operand, std::string_view name, std::string_view strides) {
    return Cat(operand.space, '.', name, " = ",
               operand.in_memory() ? Cat("\"(64,8):", strides, '"')
                                   : "{ tv = \"(64,8):(1,64)\", tiler = [64, 8] }",
               '\n');
  };
  return Cat("type = \"u", instruction.to.bits, "\"\n", tensor(instruction.from, "a", "(1,67)"),
             tensor(instruction.to, "b", "(24,1)"),
             "[[step]]\nfrom = \"a\"\nto = \"b\"\natom = ", Quoted(instruction.name),
             "\ntv = \"(64,8):(1,64)\"\ntiler = [64, 8]\n");
}

// Each of four warps works in its own lanes, on columns of its own.
std::string TensorMemoryProbe(const Instruction& instruction) {
  const std::string head = Cat("[[step]]\ninstruction = ", Quoted(instruction.name), '\n');
  if (!instruction.reads_descriptor())
    return head + "launched_threads = 128\naddresses = \"32 * warp << 16 | 3 + 5 * warp\"\n";
  return head +
         "calls = 4\nfrom_addresses = \"1024 * call + 32 * (call / 3)\"\nto_addresses = \"16 * "
         "call\"\n"
         "operands = { swizzle_bytes = \"call == 0 ? 0 : 16 << call\", leading_bytes = 384, "
         "stride_bytes = 2048 }\n";
}

}  // namespace

std::string ProbeDocument(const Instruction& instruction) {
  if (TensorMemorySide(instruction)) return TensorMemoryProbe(instruction);
  if (instruction.to.bits < kByteBits) return SubByteProbe(instruction);
  const int64_t calls = instruction.parameters.empty() ? 2 : 16;
  const int64_t slots = 2 * calls * kProbeThreads;
  std::string text = Cat("[[step]]\ninstruction = ", Quoted(instruction.name),
                         "\nlaunched_threads = ", kProbeThreads, "\ncalls = ", calls, '\n');
  int64_t region_bytes = 0;
  for (const Side side : kSides) {
    const Operand& operand = instruction.operand(side);
    if (!operand.in_memory()) continue;
    const int64_t pitch_bytes = RoundUp(operand.bits, operand.align_bits) / kByteBits;
    // 2x^2 + odd * x permutes the numbers below a power of two.
    const std::string x = Cat("(thread + ", kProbeThreads, " * call)");
    text += Cat(KeyOf(side), "_addresses = \"", region_bytes, " + (", x, " * (2 * ", x, " + ",
                side == Side::kDst ? 37 : 91, ") + 11) % ", slots, " * ", pitch_bytes, "\"\n");
    if (instruction.from.space == instruction.to.space) region_bytes += slots * pitch_bytes;
  }
  int64_t salt = 40503;
  for (const Parameter& parameter : instruction.parameters) {
    const VariableInfo& info = parameter.variable.variable();
    // On even calls the whole warp has one value, and on odd calls each lane its own.
    text += Cat("operands.", info.name, " = \"", info.bounds.low,
                " + (call + 1) * (2654435761 + thread * ", salt, " * (call % 2)) / 7 % ",
                info.bounds.high - info.bounds.low + 1, "\"\n");
    salt = salt * 3 + 2;
  }
  return text;
}

std::vector<std::pair<std::string, std::string>> RunnableDocuments(const std::string& text,
                                                                   const Settings& settings) {
  const Document document = ReadConcrete(text, "", settings);
  if (!document.steps.empty() || !document.maps.empty()) return {{"", text}};
  std::vector<InstructionPtr> instructions;
  for (const Located<InstructionPtr>& own : document.instructions)
    instructions.push_back(own.value);
  for (const Atom& atom : document.atoms) {
    const InstructionPtr instruction = InstructionOf(atom, DefaultArchitecture());
    if (instruction && !std::ranges::contains(instructions, instruction))
      instructions.push_back(instruction);
  }
  if (instructions.empty())
    throw InputError("there is nothing to run: no step, tensor map or instruction");
  std::vector<std::pair<std::string, std::string>> probes;
  for (const InstructionPtr& instruction : instructions) {
    const bool is_own = instruction->evidence == Evidence::kUser || instruction->is_wrapper;
    probes.emplace_back(": " + instruction->name,
                        (is_own ? text + '\n' : "") + ProbeDocument(*instruction));
  }
  return probes;
}

std::string WithWait(const std::string& text) {
  const Program program = Place(ReadConcrete(text, "", {}), {});
  int64_t bytes = 0;
  for (const Step& step : program.steps)
    bytes = std::holds_alternative<WaitIssue>(step.issue) ? 0 : bytes + step.tx_bytes;
  return bytes == 0 ? text : Cat(text, "[[step]]\nexpect_tx = ", bytes, '\n');
}

}  // namespace atomcheck
