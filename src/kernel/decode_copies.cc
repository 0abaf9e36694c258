// Loads, stores, atomics and the copy engine's instructions. Routes come from the catalogue.
#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/kernel/decoder.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

using action::LaneCopy;

void SkipCachePolicy(Decoder& decoder) {
  if (decoder.text.mnemonic.contains(".L2::cache_hint") && decoder.HasNext()) decoder.Next();
}

// The registers must together be the operand that the entry speaks of.
void CheckRegisters(const Decoder& decoder, const LaneCopy& copy) {
  for (const Side side : kSides) {
    const std::vector<Reg>& registers = OnSide(side, copy.from, copy.to).registers;
    const Operand& operand = copy.entries[0]->operand(side);
    if (operand.in_memory()) continue;
    const auto is_narrow = [&](Reg reg) {
      return decoder.symbols.info(reg).bits < copy.register_bits;
    };
    if (std::ssize(registers) * copy.register_bits != operand.bits ||
        std::ranges::any_of(registers, is_narrow))
      decoder.Fail(Cat("needs ", Count(operand.bits / copy.register_bits, "register"), " of ",
                       copy.register_bits, " bits"));
  }
}

LaneCopy CopyOf(Decoder& decoder, const std::string& mnemonic) {
  LaneCopy copy{.entries = decoder.EntriesFor(mnemonic)};
  copy.parameters.resize(copy.entries[0]->parameters.size());
  if (copy.entries[0]->lanes > 1) decoder.operation.gathering = Gathering::kWholeWarp;
  return copy;
}

// The catalogue has no spaces but global and shared. The others are read as global memory is.
std::string MnemonicInCatalogue(const std::string& mnemonic, Window window) {
  if (window != Window::kLocal && window != Window::kConst && window != Window::kParam)
    return mnemonic;
  Words words(mnemonic);
  words.TakeWindow();
  return Join(words.left(), ".") + ".global";
}

LaneCopy DecodeLoadOrStore(Decoder& decoder, Side memory_side) {
  Words& words = decoder.words;
  const bool is_async = words.Take("async");
  const bool is_matrix = words.TakeOneOf({"ldmatrix", "stmatrix"}).has_value();
  const Window window = words.TakeWindow();
  const MemoryOrder order = is_async ? MemoryOrder{} : words.TakeOrder({});
  const PtxType type =
      is_matrix ? PtxType::kB32 : words.TakeSpelled<PtxType>().value_or(PtxType::kB32);
  LaneCopy copy = CopyOf(decoder, MnemonicInCatalogue(decoder.text.mnemonic, window));
  if (!is_matrix && copy.entries[0]->lanes > 1) decoder.operation.gathering = Gathering::kLiveLanes;
  copy.order = order;
  copy.register_bits = BitsOf(type);
  copy.extends_sign = IsSigned(type);
  if (memory_side == Side::kSrc) copy.to.registers = decoder.WriteVector();
  OnSide(memory_side, copy.from, copy.to).address = decoder.ReadAddress(window);
  if (memory_side == Side::kDst) copy.from.registers = decoder.ReadVector(type);
  if (is_async) copy.mbarrier = decoder.ReadAddress(window);
  SkipCachePolicy(decoder);
  CheckRegisters(decoder, copy);
  return copy;
}

LaneCopy DecodeClear(Decoder& decoder) {
  const Window window = decoder.words.TakeWindow();
  LaneCopy copy = CopyOf(decoder, decoder.text.mnemonic);
  copy.to.address = decoder.ReadAddress(window);
  copy.parameters = {decoder.Read(PtxType::kB64)};
  copy.register_bits = 64;
  copy.from.registers = {decoder.Read(PtxType::kB64)};
  return copy;
}

