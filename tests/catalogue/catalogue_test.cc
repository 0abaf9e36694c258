// Every field of every entry, against something that does not come from it. ATOMCHECK_ENTRY picks
// one entry.
#include <gmock/gmock.h>

#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/semantics/instructions.h"
#include "src/trial/trial.h"
#include "src/verify/decide.h"
#include "tests/support/commands.h"
#include "tests/support/cutlass_atoms.h"
#include "tests/support/mnemonic_facts.h"

namespace atomcheck {
namespace {

template <typename Check>
void ForEachEntry(Check check) {
  const std::string only = EnvironmentVariable("ATOMCHECK_ENTRY");
  const std::vector<InstructionPtr> entries =
      only.empty() ? AllInstructions() : FindInstructions(only);
  ASSERT_FALSE(entries.empty());
  for (size_t i = 0; i < entries.size(); i += Setting("ATOMCHECK_STRIDE", 1)) {
    SCOPED_TRACE(entries[i]->name);
    check(*entries[i], FactsOf(entries[i]->name));
  }
}

auto FieldsOf(const Operand& o) {
  return std::tuple(ToString(o.space), o.bits, o.align_bits, o.lanes, o.misalignment_faults,
                    o.is_uniform, o.form, o.tmem_lanes_per_warp, o.spoiled_bits, o.packed_bits,
                    o.is_generic, o.lane_pitch_bits);
}

std::string ParametersOf(const Instruction& entry) {
  std::string text;
  for (const Parameter& p : entry.parameters) {
    text += Cat(p.variable, ' ', p.variable.bounds().low, "..", p.variable.bounds().high,
                p.variable.variable().step > 1 ? Cat(" by ", p.variable.variable().step) : "",
                p.usual ? Cat(" usual ", *p.usual) : "", p.masked ? Cat(" masked ", *p.masked) : "",
                p.is_immediate ? " immediate" : "", p.names_cta ? " names a CTA" : "",
                p.is_swizzle_span ? " span" : "",
                p.distance_to_run ? Cat(" to run ", *p.distance_to_run) : "",
                p.checked_against.empty() ? "" : " against " + p.checked_against, ';');
  }
  return text;
}

// For each lane, the first lane of its phase.
std::vector<int64_t> Leaders(int64_t lanes, const std::function<int64_t(int64_t)>& phase) {
  std::vector<int64_t> leaders(lanes);
  for (int64_t lane = 0; lane < lanes && phase; ++lane) {
    while (phase(leaders[lane]) != phase(lane)) ++leaders[lane];
  }
  return phase ? leaders : std::vector<int64_t>{};
}

const Instruction& ByElement(Instruction&& entry) = delete;
const Instruction& ByElement(const Instruction& entry) {
  return entry.by_element ? *entry.by_element : entry;
}

TEST(Catalogue, HasTheOperandsOfEachMnemonic) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts& facts) {
    EXPECT_EQ(DescribeArchitectures(entry.architectures), facts.architectures);
    EXPECT_EQ(std::tuple(entry.lanes, entry.ctas, ByElement(entry).route.element_bits),
              std::tuple(facts.lanes, facts.ctas, facts.element_bits));
    EXPECT_EQ(FieldsOf(entry.from), FieldsOf(facts.from));
    EXPECT_EQ(FieldsOf(entry.to), FieldsOf(facts.to));
    EXPECT_EQ(ParametersOf(entry), facts.parameters);
    EXPECT_EQ(std::tuple(entry.proxy, entry.completion), std::tuple(facts.proxy, facts.completion));
    EXPECT_EQ(std::tuple(entry.reduction, entry.format), std::tuple(facts.reduction, facts.format));
    EXPECT_EQ(entry.evidence, facts.evidence);
    EXPECT_EQ(!entry.doubt.empty(), facts.is_in_doubt);
    EXPECT_EQ(std::tuple(entry.inactive_lanes, entry.works_in_place, entry.route.lanes_may_collide,
                         !entry.assumption.empty()),
              std::tuple(facts.inactive_lanes, facts.works_in_place, facts.lanes_may_collide,
                         facts.has_assumption));
    EXPECT_THAT(entry.source, testing::ContainsRegex("PTX ISA|AMD|of this file"));
    // A recording holds the other entries to their exact text. PTX may have statements before its
    // own.
    const size_t statement = entry.assembly.contains(';') ? entry.assembly.find(entry.name) : 0;
    const auto place = [&](Side side) {
      return entry.assembly.find(Cat('%', KeyOf(side)), statement);
    };
    if (entry.evidence == Evidence::kAssembled) {
      EXPECT_LT(place(facts.first_in_assembly),
                std::min(place(Opposite(facts.first_in_assembly)), entry.assembly.size()));
    }
  });
}

