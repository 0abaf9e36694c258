#include "src/import/pasted/pasted_copy.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/import/imported/bit_route.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr int64_t kWidestLaneAccessBits = 256;

bool Describes(const Traits& traits, const Instruction& instruction) {
  const BitRoute route = BitRoute::Of(instruction, {});
  for (int64_t lane = 0; lane < route.to.lanes; ++lane) {
    for (int64_t bit = 0; bit < route.to.bits; ++bit) {
      const BitSource& source = route.At(lane, bit);
      if (source.kind != BitSource::Kind::kSource ||
          traits.src(source.lane + source.bit * route.lanes) !=
              traits.dst(lane + bit * route.lanes))
        return false;
    }
  }
  return true;
}

const ElementType& TypeOf(const ImportOptions& options, int64_t bits) {
  return FindType(options.type.empty() ? UsualTypeOf(bits) : options.type);
}

std::string InstructionHint(const Traits& traits, const ImportOptions& options) {
  const int64_t thread_bits = traits.src.mode(1).size();
  if (traits.threads.size() <= 2 && thread_bits > kWidestLaneAccessBits) {
    return Cat("One thread moves ", thread_bits / kByteBits,
               " bytes, so this is TMA, a bulk copy or tcgen05.cp; a TMA copy's tensor map is not "
               "printed.");
  }
  const auto is_whole_warps = [&](const Layout& side) {
    return side.mode(0).size() == kWarpLanes && Filter(side.mode(0)).size() == 1;
  };
  if (is_whole_warps(traits.src) != is_whole_warps(traits.dst)) {
    return "A warp gives one address, so this is tcgen05.ld or tcgen05.st; where it reaches in "
           "tensor memory is not printed, so name the atom in a document.";
  }
  std::vector<std::string> names;
  for (const InstructionPtr& match : MatchingInstructions(
           traits, options.architecture.empty() ? DefaultArchitecture()
                                                : FindArchitecture(options.architecture)))
    names.push_back(match->name);
  if (!names.empty()) return Cat("These match: ", Join(names, "; "), ". Give --instruction.");
  return "No bare instruction of the catalogue has this route; give --instruction to see where it "
         "differs.";
}

std::string AtomName(const BlockSetting& setting) { return "printed" + setting.suffix; }

void ImportAtom(const PrintedAtom& printed, const BlockSetting& setting, ImportDraft& out) {
  AtomDecl atom{.name = AtomName(setting), .traits = printed.traits};
  out.document().Comment(
      Cat("CuTe printed these in ", printed.element_bits, "-bit elements; here they count bits."));
  if (setting.options.instruction.empty()) {
    out.Ask("A printed atom names no instruction, so its route is not checked. Which is it? " +
            InstructionHint(printed.traits, setting.options));
  } else {
    atom.runs = {Invocation{setting.options.instruction}};
  }
  out.document().Add(atom, {setting.origin});
}

// The text's first tensor in `space`, other than `taken`.
std::string TensorIn(Space space, const std::vector<PastedTensor>& tensors,
                     const std::string& registers, const std::string& taken) {
  if (space == Space::kRegisters) return registers == taken ? "" : registers;
  const auto found = std::ranges::find_if(tensors, [&](const PastedTensor& tensor) {
    return tensor.space == space && tensor.name != taken;
  });
  return found == tensors.end() ? "" : found->name;
}

// The result is whether it became a step.
bool ImportTiledCopy(const TvAndTiler& tiling, int64_t element_bits, const BlockSetting& setting,
                     ImportDraft& out) {
  const std::string registers = "fragment" + setting.suffix;
  StepDecl step{.action = CopyStep{.atom = {.name = AtomName(setting)}, .tiling = tiling}};
  if (const auto meanings = FindInstructions(setting.options.instruction); !meanings.empty()) {
    step.from = TensorIn(meanings[0]->from.space, setting.tensors, registers, "");
    step.to = TensorIn(meanings[0]->to.space, setting.tensors, registers, step.from);
  }
  const bool is_step = !step.from.empty() && !step.to.empty();
  if (!is_step) {
    out.Ask(
        "Only that the tiling covers its tile is checked, not addresses, alignment or banks. Which "
        "tensors are copied? Paste them too, whole and not partitioned, and give --instruction.");
  }
  if (!is_step || step.from == registers || step.to == registers) {
    out.document().Add(TensorDecl{.name = registers,
                                  .space = Space::kRegisters,
                                  .type = TypeOf(setting.options, element_bits),
                                  .tiling = tiling},
                       {setting.origin});
  }
  if (is_step) out.document().Add(step, {setting.origin});
  return is_step;
}