LaneCopy DecodeAsyncCopy(Decoder& decoder) {
  const Address to = decoder.ReadAddress(Window::kShared),
                from = decoder.ReadAddress(Window::kGlobal);
  std::string name = Cat(decoder.text.mnemonic, ' ', decoder.Immediate());
  const size_t plain_operands = decoder.text.mnemonic.contains(".L2::cache_hint") ? 4 : 3;
  std::optional<Reg> parameter;
  if (decoder.text.operands.size() > plain_operands) {
    if (decoder.text.operands[3].is_negated) throw NotKnown{"a negated ignore-src is not known"};
    parameter = decoder.Read();
    name += decoder.symbols.info(*parameter).bits == 1 ? " ignore_src" : " src_size";
  }
  SkipCachePolicy(decoder);
  LaneCopy copy = CopyOf(decoder, name);
  copy.from.address = from;
  copy.to.address = to;
  if (parameter) copy.parameters = {parameter};
  return copy;
}

LaneCopy DecodeTransposition(Decoder& decoder) {
  LaneCopy copy = CopyOf(decoder, decoder.text.mnemonic);
  copy.to.registers = decoder.WriteVector();
  copy.from.registers = decoder.ReadVector();
  CheckRegisters(decoder, copy);
  return copy;
}

action::Shuffle DecodeShuffle(Decoder& decoder) {
  const auto mode = static_cast<action::Shuffle::Mode>(
      decoder.words.TakeOneOf({"up", "down", "bfly", "idx"}).value_or(0));
  const InstructionPtr& entry = decoder.EntriesFor(decoder.text.mnemonic)[0];
  const std::vector<Reg> results = decoder.WriteVector();
  if (results.empty() || decoder.symbols.info(results[0]).bits != kRegisterBits)
    decoder.Fail("needs a register of 32 bits for its result");
  action::Shuffle shuffle{mode, entry, results[0], decoder.Read(), decoder.Read(), decoder.Read()};
  if (results.size() > 1) shuffle.in_range = results[1];
  decoder.GatherByMask();
  return shuffle;
}

LaneCopy DecodeTensorMemoryCopy(Decoder& decoder) {
  if (decoder.words.Has("red")) throw NotKnown{"the reduction beside the load is not modelled"};
  const bool is_load = decoder.words.Has("ld"), is_store = decoder.words.Has("st");
  LaneCopy copy = CopyOf(decoder, decoder.text.mnemonic);
  if (is_load) copy.to.registers = decoder.WriteVector();
  (is_load ? copy.from : copy.to).address = decoder.ReadAddress(Window::kTensor);
  if (!is_load && !is_store) {
    copy.from.address = Address{decoder.Read(PtxType::kB64), 0, Window::kShared};
    return copy;
  }
  for (std::optional<Reg>& parameter : copy.parameters) parameter = decoder.Read();
  if (is_store) copy.from.registers = decoder.ReadVector();
  CheckRegisters(decoder, copy);
  return copy;
}

NumberFormat FormatOf(PtxType type) {
  if (type == PtxType::kF16 || type == PtxType::kF16x2) return NumberFormat::kF16;
  if (type == PtxType::kBf16 || type == PtxType::kBf16x2) return NumberFormat::kBf16;
  if (type == PtxType::kF32) return NumberFormat::kF32;
  if (type == PtxType::kF64) return NumberFormat::kF64;
  return IsSigned(type) ? NumberFormat::kSigned : NumberFormat::kUnsigned;
}