TEST(Catalogue, AnswersToEachName) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts& facts) {
    const auto is_among = [&](const std::vector<InstructionPtr>& found) {
      return std::ranges::contains(found, entry.name, &Instruction::name);
    };
    for (const std::string& alias : facts.aliases)
      EXPECT_TRUE(is_among(FindInstructions(alias))) << alias;
    EXPECT_EQ(is_among(FindInstructions(facts.former_name)), !facts.former_name.empty());
    EXPECT_EQ(is_among(FindAssignments(entry.from.space, entry.to.space, entry.from.bits)),
              facts.is_assignment);
  });
}

TEST(Catalogue, HasThePhasesOfEachMnemonic) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts& facts) {
    for (const Architecture* architecture : entry.architectures) {
      const auto expected = facts.phases.find(facts.phases.contains("") ? "" : architecture->name);
      const std::optional<Phases> phases = entry.PhasesOn(*architecture);
      ASSERT_EQ(phases.has_value(), expected != facts.phases.end()) << architecture->name;
      if (!phases) continue;
      const PhaseFacts& known = expected->second;
      const int64_t lanes = architecture->warp_lanes;
      const auto leaders = [&](const std::optional<Expr>& phase) {
        if (!phase) return std::vector<int64_t>{};
        return Leaders(lanes, [table = Tabulate({phases->lane}, {*phase})[0]](int64_t lane) {
          return table[lane];
        });
      };
      EXPECT_EQ(leaders(phases->phase), Leaders(lanes, known.phase));
      EXPECT_EQ(leaders(phases->merged_phase), Leaders(lanes, known.merged_phase));
      EXPECT_EQ(std::tuple(phases->banks, phases->source_line_bytes, !phases->caveat.empty()),
                std::tuple(known.banks, known.source_line_bytes, known.has_caveat));
    }
  });
}

TEST(Catalogue, ChecksIdleLanesOnlyForLdmatrixOnTuring) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts&) {
    const bool is_checked = entry.name.starts_with("ldmatrix.sync.aligned.m8n8");
    EXPECT_EQ(entry.from.checks_idle_lanes,
              is_checked ? Architectures{&FindArchitecture("sm_75")} : Architectures{});
    EXPECT_TRUE(entry.to.checks_idle_lanes.empty());
  });
}

TEST(Catalogue, HasWellFormedRoutes) {
  Solver solver;
  ForEachEntry([&](const Instruction& entry, const MnemonicFacts&) {
    EXPECT_EQ(entry.assembly.empty(), entry.evidence == Evidence::kManual);
    for (const Requirement& requirement : InstructionRequirements(entry, {}).requirements)
      EXPECT_TRUE(Decider{solver}.Decide(requirement).proved());
  });
}

TEST(Catalogue, HasTheRoutesOfTheManuals) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts& facts) {
    if (!facts.source) return;
    const Route& route = ByElement(entry).route;
    const auto table =
        Tabulate({route.each.lane, route.each.element},
                 {route.to.lane, route.to.element, route.from.lane, route.from.element});
    for (size_t i = 0; i < table[0].size(); ++i)
      ASSERT_EQ(std::pair(table[2][i], table[3][i]), facts.source(table[0][i], table[1][i]));
    if (!entry.by_element || facts.is_in_doubt) return;
    const std::vector<int64_t> defined =
        Tabulate({entry.route.each.element}, {entry.route.defined})[0];
    EXPECT_EQ(std::ranges::contains(defined, 0), entry.from.packed_bits == 6);
  });
}

TEST(Catalogue, ClearsTheBytesThatItIsGiven) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts&) {
    if (!entry.name.starts_with("st.bulk")) return;
    const Route route = entry.BoundRoute({40});
    EXPECT_TRUE(route.reads.Is(0));
    const std::vector<int64_t> writes = Tabulate({route.each.element}, {route.writes})[0];
    EXPECT_THAT(std::span(writes).first(5), testing::Each(1));
    EXPECT_EQ(std::ranges::count(writes, 1), 5);
  });
}

// Where its fate makes a place irrelevant, it is left out.
std::string TextOf(const PieceFacts& piece) {
  using enum PieceFacts::Fate;
  if (piece.fate == kKept) return "kept";
  return Cat(piece.to_lane, ':', piece.to_bit, " = ",
             piece.fate == kCopied ? Cat(piece.from_lane, ':', piece.from_bit)
             : piece.fate == kZero ? "0"
                                   : "?");
}