// The catalogue's name for an MMA with this fragment, and a type for which the name means it.
std::optional<std::pair<std::string, ElementType>> KnownMma(const MmaFragment& fragment,
                                                            const ImportOptions& options) {
  const auto [m, n, k] = fragment.shape_mnk;
  const std::string name = Cat('m', m, 'n', n, 'k', k);
  for (const int64_t bits : {16, 8, 32, 4, 64, 1}) {
    const ElementType& type = fragment.operand == MmaOperand::kC
                                  ? FindType(bits == 64 ? "f64" : "f32")
                                  : TypeOf(options, bits);
    try {
      if (CoalesceModes(FindMmaFragment(name, fragment.operand, type).tv) ==
          CoalesceModes(fragment.tv))
        return std::pair(name, type);
    } catch (const InputError&) {
      continue;  // No MMA has this shape and type.
    }
  }
  return std::nullopt;
}

void ImportFragment(std::string_view block, MmaOperand operand, const BlockSetting& setting,
                    ImportDraft& out) {
  TiledMma mma = *ReadPrintedMma(block, operand);
  const Layout& threads = mma.fragment.tv.mode(0);
  if (threads.size() > 1 && Filter(threads).size() == 1)
    return out.document().Comment(Cat("Operand ", operand, " stays in shared memory."));
  const auto known = KnownMma(mma.fragment, setting.options);
  mma.name = known ? known->first : std::string(block);
  if (!known) {
    out.Ask(Cat("Operand ", operand,
                " is not a fragment that the catalogue has for this shape, so it is taken as "
                "printed. Is it right?"));
  }
  const ElementType& type = known                       ? known->second
                            : operand == MmaOperand::kC ? FindType("f32")
                                                        : TypeOf(setting.options, 16);
  out.document().Add(TensorDecl{.name = Cat('r', operand, setting.suffix),
                                .space = Space::kRegisters,
                                .type = type,
                                .tiling = mma},
                     {setting.origin});
}

// What `*to = *from` compiles to where one load or store will not do.
bool IsCompoundAssignment(const InstructionPtr& instruction) {
  const Operand& from = instruction->from;
  const Operand& to = instruction->to;
  return (from.in_memory() == to.in_memory() || from.bits < kByteBits) &&
         std::ranges::contains(FindAssignments(from.space, to.space, from.bits), instruction);
}

}  // namespace

std::vector<InstructionPtr> MatchingInstructions(const Traits& traits, const Architecture& family) {
  std::vector<InstructionPtr> matches;
  for (const InstructionPtr& instruction : AllInstructions()) {
    const Instruction& described =
        instruction->by_element ? *instruction->by_element : *instruction;
    const bool fits =
        traits.src.mode_sizes() == std::vector{described.lanes, described.from.bits} &&
        traits.dst.mode_sizes() == std::vector{described.lanes, described.to.bits};
    const bool is_plain = described.doubt.empty() && !described.reads_descriptor() &&
                          std::ranges::all_of(described.parameters, [](const Parameter& p) {
                            return p.usual.has_value();
                          });
    // Traits cannot tell these from the ordinary form, which has the same route.
    const bool is_variant =
        described.from.is_generic || described.to.is_generic || described.cta_parameter();
    if (fits && is_plain && !is_variant && !IsCompoundAssignment(instruction) &&
        std::ranges::contains(described.architectures, family.family, &Architecture::family) &&
        Describes(traits, described))
      matches.push_back(instruction);
  }
  return matches;
}

bool ImportPrintedBlock(std::string_view block, const BlockSetting& setting, ImportDraft& out) {
  if (ReadPrintedMma(block, MmaOperand::kC)) {
    out.Ask(
        "A printed MMA gives no types, so those below are guesses, and only that each fragment "
        "covers its tile is checked. Which copies fill them? Add them as steps.");
    for (const MmaOperand operand : {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC})
      ImportFragment(block, operand, setting, out);
    return false;
  }
  const std::optional<PrintedAtom> atom = ReadPrintedAtom(block);
  if (!atom) throw InputError("this printed block is cut short: its atom's layouts are missing");
  ImportAtom(*atom, setting, out);
  const std::optional<TvAndTiler> tiling = ReadPrintedTiling(block);
  return tiling && ImportTiledCopy(*tiling, atom->element_bits, setting, out);
}

std::string UsualTypeOf(int64_t bits) {
  return Cat(bits == 16 || bits == 32 || bits == 64 ? 'f' : 'u', bits);
}

}  // namespace atomcheck