action::Atomic DecodeAtomic(Decoder& decoder, bool has_result) {
  using enum action::Atomic::Kind;
  Words& words = decoder.words;
  const Window window = words.TakeWindow();
  const std::optional<Reduction> reduction = words.TakeSpelled<Reduction>();
  const std::optional<PtxType> type = words.TakeSpelled<PtxType>();
  action::Atomic atomic{.kind = words.Take("cas")    ? kCompareAndSwap
                                : words.Take("exch") ? kExchange
                                                     : kReduce,
                        .reduction = reduction.value_or(Reduction::kAdd),
                        .order = words.TakeOrder({SyncScope::kGpu})};
  words.Skip({"noftz", "v2", "v4", "v8", "L2::cache_hint"});
  if (!type || *type == PtxType::kB128 || BitsOf(*type) < 16 ||
      reduction.has_value() != (atomic.kind == kReduce))
    throw NotKnown{};
  atomic.format = FormatOf(*type);
  atomic.register_bytes = BitsOf(*type) / kByteBits;
  atomic.element_bytes =
      *type == PtxType::kF16x2 || *type == PtxType::kBf16x2 ? 2 : atomic.register_bytes;
  const size_t results = has_result ? decoder.WriteVector().size() : 0;
  atomic.address = decoder.ReadAddress(window);
  if (atomic.kind == kCompareAndSwap) atomic.compared = decoder.Read(*type);
  atomic.operands = decoder.ReadVector(*type);
  SkipCachePolicy(decoder);
  const auto is_narrow = [&](Reg reg) { return decoder.symbols.info(reg).bits < BitsOf(*type); };
  if ((has_result && results != atomic.operands.size()) ||
      !IsPowerOfTwo(std::ssize(atomic.operands)) ||
      std::ssize(atomic.operands) * atomic.register_bytes > kChunkBytes ||
      std::ranges::any_of(atomic.operands, is_narrow) ||
      std::ranges::any_of(decoder.operation.writes, is_narrow)) {
    decoder.Fail("has registers that do not fit its type");
  }
  return atomic;
}

// [map, {x, y}]
Address ReadMapAndCoords(Decoder& decoder, action::EngineCopy& copy, bool gathers) {
  const PtxOperand& operand = decoder.Next();
  const Address map = decoder.AddressOf(operand, Window::kGeneric);
  if (operand.parts.size() != 2)
    decoder.Fail("needs a tensor map and coordinates, as in [%rd1, {%r1, %r2}]");
  const PtxOperand& list = operand.parts[1];
  for (const PtxOperand& coord : list.parts.empty() ? std::span(&list, 1) : std::span(list.parts))
    copy.coords.push_back(decoder.Read(coord, PtxType::kS32));
  if (copy.coords.size() > kMostTmaRank || (gathers && copy.coords.size() != kMostTmaRank))
    decoder.Fail("has the wrong number of coordinates");
  if (gathers) {
    copy.gathered_rows.assign(copy.coords.begin() + 1, copy.coords.end());
    copy.coords.resize(2);
  }
  return map;
}

const TmaType& TypeOfReduction(Decoder& decoder) {
  const std::optional<PtxType> type = decoder.words.TakeSpelled<PtxType>();
  if (!type) decoder.Fail("needs a type");
  return FindTmaType(*type == PtxType::kB32   ? "u32"
                     : *type == PtxType::kB64 ? "u64"
                                              : ToString(*type));
}

