#include "src/import/pasted/pasted_copy.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/import/imported/bit_route.h"
#include "src/layout/algebra.h"
#include "src/toml/quoted.h"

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

std::string TypeKey(const ImportOptions& options, int64_t bits) {
  return "type = " + Quoted(options.type.empty() ? UsualTypeOf(bits) : options.type);
}

void WriteAtom(const PrintedAtom& atom, const std::string& name, Location origin,
               const ImportOptions& options, Imported& out) {
  const Traits& traits = atom.traits;
  out.Line(Cat("\n[atom.", name, ']'), origin);
  out.Comment(
      Cat("CuTe printed these in ", atom.element_bits, "-bit elements; here they count bits."));
  out.Line(Cat("threads = \"", traits.threads, "\"\nsrc = \"", traits.src, "\"\ndst = \"",
               traits.dst, "\"\nref = \"", traits.RefText(), '"'),
           origin);
  if (!options.instruction.empty())
    return out.Line("instruction = " + Quoted(options.instruction), origin);
  std::vector<std::string> names;
  for (const InstructionPtr& match : MatchingInstructions(
           traits, options.architecture.empty() ? DefaultArchitecture()
                                                : FindArchitecture(options.architecture)))
    names.push_back(match->name);
  const bool is_box =
      traits.threads.size() <= 2 && traits.src.mode(1).size() > kWidestLaneAccessBits;
  out.Ask(Cat("A printed atom names no instruction, so its route is not checked. Which is it? ",
              is_box ? Cat("One thread moves ", traits.src.mode(1).size() / kByteBits,
                           " bytes, so this is TMA, a bulk copy or tcgen05.cp; a TMA copy's tensor "
                           "map is not printed.")
              : names.empty() ? "No bare instruction of the catalogue has this route; give "
                                "--instruction to see where it differs."
                              : Cat("These match: ", Join(names, "; "), ". Give --instruction.")));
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

void WriteTiledCopy(const TvAndTiler& tiling, int64_t element_bits, const std::string& suffix,
                    Location origin, const std::vector<PastedTensor>& tensors,
                    const ImportOptions& options, Imported& out) {
  const std::string keys =
      Cat("tv = \"", tiling.tv, "\"\ntiler = [", Join(tiling.tiler, ", "), ']');
  const std::vector<InstructionPtr> meanings = FindInstructions(options.instruction);
  const std::string registers = "fragment" + suffix;
  const std::string from =
      meanings.empty() ? "" : TensorIn(meanings[0]->from.space, tensors, registers, "");
  const std::string to =
      meanings.empty() ? "" : TensorIn(meanings[0]->to.space, tensors, registers, from);
  const bool is_step = !from.empty() && !to.empty();
  if (!is_step || from == registers || to == registers)
    out.Line(Cat("\n[registers.", registers, "]\n", TypeKey(options, element_bits), '\n', keys),
             origin);
  if (is_step)
    return out.Line(Cat("\n[[step]]\nfrom = \"", from, "\"\nto = \"", to, "\"\natom = \"printed",
                        suffix, "\"\n", keys),
                    origin);
  out.Ask(
      "Only that the tiling covers its tile is checked, not addresses, alignment or banks. Which "
      "tensors are copied? Paste them too, whole and not partitioned, and give --instruction.");
}

// The catalogue's name for an MMA with this fragment, and its inputs' width.
std::optional<std::pair<std::string, int64_t>> KnownMma(const MmaFragment& fragment) {
  const auto [m, n, k] = fragment.shape_mnk;
  const std::string name = Cat('m', m, 'n', n, 'k', k);
  for (const int64_t bits : {16, 8, 32, 4, 64, 1}) {
    try {
      if (CoalesceModes(FindMmaFragment(name, fragment.operand, bits).tv) ==
          CoalesceModes(fragment.tv))
        return std::pair(name, bits);
    } catch (const InputError&) {
      continue;  // No MMA has this shape at this width.
    }
  }
  return std::nullopt;
}

void WriteFragment(const TiledMma& mma, std::string_view block, const std::string& suffix,
                   Location origin, const ImportOptions& options, Imported& out) {
  const MmaOperand operand = mma.fragment.operand;
  if (Filter(mma.fragment.tv.mode(0)).size() == 1 && mma.fragment.tv.mode(0).size() > 1)
    return out.Comment(Cat("Operand ", operand, " stays in shared memory."));
  const auto known = KnownMma(mma.fragment);
  const std::string type =
      operand == MmaOperand::kC ? "type = \"f32\"" : TypeKey(options, known ? known->second : 16);
  out.Line(Cat("\n[registers.r", operand, suffix, "]\n", type, "\noperand = \"", operand, '"'),
           origin);
  if (!known) {
    out.Ask(Cat("Operand ", operand,
                " is not a fragment that the catalogue has for this shape, so it is taken as "
                "printed. Is it right?"));
    return out.Line("mma = " + Quoted(block), origin);
  }
  std::vector<std::string> tile;
  for (const Layout& mode : mma.tile)
    tile.push_back(mode.is_leaf() && mode == Layout(mode.size(), 1) ? ToString(mode.size())
                                                                    : Quoted(ToString(mode)));
  out.Line(
      Cat("mma = ", Quoted(known->first),
          tile.empty() ? ""
                       : Cat("\nwarps = \"", mma.warps, "\"\ntile = [", Join(tile, ", "), ']')),
      origin);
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
    const bool is_plain = !described.name.starts_with("assign.") && described.doubt.empty() &&
                          !described.reads_descriptor() &&
                          std::ranges::all_of(described.parameters, [](const Parameter& p) {
                            return p.usual.has_value();
                          });
    if (fits && is_plain &&
        std::ranges::contains(described.architectures, family.family, &Architecture::family) &&
        Describes(traits, described))
      matches.push_back(instruction);
  }
  return matches;
}

void WritePastedBlock(std::string_view block, Location origin, const std::string& suffix,
                      const std::vector<PastedTensor>& tensors, const ImportOptions& options,
                      Imported& out) {
  const std::optional<PrintedAtom> atom = ReadPrintedAtom(block);
  const std::optional<TvAndTiler> tiling = ReadPrintedTiling(block);
  const bool is_mma = ReadPrintedMma(block, MmaOperand::kC).has_value();
  if (!atom && !is_mma)
    throw InputError("this printed block is cut short: its atom's layouts are missing");
  if (atom) WriteAtom(*atom, "printed" + suffix, origin, options, out);
  if (atom && tiling)
    WriteTiledCopy(*tiling, atom->element_bits, suffix, origin, tensors, options, out);
  if (!is_mma) return;
  out.Ask(
      "A printed MMA gives no types, so those below are guesses, and only that each fragment "
      "covers its tile is checked. Which copies fill them? Add them as steps.");
  for (const MmaOperand operand : {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC})
    WriteFragment(*ReadPrintedMma(block, operand), block, suffix, origin, options, out);
}

std::string UsualTypeOf(int64_t bits) {
  return Cat(bits == 16 || bits == 32 || bits == 64 ? 'f' : 'u', bits);
}

}  // namespace atomcheck
