#include "tests/support/mnemonic_facts.h"

#include <regex>

#include "src/base/spelling.h"
#include "tests/support/amd_facts.h"

namespace atomcheck {
namespace {

using Words = std::vector<std::string>;
using Place = std::pair<int64_t, int64_t>;

constexpr const char* kTensorMemory = "sm_100a, sm_100f, sm_103a, sm_103f, sm_110a, sm_110f";
constexpr const char* kByteMatrices =
    "sm_100a, sm_100f, sm_103a, sm_103f, sm_110a, sm_110f, sm_120a, sm_120f, sm_121a, sm_121f";

Operand MakeOperand(Space space, int64_t bits, int64_t lanes = 1) {
  return {.space = space,
          .bits = bits,
          .align_bits = space == Space::kRegisters ? 1 : bits,
          .lanes = lanes};
}

MnemonicFacts Plain(const std::string& architectures, Space from, Space to, int64_t bits) {
  return {.architectures = architectures,
          .from = MakeOperand(from, bits),
          .to = MakeOperand(to, bits),
          .element_bits = bits,
          .is_assignment = true};
}

Space SpaceOf(const std::string& word) { return ParseSpelling<Space>(word, "space"); }

// A phase is as many lanes as fill these bits.
auto LanesFilling(int64_t phase_bits, int64_t bits) {
  return [=](int64_t lane) { return lane * std::max(bits, phase_bits / 32) / phase_bits; };
}

MnemonicFacts LoadOrStore(const Words& w) {
  const bool loads = w[1] == "ld";
  const int64_t bits = Number(w[3]) * Number(w[4]);
  MnemonicFacts facts = Plain(bits == 256 ? "sm_100 or later" : "sm_75 or later", SpaceOf(w[2]),
                              Space::kRegisters, bits);
  if (!loads) std::swap(facts.from, facts.to);
  for (const int64_t count : {1, 2, 4}) {
    if (bits / count >= 8 && (bits < 256 || count == 4))
      facts.aliases.push_back(
          Cat(w[1], '.', w[2], count == 1 ? "" : Cat(".v", count), ".b", bits / count));
  }
  if (bits == 256) facts.aliases.push_back(w[1] + ".v8.f32");
  if (bits == 256) facts.evidence = Evidence::kAssembled;
  if (bits < 256) facts.phases[""] = {.phase = LanesFilling(1024, bits)};
  if (bits < 256 && loads) facts.phases[""].merged_phase = LanesFilling(2048, bits);
  return facts;
}

Space SpaceOrRegisters(const std::string& word) {
  return word.empty() ? Space::kRegisters : SpaceOf(word);
}

MnemonicFacts PtxAssignment(Space from, Space to, int64_t bits) {
  MnemonicFacts facts = Plain("sm_75 or later", from, to, bits);
  facts.former_name = Cat("assign.", from, "_to_", to, ".b", bits);
  if (facts.from.in_memory() || facts.to.in_memory())
    facts.phases[""] = {.phase = LanesFilling(1024, bits)};
  if (facts.from.in_memory() && bits >= 8) facts.phases[""].merged_phase = LanesFilling(2048, bits);
  return facts;
}

MnemonicFacts LoadAndStore(const Words& w) {
  return PtxAssignment(SpaceOf(w[1]), SpaceOf(w[5]), Number(w[3]) * Number(w[4]));
}

MnemonicFacts ValueInRegisterOrByte(const Words& w) {
  return PtxAssignment(SpaceOrRegisters(w[1]), SpaceOrRegisters(w[2]), Number(w[3]));
}

MnemonicFacts AmdAssignment(Space from, Space to, int64_t bits) {
  MnemonicFacts facts = OnAmd(Plain(kAllAmd, from, to, bits), Evidence::kManual);
  facts.former_name = Cat("assign.amd.", from, "_to_", to, ".b", bits);
  return facts;
}

MnemonicFacts AmdLoadAndStore(const Words& w) {
  const Operand from = FactsOf(w[1]).from;
  const Operand to = FactsOf(w[2]).to;
  if (from.bits != to.bits) throw std::runtime_error(w[0] + " has two widths");
  return AmdAssignment(from.space, to.space, from.bits);
}

MnemonicFacts AmdMove(const Words& w) {
  return AmdAssignment(Space::kRegisters, Space::kRegisters, Number(w[1]));
}

MnemonicFacts CpAsync(const Words& w) {
  const int64_t bytes = Number(w[2]);
  MnemonicFacts facts = Plain("sm_80 or later", Space::kGlobal, Space::kShared, 8 * bytes);
  facts.is_assignment = false;
  facts.completion = Completion::kCopyGroup;
  facts.aliases = {Cat("cp.async.", w[1], ".shared.global", w[3])};
  facts.phases[""] = {.phase = LanesFilling(1024, 8 * bytes),
                      .source_line_bytes = w[1] == "ca" ? 128 : 0,
                      .has_caveat = true};
  if (w[3].empty()) return facts;
  if (w[3] == " ignore_src") {
    facts.parameters = "ignore_src 0..1 usual 0 masked 1;";
    return facts;
  }
  facts.from.misalignment_faults = false;
  facts.element_bits = 8;
  facts.parameters = Cat("src_size 0..", bytes, " usual ", bytes, " masked 0;");
  return facts;
}

MnemonicFacts Matrices(const Words& w) {
  const bool loads = w[1] == "ld";
  const bool has_bytes = w[2] != "m8n8";
  const int64_t rows = Number(w[3]) * (w[2] == "m16n16" ? 16 : 8);
  MnemonicFacts facts{.architectures = has_bytes ? kByteMatrices
                                       : loads   ? "sm_75 or later"
                                                 : "sm_90 or later",
                      .evidence = has_bytes ? Evidence::kAssembled : Evidence::kHardware,
                      .lanes = 32,
                      .from = MakeOperand(Space::kShared, 128, rows),
                      .to = MakeOperand(Space::kRegisters, 4 * rows, 32),
                      .element_bits = has_bytes ? 8 : 16,
                      .is_in_doubt = w[2] == "m16n16" && !w[4].empty()};
  if (has_bytes) facts.aliases = {ReplaceAll(w[0], ".shared", "")};
  facts.from.packed_bits = w[4].empty() ? 0 : Number(w[4]);
  facts.phases[""] = {.phase = LanesFilling(1024, 128), .has_caveat = has_bytes};
  if (!loads) std::swap(facts.from, facts.to);
  if (w[2] == "m16n16")
    facts.source = [](int64_t l, int64_t e) {
      return Place((e & 8) << 1 | (l & 3) << 2 | (e & 3), (e & 4) << 1 | l >> 2);
    };
  if (w[2] == "m16n8")
    facts.source = [](int64_t l, int64_t e) {
      return Place((e & 7) << 2 | (l & 6) >> 1, (l & 24) >> 1 | (e & 8) >> 2 | (l & 1));
    };
  if (w[2] == "m8n16")
    facts.source = [](int64_t l, int64_t e) {
      return Place((e & 12) << 1 | l >> 2, (l & 3) << 2 | (e & 3));
    };
  return facts;
}

// The aliases of a load or a store, which end in its vector and type, behind another stem.
std::vector<std::string> WithStem(const MnemonicFacts& facts, const std::string& stem) {
  static const std::regex kStem(R"(^(ld|st)\.(global|shared))");
  std::vector<std::string> aliases;
  aliases.reserve(facts.aliases.size());
  for (const std::string& alias : facts.aliases)
    aliases.push_back(std::regex_replace(alias, kStem, stem));
  return aliases;
}

// A load or a store that C++ does not choose by itself.
MnemonicFacts VariantOf(const Words& plain, const std::string& stem) {
  MnemonicFacts facts = LoadOrStore(plain);
  facts.aliases = WithStem(facts, stem);
  facts.is_assignment = false;
  return facts;
}

MnemonicFacts ByGenericAddress(MnemonicFacts facts) {
  (facts.from.in_memory() ? facts.from : facts.to).is_generic = true;
  return facts;
}

MnemonicFacts GenericLoadOrStore(const Words& w) {
  MnemonicFacts facts = VariantOf({"", w[1], w[4], w[2], w[3]}, w[1]);
  facts.phases[""].has_caveat = true;
  return ByGenericAddress(facts);
}

MnemonicFacts GenericMatrices(const Words& w) {
  return ByGenericAddress(Matrices({"", w[1], "m8n8", w[2], ""}));
}

MnemonicFacts UniformLoad(const Words& w) {
  MnemonicFacts facts = VariantOf({"", "ld", "global", w[1], w[2]}, "ldu.global");
  for (const std::string& alias : LoadOrStore({"", "ld", "global", w[1], w[2]}).aliases)
    facts.aliases.push_back("ldu" + alias.substr(std::string("ld.global").size()));
  facts.phases.clear();
  facts.lanes = facts.to.lanes = 32;
  facts.from.is_uniform = true;
  facts.proxy = Proxy::kNonCoherent;
  facts.source = [](int64_t, int64_t) { return Place(0, 0); };
  return facts;
}

MnemonicFacts WithinCluster(const Words& w) {
  MnemonicFacts facts = VariantOf({"", w[1], "shared", w[2], w[3]}, w[1] + ".shared::cluster");
  facts.architectures = "sm_90 or later";
  facts.phases.clear();
  facts.parameters = "cta_rank 0..15 usual 0 names a CTA;";
  return facts;
}

MnemonicFacts CountedOnAnMbarrier(int64_t bits) {
  MnemonicFacts facts = Plain("sm_90 or later", Space::kRegisters, Space::kShared, bits);
  facts.is_assignment = false;
  facts.completion = Completion::kMbarrier;
  facts.parameters = "cta_rank 0..15 names a CTA;";
  return facts;
}

MnemonicFacts AsynchronousStore(const Words& w) {
  const int64_t bits = 32 * Number(w[1]);
  MnemonicFacts facts = CountedOnAnMbarrier(bits);
  for (const char* space : {"", ".shared::cluster"}) {
    const std::string stem = Cat("st.async", space, ".mbarrier::complete_tx::bytes");
    facts.aliases.push_back(Cat(stem, w[1].empty() ? "" : ".v" + w[1], ".f32"));
    if (bits > 32) facts.aliases.push_back(Cat(stem, bits == 128 ? ".v2" : "", ".u64"));
  }
  return facts;
}

MnemonicFacts AsynchronousReduction(const Words& w) {
  MnemonicFacts facts = CountedOnAnMbarrier(Number(w[3]));
  facts.reduction = ParseSpelling<Reduction>(w[1], "reduction");
  facts.format = w[2] == "s" ? NumberFormat::kSigned : NumberFormat::kUnsigned;
  facts.aliases = {ReplaceAll(w[0], ".shared::cluster", "")};
  for (const std::string& name : {w[0], facts.aliases[0]})
    facts.aliases.push_back(ReplaceAll(name, ".u64", ".s64"));
  return facts;
}

MnemonicFacts Clearing(const Words&) {
  MnemonicFacts facts = Plain("sm_100 or later", Space::kRegisters, Space::kShared, 64);
  facts.is_assignment = false;
  facts.evidence = Evidence::kAssembled;
  facts.to.bits = int64_t{8} * 256 * 1024;
  facts.aliases = {"st.bulk", "st.bulk.weak.shared::cta"};
  facts.parameters = "size_bytes 0..262144 by 8;";
  return facts;
}

MnemonicFacts BetweenLanes(const Words& w) {
  return {.architectures = "sm_75 or later",
          .lanes = 32,
          .from = MakeOperand(Space::kRegisters, 32, 32),
          .to = MakeOperand(Space::kRegisters, 32, 32),
          .element_bits = w[1].empty() ? 16 : 32,
          .parameters = w[1].empty()
                            ? ""
                            : Cat("b 0..4294967295;c 0..8191 usual ", w[1] == "up" ? 0 : 31, ';')};
}

MnemonicFacts TensorMemory(const Words& w) {
  const bool packs = !w[6].empty();
  const int64_t warp_bits = Number(w[2]) * Number(w[3]) * (w[4].empty() ? 1 : 2) * Number(w[5]);
  MnemonicFacts facts{.architectures = kTensorMemory,
                      .evidence = Evidence::kAssembled,
                      .lanes = 32,
                      .from = {.space = Space::kTensorMemory,
                               .bits = warp_bits,
                               .align_bits = 32,
                               .lanes = 1,
                               .is_uniform = true,
                               .tmem_lanes_per_warp = 32,
                               .spoiled_bits = packs && w[1] == "st" ? 16 : 0},
                      .to = MakeOperand(Space::kRegisters, warp_bits / 32, 32),
                      .element_bits = packs ? 16 : 32};
  facts.completion = w[1] == "st" ? Completion::kTensorStores : Completion::kTensorLoads;
  if (w[1] == "st") std::swap(facts.from, facts.to);
  if (!w[4].empty())
    facts.parameters =
        Cat("half_split_offset 0..511 usual ", Number(w[5]) * (packs ? 2 : 1), " immediate;");
  return facts;
}

MnemonicFacts ReducingLoad(const Words& w) {
  MnemonicFacts facts = TensorMemory({"", "ld", w[2], "32", w[3], w[4], ""});
  facts.architectures = "sm_103a, sm_103f, sm_110a, sm_110f";
  for (const char* operation : {".min", ".max"}) {
    for (const char* type : {".u32", ".s32", ".f32", ".abs.f32", ".NaN.f32", ".abs.NaN.f32"})
      facts.aliases.push_back(Cat(w[1], operation, type));
  }
  return facts;
}

MnemonicFacts MatrixCopy(const Words& w) {
  const int64_t rows = Number(w[2]);
  const int64_t chunks = Number(w[3]) / 128;
  return {
      .architectures = kTensorMemory,
      .evidence = Evidence::kAssembled,
      .ctas = Number(w[1]),
      .from = {.space = Space::kShared,
               .bits = 128 * rows * chunks,
               .align_bits = 128,
               .lanes = 1,
               .form = AddressForm::kDescriptor,
               .packed_bits = w[5].empty() ? 0 : Number(w[5])},
      .to = {.space = Space::kTensorMemory,
             .bits = chunks * 128 * (rows == 4 ? 4 : 128),
             .align_bits = 32,
             .lanes = 1},
      .element_bits = 128,
      .is_in_doubt = !w[5].empty(),
      .proxy = Proxy::kAsync,
      .completion = Completion::kTensorCommit,
      .parameters = Cat("swizzle_bytes 0..128 usual 0 span;leading_bytes 0..262143 usual 0 to run ",
                        chunks - 1, ";stride_bytes 0..262143 usual 0 to run ", 8 * chunks,
                        ";base_offset 0..7 usual 0;"),
      .source = [=, in_pairs = w[4].ends_with("01_23")](int64_t, int64_t e) {
        return Place(0, in_pairs ? (e & 31) | (e & 64) >> 1 : e % (rows * chunks));
      }};
}

}  // namespace

MnemonicFacts FactsOf(const std::string& mnemonic) {
  static const std::vector<std::pair<std::regex, MnemonicFacts (*)(const Words&)>> kFamilies = {
      {std::regex(R"((ld|st)\.(global|shared)\.(?:v(\d)\.)?b(\d+))"), LoadOrStore},
      {std::regex(R"((ld|st)\.(?:v(\d)\.)?b(\d+) generic_(\w+))"), GenericLoadOrStore},
      {std::regex(R"((ld|st)matrix\.sync\.aligned\.m8n8\.x(\d)(?:\.trans)?\.b16)"),
       GenericMatrices},
      {std::regex(R"(ldu\.global\.(?:v(\d)\.)?b(\d+))"), UniformLoad},
      {std::regex(R"((ld|st)\.shared::cluster\.(?:v(\d)\.)?b(\d+))"), WithinCluster},
      {std::regex(R"(st\.async\..*bytes\.(?:v(\d)\.)?b32)"), AsynchronousStore},
      {std::regex(R"(red\.async\..*bytes\.(\w+)\.([bsu])(\d+))"), AsynchronousReduction},
      {std::regex(R"(st\.bulk\.shared)"), Clearing},
      {std::regex(R"((tcgen05\.ld\.red\.sync\.aligned\.(\d+)x32b(x2)?\.x(\d+))\.max\.u32)"),
       ReducingLoad},
      {std::regex(R"(ld\.(\w+)\.((?:v(\d)\.)?b(\d+)) \+ st\.(\w+)\.\2)"), LoadAndStore},
      {std::regex(
           R"((?:mov\.b32|(?:ld\.(\w+)\.u8)?(?: \+ )?(?:st\.(\w+)\.u8)?) \((\d+)-bit value\))"),
       ValueInRegisterOrByte},
      {std::regex(R"((\w+) \+ (\w+))"), AmdLoadAndStore},
      {std::regex(R"(v_mov_b32 \((\d+)-bit value\))"), AmdMove},
      {std::regex(R"(cp\.async\.(c.)\.shared\.global (\d+)( src_size| ignore_src)?)"), CpAsync},
      {std::regex(R"((ld|st)matrix\.sync\.aligned\.(\w+)\.x(\d).*?(?:b(\d)x16_p\d+)?)"), Matrices},
      {std::regex(R"(movmatrix.*|shfl\.sync\.(\w+)\.b32)"), BetweenLanes},
      {std::regex(
           R"(tcgen05\.(ld|st)\.sync\.aligned\.(\d+)x(\d+)b(x2)?\.x(\d+)(.*pack::16b)?\.b32)"),
       TensorMemory},
      {std::regex(
           R"(tcgen05\.cp\.cta_group::(\d)\.(\d+)x(\d+)b(\.warp[^.]*)?(?:\.b8x16\.b(\d).*)?)"),
       MatrixCopy}};
  for (const auto& [pattern, facts_of] : kFamilies) {
    std::smatch words;
    if (std::regex_match(mnemonic, words, pattern)) return facts_of({words.begin(), words.end()});
  }
  if (std::optional<MnemonicFacts> facts = AmdFactsOf(mnemonic)) return *std::move(facts);
  throw std::runtime_error("no facts are known of " + mnemonic);
}

}  // namespace atomcheck