action::EngineCopy DecodeEngineCopy(Decoder& decoder) {
  Words& words = decoder.words;
  const bool is_tensor = words.Take("tensor");
  const Window to = words.TakeWindow(), from = words.TakeWindow();
  const bool gathers = words.TakeOneOf({"tile::gather4", "tile::scatter4"}).has_value();
  const bool has_offsets = words.Take("im2col");
  action::EngineCopy copy{
      .is_store = to == Window::kGlobal,
      .mode = has_offsets || words.Take("im2col_no_offs") ? TmaMode::kIm2col : TmaMode::kTiled,
      .reduction = words.Take("reduce") ? words.TakeSpelled<Reduction>() : std::nullopt,
      .signals_pair = words.Take("cta_group::2")};
  const std::optional<size_t> last_dimension = words.TakeOneOf({"1d", "2d", "3d", "4d", "5d"});
  words.Skip({"cp", "async", "bulk", "tile", "cta_group::1", "bulk_group",
              "mbarrier::complete_tx::bytes", "L2::cache_hint", "noftz"});
  if (to == Window::kGeneric || from == Window::kGeneric || (to == Window::kGlobal && from == to))
    throw NotKnown{};
  if (copy.reduction && !is_tensor) copy.type = &TypeOfReduction(decoder);
  const auto read_end = [&](Window window) {
    return is_tensor && window == Window::kGlobal ? ReadMapAndCoords(decoder, copy, gathers)
                                                  : decoder.ReadAddress(window);
  };
  copy.to = read_end(to);
  copy.from = read_end(from);
  if (is_tensor && last_dimension != copy.coords.size() - 1)
    decoder.Fail("has the wrong number of coordinates");
  if (!is_tensor) copy.size_bytes = decoder.Read();
  if (to != Window::kGlobal) copy.mbarrier = decoder.ReadAddress(Window::kCluster);
  if (has_offsets) copy.im2col_offsets = decoder.ReadVector(PtxType::kU16);
  if (has_offsets && copy.im2col_offsets.size() + 2 != copy.coords.size())
    decoder.Fail("has the wrong number of offsets");
  if (words.Take("multicast::cluster")) copy.multicast = decoder.Read(PtxType::kU16);
  SkipCachePolicy(decoder);
  if (words.Take("cp_mask")) copy.byte_mask = decoder.Read(PtxType::kU16);
  return copy;
}

action::Any DecodeMapChange(Decoder& decoder) {
  using action::MapPart;
  Words& words = decoder.words;
  if (words.Take("cp_fenceproxy")) {
    words.Skip({"global", "shared::cta", "tensormap::generic", "sync", "aligned"});
    const SyncScope scope = words.TakeOrder({SyncScope::kGpu}).scope;
    decoder.operation.gathering = Gathering::kLiveLanes;
    const Address to = decoder.ReadAddress(Window::kGlobal);
    const action::PublishMap publish{decoder.ReadAddress(Window::kShared), to, scope};
    decoder.Immediate();
    return publish;
  }
  const std::optional<size_t> part = words.TakeOneOf(
      {"global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
       "elemtype", "interleave_layout", "swizzle_mode", "swizzle_atomicity", "fill_mode"});
  if (!part) throw NotKnown{};
  words.Skip({"replace", "tile", "b1024", "b32", "b64"});
  action::ReplaceInMap replace{decoder.ReadAddress(words.TakeWindow()),
                               static_cast<MapPart>(*part)};
  if (replace.part >= MapPart::kBox && replace.part <= MapPart::kElementStride)
    replace.dimension = decoder.Immediate();
  if (replace.dimension >= kMostTmaRank - (replace.part == MapPart::kStride))
    decoder.Fail("names a dimension that no map has");
  replace.value = decoder.Read(PtxType::kB64);
  return replace;
}

}  // namespace

std::optional<action::Any> DecodeCopy(Decoder& decoder) {
  Words& words = decoder.words;
  const std::string_view opcode = words.left().at(0);
  if (opcode == "tcgen05") return DecodeTensorMemoryCopy(decoder);
  if (opcode == "ld" || opcode == "ldu" || opcode == "ldmatrix")
    return DecodeLoadOrStore(decoder, Side::kSrc);
  if (opcode == "st" && words.Has("bulk")) return DecodeClear(decoder);
  if (opcode == "st" || opcode == "stmatrix" || (opcode == "red" && words.Has("async")))
    return DecodeLoadOrStore(decoder, Side::kDst);
  if (opcode == "shfl") return DecodeShuffle(decoder);
  if (opcode == "movmatrix") return DecodeTransposition(decoder);
  if (opcode == "cp")
    return words.Has("bulk") ? action::Any(DecodeEngineCopy(decoder)) : DecodeAsyncCopy(decoder);
  if (words.Take("atom")) return DecodeAtomic(decoder, true);
  if (words.Take("red")) return DecodeAtomic(decoder, false);
  if (words.Take("tensormap")) return DecodeMapChange(decoder);
  return std::nullopt;
}

}  // namespace atomcheck
