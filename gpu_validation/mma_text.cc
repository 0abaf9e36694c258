#include "gpu_validation/mma_text.h"

#include <algorithm>
#include <map>

namespace atomcheck {
namespace {

struct Encoding {
  int64_t bits = 0;
  uint64_t one = 0;
};

const std::map<std::string, Encoding, std::less<>>& Encodings() {
  static const std::map<std::string, Encoding, std::less<>> kEncodings = {
      {"f64", {64, 0x3FF0000000000000}},
      {"f32", {32, 0x3F800000}},
      {"tf32", {32, 0x3F800000}},
      {"f16", {16, 0x3C00}},
      {"bf16", {16, 0x3F80}},
      {"e4m3", {8, 0x38}},
      {"e5m2", {8, 0x3C}},
      {"ue8m0", {8, 0x7F}},
      {"ue4m3", {8, 0x38}},
      {"e3m2", {6, 0x0C}},
      {"e2m3", {6, 0x08}},
      {"e2m1", {4, 0x2}},
      {"s32", {32, 1}},
      {"s8", {8, 1}},
      {"u8", {8, 1}},
      {"s4", {4, 1}},
      {"u4", {4, 1}},
      {"b1", {1, 1}}};
  return kEncodings;
}

std::string RegisterList(std::string_view name, int64_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int64_t i = 0; i < count; ++i) names.push_back(Cat(name, i));
  return Cat('{', Join(names, ", "), '}');
}

std::string WgmmaStatement(const MmaMnemonic& mma, const WgmmaOperands& operands) {
  std::vector<std::string> list = {
      RegisterList("%d", mma.Registers(mma.c, mma.m * mma.n)),
      operands.a_in_shared ? "%a_matrix" : RegisterList("%a", mma.Registers(mma.a, mma.m * mma.k)),
      "%b_matrix"};
  if (mma.is_sparse) list.insert(list.end(), {"%metadata", "0"});
  list.emplace_back(operands.adds_c ? "1" : "0");
  const bool can_negate = mma.c.name != "s32";
  const bool can_transpose = mma.a.bits == 16;
  if (can_negate)
    list.insert(list.end(), {operands.negates_a ? "-1" : "1", operands.negates_b ? "-1" : "1"});
  if (can_transpose && operands.a_in_shared) list.emplace_back(operands.a_is_mn_major ? "1" : "0");
  if (can_transpose) list.emplace_back(operands.b_is_mn_major ? "1" : "0");
  return Cat("  wgmma.fence.sync.aligned; ", mma.text, ' ', Join(list, ", "),
             "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n");
}

}  // namespace

MmaMnemonic MmaMnemonic::Parse(const std::string& text) {
  MmaMnemonic mma{
      .text = text, .is_wgmma = text.starts_with("wgmma."), .is_sparse = text.contains(".sp.")};
  std::vector<Type> types;
  for (const std::string_view word : Split(text, '.')) {
    if (const auto found = Encodings().find(word); found != Encodings().end())
      types.push_back({found->first, found->second.bits});
    if (!word.starts_with('m') || word.starts_with("mma")) continue;
    const std::string extents = ReplaceAll(ReplaceAll(word.substr(1), "n", " "), "k", " ");
    const std::vector<std::string_view> mnk = Split(extents, ' ');
    mma.m = std::stoll(std::string(mnk.at(0)));
    mma.n = std::stoll(std::string(mnk.at(1)));
    mma.k = std::stoll(std::string(mnk.at(2)));
  }
  mma.c = types.at(0);
  mma.a = types.at(1);
  mma.b = types.at(2);
  if (text.contains("f8f6f4")) mma.a.bits = mma.b.bits = kByteBits;
  return mma;
}

int64_t MmaMnemonic::Registers(const Type& type, int64_t elements) const {
  return elements / threads() * type.bits / std::max(type.bits, kRegisterBits);
}

uint64_t OneOf(const MmaMnemonic::Type& type) {
  const Encoding& encoding = Encodings().at(type.name);
  // An e2m1 that has a byte to itself lies in the middle of it.
  return encoding.one << (type.name == "e2m1" ? (type.bits - encoding.bits) / 2 : 0);
}

int64_t PlainBit(int64_t row, int64_t k, int64_t element_bits) {
  const int64_t along_bits = k * element_bits;
  const int64_t piece_bytes = row / kGroupRows * kPlainGroupBytes + row % kGroupRows * kChunkBytes +
                              along_bits / kChunkBits * kPlainLeadingBytes;
  return piece_bytes * kByteBits + along_bits % kChunkBits;
}

uint64_t UnswizzledDescriptor(int64_t leading_bytes, int64_t stride_bytes) {
  return leading_bytes / kChunkBytes << 16 | stride_bytes / kChunkBytes << 32;
}

void PutElement(char* image, int64_t bit, int64_t bits, uint64_t value) {
  for (int64_t done = 0; done < bits; done += kByteBits) {
    char& byte = image[(bit + done) / kByteBits];
    byte = static_cast<char>(static_cast<unsigned char>(byte) | value >> done << bit % kByteBits);
  }
}

std::string DeclareMmaRegisters(const MmaMnemonic& mma) {
  const int64_t results = mma.Registers(mma.c, mma.m * mma.n);
  return Cat("  .reg .b", std::max(mma.c.bits, kRegisterBits), " %a<",
             mma.Registers(mma.a, mma.m * mma.k), ">, %c<", results, ">, %d<", results, '>',
             mma.is_wgmma ? "" : Cat(", %b<", mma.Registers(mma.b, mma.n * mma.k), '>'),
             "; .reg .b64 %a_matrix, %b_matrix; .reg .b32 %scales, %metadata;\n");
}

std::string MmaStatement(const MmaMnemonic& mma, const WgmmaOperands& operands) {
  if (mma.is_wgmma) return WgmmaStatement(mma, operands);
  const int64_t results = mma.Registers(mma.c, mma.m * mma.n);
  const std::string statement = Cat(mma.text, ' ', RegisterList("%d", results), ", ",
                                    RegisterList("%a", mma.Registers(mma.a, mma.m * mma.k)), ", ",
                                    RegisterList("%b", mma.Registers(mma.b, mma.n * mma.k)), ", ",
                                    RegisterList("%c", results));
  if (!mma.text.contains(".block_scale")) return Cat("  ", statement, ";\n");
  const uint64_t ones = OneOf({std::string(Split(mma.text, '.').back())}) * 0x01010101;
  return Cat("  mov.b32 %scales, ", ones, "; ", statement, ", %scales, {0, 0}, %scales, {0, 0};\n");
}

}  // namespace atomcheck
