#include "src/generate/probes.h"

#include <algorithm>

#include "src/catalogue/mma_forms.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/document/rewrite.h"
#include "src/document/writer.h"

namespace atomcheck {
namespace {

constexpr int64_t kProbeThreads = 64;
constexpr int64_t kProbePeers = 2;

// Raw addresses count bytes, so these need tensors.
void WriteSubByteProbe(const Instruction& instruction, DocumentWriter& out) {
  constexpr int64_t kValues = 8;
  const TvAndTiler tiling{Layout::ColumnMajor({kProbeThreads, kValues}), {kProbeThreads, kValues}};
  const auto declare = [&](std::string name, Space space, int64_t down, int64_t across) {
    TensorDecl tensor{.name = std::move(name), .space = space};
    if (space == Space::kRegisters) {
      tensor.tiling = tiling;
    } else {
      tensor.layout =
          TensorLayout::From(Layout::FromLeaves({{kProbeThreads, down}, {kValues, across}}));
    }
    out.Add(tensor);
  };
  out.SetType(FindType(Cat('u', instruction.to.bits)));
  declare("a", instruction.from.space, 1, 67);
  declare("b", instruction.to.space, 24, 1);
  out.Add(StepDecl{.from = "a", .to = "b", .action = CopyStep{{.name = instruction.name}, tiling}});
}

// Each of four warps works in its own lanes, on columns of its own.
RawStep TensorMemoryProbe(const Instruction& instruction) {
  constexpr int64_t kLaneUnit = 1 << 16;
  RawStep raw = RawStep::Of(instruction.name);
  raw.launched_threads = 4 * kWarpLanes;
  raw.addresses = raw.warp * kWarpLanes * kLaneUnit + raw.warp * 5 + 3;
  return raw;
}

// One call for each swizzle.
RawStep MatrixCopyProbe(const Instruction& instruction) {
  RawStep raw = RawStep::Of(instruction.name, 4);
  raw.from_addresses = raw.call * 1024 + raw.call / 3 * 32;
  raw.to_addresses = raw.call * 16;
  raw.operands = {{"swizzle_bytes", Expr::Lookup({0, 32, 64, 128}, raw.call)},
                  {"leading_bytes", 384},
                  {"stride_bytes", 2048}};
  return raw;
}

// Two threads clear a piece each, of another size in each call.
RawStep ClearingProbe(const Instruction& instruction) {
  RawStep raw = RawStep::Of(instruction.name, 4);
  raw.launched_threads = 2;
  raw.addresses = (raw.thread + 2 * raw.call) * 520 + 8;
  for (const Parameter& parameter : instruction.parameters)
    raw.operands[parameter.variable.variable().name] = raw.call * 136 + raw.thread * 8;
  return raw;
}

RawStep ScatteredProbe(const Instruction& instruction) {
  const int64_t calls = instruction.parameters.empty() ? 2 : 16;
  const int64_t slots = 2 * calls * kProbeThreads;
  RawStep raw = RawStep::Of(instruction.name, calls);
  raw.launched_threads = kProbeThreads;
  int64_t region_bytes = 0;
  for (const Side side : kSides) {
    const Operand& operand = instruction.operand(side);
    if (!operand.in_memory()) continue;
    const int64_t pitch_bytes = RoundUp(operand.bits, operand.align_bits) / kByteBits;
    // 2x^2 + odd * x permutes the numbers below a power of two.
    const Expr x = (operand.is_uniform ? raw.warp : raw.thread) + kProbeThreads * raw.call;
    const Expr slot = (x * (2 * x + (side == Side::kDst ? 37 : 91)) + 11) % slots;
    OnSide(side, raw.from_addresses, raw.to_addresses) = region_bytes + slot * pitch_bytes;
    if (instruction.from.space == instruction.to.space) region_bytes += slots * pitch_bytes;
  }
  int64_t salt = 40503;
  for (const Parameter& parameter : instruction.parameters) {
    const VariableInfo& info = parameter.variable.variable();
    // On even calls the whole warp has one value, and on odd calls each lane its own.
    const Expr scrambled = (raw.call + 1) * (2654435761 + raw.thread * salt * (raw.call % 2)) / 7;
    raw.operands[info.name] =
        info.bounds.low + scrambled % (info.bounds.high - info.bounds.low + 1);
    // Each of the other CTAs gets half of the bytes, so that one wait serves them all.
    if (parameter.names_cta) raw.operands[info.name] = (raw.thread + raw.call) % kProbePeers + 1;
    salt = salt * 3 + 2;
  }
  return raw;
}

std::string WithProbe(DocumentWriter out, const Instruction& instruction) {
  if (instruction.reads_descriptor()) {
    out.Add(StepDecl{.action = MatrixCopyProbe(instruction)});
  } else if (TensorMemorySide(instruction)) {
    out.Add(StepDecl{.action = TensorMemoryProbe(instruction)});
  } else if (instruction.to.bits < kByteBits) {
    WriteSubByteProbe(instruction, out);
  } else if (instruction.route.reads.Is(0)) {
    out.Add(StepDecl{.action = ClearingProbe(instruction)});
  } else {
    const RawStep raw = ScatteredProbe(instruction);
    out.Add(StepDecl{.action = raw});
    if (instruction.cta_parameter()) out.SetCluster(1 + kProbePeers);
    if (instruction.completion == Completion::kMbarrier) {
      const int64_t bits = kProbeThreads * ExtentOf(raw.call) * instruction.to.bits;
      out.Add(StepDecl{.action = WaitStep{bits / kByteBits / kProbePeers}});
    }
  }
  return out.Text();
}

// Those that its fragments may mean on its target.
std::vector<const MmaForm*> MmasOf(const Document& document, const Settings& settings) {
  std::vector<const MmaForm*> forms;
  for (const TensorDecl& tensor : document.tensors) {
    for (const MmaForm* form : tensor.MmaForms()) {
      if (form->fragments && !std::ranges::contains(forms, form)) forms.push_back(form);
    }
  }
  if (forms.empty()) return forms;
  const Architecture* const target = Place(document, settings).architecture;
  std::erase_if(forms, [&](const MmaForm* form) {
    return !std::ranges::contains(form->architectures, target);
  });
  return forms;
}

}  // namespace

std::string ProbeDocument(const Instruction& instruction) { return WithProbe({}, instruction); }

std::string ProbeDocument(const MmaForm& form) {
  DocumentWriter out;
  out.Add(TensorDecl{.name = "d",
                     .space = Space::kRegisters,
                     .type = form.type(MmaOperand::kC),
                     .tiling = TiledMma{.fragment = {MmaOperand::kC}, .name = form.instruction}});
  return out.Text();
}

const MmaForm* ProbedMma(const Document& document) {
  if (!document.steps.empty() || !document.maps.empty() || document.tensors.size() != 1)
    return nullptr;
  const std::vector<const MmaForm*> forms = document.tensors[0].MmaForms();
  return forms.size() == 1 ? forms[0] : nullptr;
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
  const std::vector<const MmaForm*> mmas = MmasOf(document, settings);
  if (instructions.empty() && mmas.empty())
    throw InputError("there is nothing to run: no step, tensor map or instruction");
  DocumentWriter own;
  if (document.architecture) own.SetArchitecture(*document.architecture);
  own.AddOwnOf(document);
  std::vector<std::pair<std::string, std::string>> probes;
  for (const InstructionPtr& instruction : instructions) {
    const bool is_own = instruction->evidence == Evidence::kUser || instruction->is_wrapper;
    probes.emplace_back(": " + instruction->name,
                        WithProbe(is_own ? own : DocumentWriter(), *instruction));
  }
  for (const MmaForm* form : mmas)
    probes.emplace_back(": " + form->instruction, ProbeDocument(*form));
  return probes;
}

std::string WithWait(const std::string& text) {
  const Document document = ReadConcrete(text, "", {});
  if (document.steps.empty()) return text;
  const Program program = Place(document, {});
  int64_t bytes = 0;
  for (const Step& step : program.steps)
    bytes = std::holds_alternative<WaitIssue>(step.issue) ? 0 : bytes + step.tx_bytes;
  if (bytes == 0) return text;
  Document awaited = document;
  awaited.steps.push_back({.action = WaitStep{bytes}});
  return Rewritten(text, document, awaited);
}

}  // namespace atomcheck