TEST(Catalogue, FollowsItsOperands) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts& facts) {
    constexpr int64_t kMostElements = 160;
    const Expr lane = entry.route.each.lane;
    const Expr element =
        Expr::Index("element", std::min(ExtentOf(entry.route.each.element), kMostElements));
    for (const OperandValues& sample : facts.samples) {
      const std::vector<Expr> values = entry.ParameterValues({sample.begin(), sample.end()});
      const Route route = entry.BoundRoute(values);
      const auto bit = [&](const Operand& operand, const Position& place) {
        return entry.AddressOf(operand, 0, place.element * route.element_bits, values);
      };
      const Expr fate = Select(route.writes, Select(route.defined, 2 + route.reads, 1), 0);
      const auto table =
          Tabulate({lane, element},
                   Substitute({lane, element, fate, route.from.lane, bit(entry.from, route.from),
                               route.to.lane, bit(entry.to, route.to)},
                              {{route.each.element, element}}));
      for (size_t i = 0; i < table[0].size(); ++i) {
        ASSERT_EQ(TextOf({static_cast<PieceFacts::Fate>(table[2][i]), table[3][i], table[4][i],
                          table[5][i], table[6][i]}),
                  TextOf(facts.piece(sample, table[0][i], table[1][i])))
            << testing::PrintToString(sample);
      }
    }
  });
}

TEST(Catalogue, FollowsMatrixDescriptors) {
  ForEachEntry([](const Instruction& entry, const MnemonicFacts&) {
    if (!entry.reads_descriptor()) return;
    const int64_t chunks = entry.name.contains("256b") ? 2 : 1;
    constexpr int64_t kStart = 2048, kLeading = 400, kStride = 3072;
    for (const int64_t span : {0, 32, 48, 64, 128}) {
      const std::vector<Expr> fields = {span, kLeading, kStride, 0};
      EXPECT_TRUE(ByElement(entry).Bound(ByElement(entry).route.defined, fields).Is(span != 48));
      const Swizzle swizzle{BitLength(span / 32), 4, 3};
      for (int64_t run = 0; run < entry.from.bits / kChunkBits && span != 48; run += 3) {
        const int64_t row = run / chunks;
        const int64_t plain = kStart + row / 8 * kStride +
                              (span == 0 ? row % 8 * 16 + run % chunks * kLeading
                                         : row % 8 * span + run % chunks * 16);
        ASSERT_EQ(
            ToString(entry.AddressOf(entry.from, Int{kStart} * 8, Int{run} * kChunkBits, fields)),
            ToString(swizzle(Expr(plain)) * 8));
      }
    }
    const int64_t lanes_apart = entry.name.contains(".4x") ? 32 : 1;
    for (int64_t bit = 0; bit < entry.to.bits; bit += kChunkBits) {
      ASSERT_TRUE(entry.AddressOf(entry.to, 0, bit, {})
                      .Is(bit / kChunkBits / chunks * lanes_apart * kTmemLanePitchBits +
                          bit % (chunks * kChunkBits)));
    }
  });
}

TEST(Catalogue, HasCutlasssRoutesThroughTensorMemory) {
  const std::vector<CutlassAtom> atoms = CutlassAtoms();
  ForEachEntry([&](const Instruction& entry, const MnemonicFacts&) {
    if (entry.from.tmem_lanes_per_warp + entry.to.tmem_lanes_per_warp == 0) return;
    // A load that also reduces has the route of the one that does not.
    const std::string plain = ReplaceAll(ReplaceAll(entry.name, ".red.", "."), ".max.u32", ".b32");
    const auto atom = std::ranges::find_if(
        atoms, [&](const CutlassAtom& a) { return a.traits.val_id && a.instruction == plain; });
    ASSERT_NE(atom, atoms.end());
    EXPECT_EQ(Summary(atom->Document(entry.name)), "proved");
  });
}

TEST(Catalogue, HasTheRoutesThatAGpuRecorded) {
  const std::vector<Recording> recordings = ParseRecordings(CatalogueRecordings()[0].text);
  ForEachEntry([&](const Instruction& entry, const MnemonicFacts& facts) {
    if (facts.evidence != Evidence::kHardware) return;
    const auto recording = std::ranges::find_if(recordings, [&](const Recording& r) {
      return r.name == entry.name || r.name == facts.former_name;
    });
    ASSERT_NE(recording, recordings.end());
    EXPECT_EQ(Trial(ReadDocument(recording->document), {}).Replay(*recording), "");
  });
}

}  // namespace
}  // namespace atomcheck
