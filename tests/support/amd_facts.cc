#include "tests/support/amd_facts.h"

#include <bit>
#include <regex>

namespace atomcheck {
namespace {

using Words = std::vector<std::string>;
using Fate = PieceFacts::Fate;

constexpr const char* kCdna = "gfx942, gfx950";
constexpr int64_t kAllOnes = 0xFFFFFFFF;

int64_t BitsOf(const std::string& unit, const std::string& count) {
  return unit == "byte" ? 8 : unit == "short" ? 16 : 32 * Number(count);
}

MnemonicFacts Lanes(const std::string& architectures, int64_t lanes, Space from, Space to,
                    int64_t bits) {
  return OnAmd({.architectures = architectures,
                .lanes = lanes,
                .from = {.space = from, .bits = bits, .lanes = lanes},
                .to = {.space = to, .bits = bits, .lanes = lanes},
                .element_bits = bits});
}

MnemonicFacts Global(const Words& w) {
  const int64_t bits = BitsOf(w[2], w[3]);
  MnemonicFacts facts = Lanes(kAllAmd, 1, Space::kGlobal, Space::kRegisters, bits);
  facts.is_assignment = true;
  if (w[1] == "store") std::swap(facts.from, facts.to);
  facts.aliases = {Cat("global_", w[1], bits < 32 && w[1] == "load" ? "_u" : "_b", bits)};
  return facts;
}

MnemonicFacts Lds(const Words& w) {
  const bool reads = w[1] == "read";
  const int64_t bits = Number(w[3]);
  MnemonicFacts facts = Lanes(kAllAmd, 1, Space::kShared, Space::kRegisters, bits);
  facts.is_assignment = true;
  if (!reads) std::swap(facts.from, facts.to);
  facts.aliases = {Cat(reads ? "ds_load_" : "ds_store_", w[2], bits)};
  // The phase of each four lanes.
  const auto by_fours = [](int64_t banks, const char* phases) {
    return PhaseFacts{banks, [=](int64_t lane) { return phases[lane / 4]; }};
  };
  using ByArchitecture = std::map<std::string, PhaseFacts>;
  const std::map<std::string, ByArchitecture> known = {
      {"ds_read_b32",
       {{"gfx942", by_fours(32, "aaaaaaaabbbbbbbb")},
        {"gfx950", by_fours(64, "aaaaaaaaaaaaaaaa")}}},
      {"ds_read_b64",
       {{"gfx942", by_fours(32, "aaaabbbbccccdddd")},
        {"gfx950", by_fours(64, "aaaaaaaabbbbbbbb")}}},
      {"ds_read_b96", {{"gfx950", by_fours(32, "abcdbadcefghfehg")}}},
      {"ds_read_b128",
       {{"gfx942", by_fours(32, "abcdbadcefghfehg")},
        {"gfx950", by_fours(64, "abbabaabcddcdccd")}}},
      {"ds_write_b64", {{"gfx950", by_fours(32, "aaaabbbbccccdddd")}}},
      {"ds_write_b128", {{"gfx942", by_fours(32, "aabbccddeeffgghh")}}}};
  if (known.contains(w[0])) facts.phases = known.at(w[0]);
  return facts;
}

MnemonicFacts Transposing(const std::string& architecture, Space from, int64_t element_bits,
                          int64_t bits) {
  const bool is_cdna = architecture == "gfx950";
  const auto lane = [=](int64_t l, int64_t j) {
    if (is_cdna) return (l & 48) | (j * 16 + (l & 15)) / (bits / element_bits);
    if (element_bits == 16) return (l & 24) | j;
    if (element_bits == 8) return (l & 16) | (l & 8) >> 1 | (j & 3) | (j & 4) << 1;
    return element_bits == 4 ? (l & 16) >> 1 | (j & 7) | (j & 8) << 1
                             : (l & 16) >> 2 | (j & 3) | (j & 12) << 1;
  };
  MnemonicFacts facts = Lanes(architecture, is_cdna ? 64 : 32, from, Space::kRegisters, bits);
  facts.element_bits = element_bits;
  facts.source = [=](int64_t l, int64_t j) {
    return std::pair(lane(l, j), l % (bits / element_bits));
  };
  return facts;
}

MnemonicFacts TransposingRead(const Words& w) {
  return Transposing("gfx950", Space::kShared, Number(w[2]), Number(w[1]));
}

MnemonicFacts TransposingLoad(const Words& w) {
  const bool is_lds = w[1] == "ds";
  MnemonicFacts facts =
      Transposing("gfx1250", is_lds ? Space::kShared : Space::kGlobal, Number(w[2]), Number(w[3]));
  if (is_lds) facts.inactive_lanes = InactiveLanes::kRun;
  facts.is_in_doubt = !is_lds && w[2] == "8";
  return facts;
}

// Each piece stays in its lane and its place, and `fate` says whether it arrives.
void MoveInPlace(MnemonicFacts& facts,
                 const std::function<Fate(const OperandValues&, int64_t)>& fate) {
  facts.piece = [fate, bits = facts.element_bits](const OperandValues& operands, int64_t lane,
                                                  int64_t element) {
    return PieceFacts{fate(operands, element * bits / 8), lane, element * bits, lane,
                      element * bits};
  };
}

// What the bytes of an access become, counted one by one as 32-bit offsets.
void AddRangeCheck(MnemonicFacts& facts) {
  const bool loads = facts.from.space == Space::kGlobal;
  const int64_t bytes = (loads ? facts.from : facts.to).bits / 8;
  const int64_t unit = std::min<int64_t>(bytes, 4);
  facts.element_bits = 8 * unit;
  facts.has_assumption = true;
  facts.parameters = Cat("num_records 0..", kAllOnes, " usual ", kAllOnes, ";offset ", INT32_MIN,
                         "..", kAllOnes, " usual 0 masked ", kAllOnes, " against num_records;");
  for (const int64_t offset : std::initializer_list<int64_t>{-8, -4, 0, 4, 6, 7, 8, kAllOnes}) {
    for (const int64_t size : std::initializer_list<int64_t>{0, 7, 8, 9, 14, 64, kAllOnes})
      facts.samples.push_back({{"offset", offset}, {"num_records", size}});
  }
  MoveInPlace(facts, [=](const OperandValues& operands, int64_t first_byte) {
    if (first_byte >= bytes) return Fate::kZero;
    const int64_t offset = operands.at("offset");
    int64_t in_range = 0;
    for (int64_t byte = offset + first_byte; byte < offset + first_byte + unit; ++byte)
      in_range += (byte < 0 ? byte & kAllOnes : byte) < operands.at("num_records");
    if (in_range == 0) return loads ? Fate::kZero : Fate::kKept;
    return in_range == unit && offset >= 0 ? Fate::kCopied : Fate::kUndefined;
  });
}

MnemonicFacts Buffer(const Words& w) {
  const int64_t bits = BitsOf(w[2], w[3]);
  MnemonicFacts facts = Lanes(kAllAmd, 1, Space::kGlobal, Space::kRegisters, bits);
  if (w[1] == "store") {
    std::swap(facts.from, facts.to);
    facts.first_in_assembly = Side::kSrc;
  }
  const std::string newer = Cat("buffer_", w[1], bits < 32 && w[1] == "load" ? "_u" : "_b", bits);
  facts.aliases = {newer, newer + " offen", w[0] + " offen"};
  AddRangeCheck(facts);
  return facts;
}

MnemonicFacts DirectToLds(const Words& w) {
  const int64_t bits = BitsOf(w[2], w[3]);
  MnemonicFacts facts =
      Lanes(bits > 32 ? "gfx950" : kCdna, 64, Space::kGlobal, Space::kShared, bits);
  facts.to.bits = std::max<int64_t>(bits, 32);
  facts.to.align_bits = 32;
  facts.to.is_uniform = true;
  facts.to.lane_pitch_bits = bits > 32 ? 128 : 32;
  facts.element_bits = std::min<int64_t>(bits, 32);
  facts.completion = Completion::kVectorMemoryCount;
  facts.inactive_lanes = InactiveLanes::kSkipped;
  if (w[1] == "buffer_load") {
    facts.aliases = {ReplaceAll(w[0], " lds", " offen lds")};
    AddRangeCheck(facts);
    return facts;
  }
  facts.samples = {{}};
  MoveInPlace(facts, [=](const OperandValues&, int64_t first_byte) {
    return 8 * first_byte < bits ? Fate::kCopied : Fate::kZero;
  });
  return facts;
}

MnemonicFacts AsyncOrCluster(const Words& w) {
  const bool is_async = !w[3].empty();
  MnemonicFacts facts = Lanes("gfx1250", 1, Space::kGlobal,
                              is_async ? Space::kShared : Space::kRegisters, Number(w[4]));
  if (is_async) facts.completion = Completion::kAsyncLoadCount;
  if (w[2] == "store") {
    std::swap(facts.from, facts.to);
    facts.completion = Completion::kAsyncStoreCount;
  }
  facts.has_assumption = w[1] == "cluster";
  return facts;
}

MnemonicFacts TwoAddresses(const Words& w) {
  const bool reads = w[1] == "read";
  const int64_t bits = Number(w[3]);
  MnemonicFacts facts = Lanes(kAllAmd, 1, Space::kShared, Space::kRegisters, 2 * bits);
  facts.from.align_bits = facts.element_bits = bits;
  if (!reads) std::swap(facts.from, facts.to);
  facts.aliases = {
      Cat("ds_", reads ? "load" : "store", "_2addr", w[2].empty() ? "" : "_stride64", "_b", bits)};
  facts.parameters = "offset0 0..255 usual 0 immediate;offset1 0..255 immediate;";
  facts.samples = {{{"offset0", 3}, {"offset1", 255}},
                   {{"offset0", 9}, {"offset1", 0}},
                   {{"offset0", 5}, {"offset1", 5}}};
  facts.piece = [=, step = w[2].empty() ? bits : 64 * bits](const OperandValues& operands, int64_t,
                                                            int64_t element) {
    const bool is_clear =
        operands.at("offset0") != operands.at("offset1") || (reads && element == 0);
    PieceFacts piece{.fate = is_clear ? Fate::kCopied : Fate::kUndefined,
                     .from_bit = operands.at(Cat("offset", element)) * step,
                     .to_bit = element * bits};
    if (!reads) std::swap(piece.from_bit, piece.to_bit);
    return piece;
  };
  return facts;
}

int64_t SwizzledLane(int64_t offset, int64_t lane) {
  const int64_t low = offset & 31;
  const int64_t middle = offset >> 5 & 31;
  if (offset >> 13 == 7) {
    int64_t reversed = 0;
    for (int bit = 0; bit < 5; ++bit) reversed = reversed << 1 | (lane >> bit & 1);
    return reversed >> std::popcount(static_cast<uint64_t>(low)) | (lane & low);
  }
  if (offset >> 13 == 6) {
    const int64_t turned = (lane + ((offset >> 10 & 1) == 0 ? middle : 32 - middle)) % 32;
    return turned ^ ((turned ^ lane) & low);
  }
  if (offset >> 15 == 1) return (lane & 28) | (offset >> 2 * (lane & 3) & 3);
  return ((lane & low) | middle) ^ offset >> 10;
}

MnemonicFacts Swizzling(const Words&) {
  MnemonicFacts facts = Lanes(kAllAmd, 32, Space::kRegisters, Space::kRegisters, 32);
  facts.inactive_lanes = InactiveLanes::kSkipped;
  facts.parameters = "offset 0..65535 immediate;";
  for (int64_t offset = 0; offset < 1 << 16; offset += 773)
    facts.samples.push_back({{"offset", offset}});
  for (const int64_t offset : {0x8000, 0xC000, 0xE000, 0xE01F})
    facts.samples.push_back({{"offset", offset}});
  facts.piece = [](const OperandValues& operands, int64_t lane, int64_t) {
    return PieceFacts{.from_lane = SwizzledLane(operands.at("offset"), lane), .to_lane = lane};
  };
  return facts;
}

MnemonicFacts Permuting(const Words& w) {
  const int64_t lanes = Number(w[3]);
  const bool scatters = w[2].empty();
  MnemonicFacts facts =
      Lanes(lanes == 64 ? kCdna : "gfx1250", lanes, Space::kRegisters, Space::kRegisters, 32);
  facts.aliases = {w[1]};
  facts.inactive_lanes = InactiveLanes::kSkipped;
  facts.lanes_may_collide = scatters;
  facts.parameters = Cat("address ", INT32_MIN, "..", kAllOnes, ';');
  for (const int64_t address : {-4, 0, 7, 132, 260})
    facts.samples.push_back({{"address", address}});
  facts.piece = [=](const OperandValues& operands, int64_t lane, int64_t) {
    const int64_t other = static_cast<uint32_t>(operands.at("address")) / 4 % lanes;
    return PieceFacts{.from_lane = scatters ? lane : other, .to_lane = scatters ? other : lane};
  };
  return facts;
}

MnemonicFacts Swapping(const Words& w) {
  const int64_t half = Number(w[1]);
  MnemonicFacts facts = Lanes(half == 16 ? "gfx950, gfx1250" : "gfx950", 2 * half,
                              Space::kRegisters, Space::kRegisters, 64);
  facts.element_bits = 32;
  facts.works_in_place = true;
  facts.source = [=](int64_t lane, int64_t element) {
    const bool is_swapped = (lane >= half) == (element == 0);
    return is_swapped ? std::pair(lane ^ half, 1 - element) : std::pair(lane, element);
  };
  return facts;
}

// Of the tile's element with this number, for a load.
PieceFacts TilePiece(const OperandValues& operands, int64_t element, int64_t bytes) {
  int64_t rest = element, offset = 0, row_bytes = bytes * operands.at("tile_dim0");
  bool is_inside = true;
  for (int i = 0; i < 5; ++i) {
    const int64_t extent = operands.at(Cat("tile_dim", i));
    offset += rest % extent * (i == 0 ? 1 : operands.at(Cat("tensor_dim", i - 1, "_stride")));
    is_inside &= rest % extent < operands.at(Cat("tensor_dim", i));
    rest /= extent;
  }
  const int64_t pad = operands.at("pad_bytes");
  const int64_t interval = operands.at("pad_interval_bytes");
  const bool can_pad = pad % 4 == 0 && IsPowerOfTwo(interval) && row_bytes % 4 == 0;
  return {.fate = rest != 0              ? Fate::kKept
                  : pad != 0 && !can_pad ? Fate::kUndefined
                  : is_inside            ? Fate::kCopied
                                         : Fate::kZero,
          .from_bit = 8 * bytes * offset,
          .to_bit = 8 * (element * bytes + element * bytes / interval * pad)};
}

MnemonicFacts TensorMover(const Words& w) {
  const bool loads = w[2] == "load_to";
  const int64_t bits = Number(w[3]);
  MnemonicFacts facts = Lanes("gfx1250", 32, Space::kGlobal, Space::kShared, 1 << 22);
  for (Operand* operand : {&facts.from, &facts.to}) {
    operand->lanes = 1;
    operand->is_uniform = true;
    operand->align_bits = facts.element_bits = bits;
  }
  if (!loads) std::swap(facts.from, facts.to);
  facts.aliases = {w[1]};
  facts.inactive_lanes = InactiveLanes::kRun;
  facts.completion = loads ? Completion::kTensorLoadCount : Completion::kTensorStoreCount;
  facts.has_assumption = true;
  facts.first_in_assembly = loads ? Side::kDst : Side::kSrc;
  OperandValues values = {{"pad_interval_bytes", 16}, {"pad_bytes", 0}};
  std::string sizes, strides;
  for (int i = 0; i < 5; ++i) {
    facts.parameters += Cat("tile_dim", i, " 1..65535", i == 0 ? "" : " usual 1", " immediate;");
    sizes += Cat("tensor_dim", i, " 0..", kAllOnes, " usual ", kAllOnes, ';');
    values[Cat("tile_dim", i)] = i == 0 ? 4 : 3 - i % 2;
    values[Cat("tensor_dim", i)] = 4;
    if (i == 4) break;
    strides += Cat("tensor_dim", i, "_stride 0..", kAllOnes, " usual 0;");
    values[Cat("tensor_dim", i, "_stride")] = 7 << 4 * i;
  }
  facts.parameters +=
      Cat(sizes, strides, "pad_interval_bytes 8..1024 usual 1024 immediate;pad_bytes 0..",
          loads ? 512 : 0, " usual 0 immediate;");
  for (int i = 0; i < 5; ++i) facts.samples.emplace_back(values)[Cat("tensor_dim", i)] = 1;
  if (loads) {
    values["pad_bytes"] = 12;
    facts.samples.emplace_back(values)["tile_dim0"] = 3;
    facts.samples.emplace_back(values)["pad_interval_bytes"] = 24;
    facts.samples.emplace_back(values)["pad_bytes"] = 6;
    facts.samples.push_back(values);
  }
  facts.piece = [=](const OperandValues& operands, int64_t, int64_t element) {
    PieceFacts piece = TilePiece(operands, element, bits / 8);
    if (loads) return piece;
    std::swap(piece.from_bit, piece.to_bit);
    if (piece.fate == Fate::kZero) piece.fate = Fate::kKept;
    return piece;
  };
  return facts;
}

}  // namespace

MnemonicFacts OnAmd(MnemonicFacts facts, Evidence evidence) {
  facts.evidence = evidence;
  for (Operand* operand : {&facts.from, &facts.to}) {
    if (!operand->in_memory()) continue;
    operand->misalignment_faults = false;
    operand->align_bits = operand->space == Space::kGlobal
                              ? std::min<int64_t>(operand->bits, 32)
                              : int64_t{1} << BitLength(operand->bits - 1);
  }
  return facts;
}

std::optional<MnemonicFacts> AmdFactsOf(const std::string& mnemonic) {
  static const std::vector<std::pair<std::regex, MnemonicFacts (*)(const Words&)>> kFamilies = {
      {std::regex(R"(global_(load|store)_u?(byte|short|dword)x?(\d)?)"), Global},
      {std::regex(R"(buffer_(load|store)_u?(byte|short|dword)x?(\d)?)"), Buffer},
      {std::regex(R"((global_load_lds|buffer_load)_u?(byte|short|dword)x?(\d)?(?: lds)?)"),
       DirectToLds},
      {std::regex(R"((global|cluster)_(load|store)(_async_\w+_lds)?_b(\d+))"), AsyncOrCluster},
      {std::regex(R"((tensor_(load_to|store_from)_lds) b(\d+))"), TensorMover},
      {std::regex(R"(ds_(read|write)_([ub])(\d+))"), Lds},
      {std::regex(R"(ds_(read|write)2(st64)?_b(\d+))"), TwoAddresses},
      {std::regex(R"(ds_read_b(\d+)_tr_b(\d+))"), TransposingRead},
      {std::regex(R"((ds|global)_load_tr(\d+)_b(\d+))"), TransposingLoad},
      {std::regex("ds_swizzle_b32"), Swizzling},
      {std::regex(R"((ds_(b?)permute_b32) wave(\d+))"), Permuting},
      {std::regex(R"(v_permlane(\d+)_swap_b32)"), Swapping}};
  for (const auto& [pattern, facts_of] : kFamilies) {
    std::smatch words;
    if (std::regex_match(mnemonic, words, pattern)) return facts_of({words.begin(), words.end()});
  }
  return std::nullopt;
}

}  // namespace atomcheck
