// mma.sync, wgmma and tcgen05.mma.
#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/catalogue/tables.h"
#include "src/kernel/decoder.h"

namespace atomcheck {
namespace {

void RequireRegisters(const Decoder& decoder, const std::vector<Reg>& registers, int64_t bits,
                      const char* operand) {
  int64_t given_bits = 0;
  for (const Reg reg : registers) given_bits += decoder.symbols.info(reg).bits;
  if (given_bits != bits)
    decoder.Fail(Cat("needs ", bits, " bits of ", operand, " from each thread, not ", given_bits));
}

// The same for every order in which the qualifiers may be written. The types keep theirs.
std::vector<std::string_view> KeyOfMma(std::string_view mnemonic) {
  std::vector<std::string_view> words = Split(mnemonic, '.');
  std::erase_if(words, [](std::string_view word) {
    return word == "satfinite" || word == "rn" || word == "rz" || word == "rm" || word == "rp" ||
           word == "kind::f8f6f4" || word.starts_with("scale_vec::");
  });
  const auto is_type = [](std::string_view word) {
    return word[0] != 'm' && !word.contains("::") &&
           word.find_first_of("0123456789") != std::string_view::npos;
  };
  const auto others = std::ranges::stable_partition(words, is_type);
  std::ranges::sort(others);
  return words;
}

const MmaForm& FindForm(const std::string& mnemonic) {
  if (mnemonic.contains("..") || mnemonic.ends_with('.')) throw NotKnown{};
  const std::vector<std::string_view> key = KeyOfMma(mnemonic);
  const std::string_view shape =
      *std::ranges::find_if(key, [](std::string_view word) { return word[0] == 'm'; });
  for (const MmaForm& form : AllMmaForms()) {
    if (!std::ranges::contains(form.shapes, shape) || KeyOfMma(form.instruction) != key) continue;
    if (!form.fragments) throw NotKnown{Cat("it is ", form.no_fragments)};
    return form;
  }
  throw NotKnown{"the catalogue has no such MMA"};
}

action::ScaleSource ReadScaleSource(Decoder& decoder) {
  const Reg data = decoder.Read();
  const std::vector<Reg> selectors = decoder.ReadVector(PtxType::kU16);
  if (selectors.size() != 2)
    decoder.Fail("needs a byte and a thread after each register of scales");
  return {data, selectors[0], selectors[1]};
}

action::WarpMma DecodeWarpMma(Decoder& decoder) {
  Words& words = decoder.words;
  const MmaForm& form = FindForm(decoder.text.mnemonic);
  const auto [m, n, k] = form.shape_mnk;
  const PtxType word = form.item_bits == 64 ? PtxType::kB64 : PtxType::kB32;
  const std::vector<Reg> d = decoder.WriteVector();
  action::WarpMma mma{&form,
                      decoder.ReadVector(word),
                      decoder.ReadVector(word),
                      decoder.ReadVector(word),
                      words.Has("satfinite"),
                      words.Has("xor")};
  RequireRegisters(decoder, mma.a, m * k * form.item_bits / kLanes, "A");
  RequireRegisters(decoder, mma.b, n * k * form.item_bits / kLanes, "B");
  RequireRegisters(decoder, mma.c, m * n * form.type(MmaOperand::kC).bits / kLanes, "C");
  RequireRegisters(decoder, d, m * n * form.type(MmaOperand::kC).bits / kLanes, "D");
  mma.rounding = words.Has("rz")   ? Rounding::kTowardZero
                 : words.Has("rm") ? Rounding::kDown
                 : words.Has("rp") ? Rounding::kUp
                                   : mma.rounding;
  const auto is_overwritten = [&](Reg reg) { return std::ranges::contains(d, reg); };
  if (std::ranges::any_of(mma.a, is_overwritten) || std::ranges::any_of(mma.b, is_overwritten) ||
      (mma.c != d && std::ranges::any_of(mma.c, is_overwritten))) {
    throw NotKnown{"its D shares registers with an operand other than the whole of C"};
  }
  if (words.Has("block_scale")) {
    mma.a_scales = ReadScaleSource(decoder);
    mma.b_scales = ReadScaleSource(decoder);
    mma.scales = words.Has("scale_vec::4X") ? 4 : words.Has("kind::mxf8f6f4") ? 1 : 2;
    mma.scale_type = &FindType(words.Has("ue4m3") ? "ue4m3" : "ue8m0");
  }
  return mma;
}

// Its mnemonic is slow to read, and a kernel repeats it.
MatrixInstruction ReadMatrixMnemonic(const std::string& mnemonic) {
  thread_local std::pair<std::string, MatrixInstruction> last;
  try {
    if (last.first != mnemonic) last = {mnemonic, FindMatrixInstruction(mnemonic).value()};
  } catch (const InputError& error) {
    throw NotKnown{error.what()};
  }
  if (last.second.is_sparse) throw NotKnown{"the metadata of sparse MMAs is not modelled"};
  return last.second;
}

action::WarpgroupMma DecodeWarpgroupMma(Decoder& decoder) {
  action::WarpgroupMma mma{.instruction = ReadMatrixMnemonic(decoder.text.mnemonic),
                           .saturates = decoder.words.Has("satfinite")};
  const MatrixInstruction& instruction = mma.instruction;
  RequireRegisters(decoder, decoder.WriteVector(),
                   instruction.m * instruction.n * instruction.d->bits / kWarpgroupThreads, "D");
  if (decoder.NextIs(PtxOperand::Kind::kVector)) {
    mma.a = decoder.ReadVector();
    RequireRegisters(
        decoder, mma.a,
        instruction.m * instruction.kind->dense_k() * instruction.a->bits / kWarpgroupThreads, "A");
  } else {
    mma.a_descriptor = decoder.Read(PtxType::kB64);
  }
  mma.b_descriptor = decoder.Read(PtxType::kB64);
  bool is_negated = false;
  mma.keeps_d = decoder.ReadPredicate(is_negated);
  if (is_negated) throw NotKnown{"a negated scale-d is not known"};
  if (!decoder.HasNext()) return mma;
  mma.negates_a = decoder.Immediate() < 0;
  mma.negates_b = decoder.Immediate() < 0;
  if (!decoder.HasNext()) return mma;
  if (mma.a.empty() && decoder.Immediate() != 0) mma.a_major = Major::kMn;
  if (decoder.Immediate() != 0) mma.b_major = Major::kMn;
  return mma;
}

action::TensorMma DecodeTensorMma(Decoder& decoder) {
  if (decoder.words.Has("ashift")) throw NotKnown{"the shift of A is not modelled"};
  action::TensorMma mma{ReadMatrixMnemonic(decoder.text.mnemonic),
                        decoder.ReadAddress(Window::kTensor)};
  if (decoder.NextIs(PtxOperand::Kind::kAddress)) {
    mma.a = decoder.ReadAddress(Window::kTensor);
  } else {
    mma.a_descriptor = decoder.Read(PtxType::kB64);
  }
  mma.b_descriptor = decoder.Read(PtxType::kB64);
  mma.instruction_descriptor = decoder.Read();
  if (decoder.NextIs(PtxOperand::Kind::kVector)) mma.disabled_lanes = decoder.ReadVector();
  if (mma.instruction.scales != 0) {
    mma.a_scales = decoder.ReadAddress(Window::kTensor);
    mma.b_scales = decoder.ReadAddress(Window::kTensor);
  }
  bool is_negated = false;
  mma.keeps_d = decoder.ReadPredicate(is_negated);
  if (is_negated) throw NotKnown{"a negated enable-input-d is not known"};
  if (decoder.HasNext() && !mma.instruction.is_weight_stationary)
    mma.halvings = static_cast<int>(decoder.Immediate() & 15);
  return mma;
}

}  // namespace

std::optional<action::Any> DecodeMatrix(Decoder& decoder) {
  Words& words = decoder.words;
  const std::string_view opcode = words.left().at(0);
  std::optional<action::Any> action;
  if (opcode == "mma") action = DecodeWarpMma(decoder);
  if (opcode == "wgmma" && words.Has("mma_async")) action = DecodeWarpgroupMma(decoder);
  if (action) decoder.operation.gathering = Gathering::kWholeWarp;
  if (opcode == "tcgen05" && words.Has("mma")) action = DecodeTensorMma(decoder);
  if (action) words.TakeAll();
  return action;
}

}  // namespace atomcheck
