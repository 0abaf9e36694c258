#include "src/document/writer.h"

#include <filesystem>

#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"
#include "src/expr/fingerprint.h"
#include "src/generate/random_cases.h"
#include "src/layout/parse.h"
#include "src/lower/lower.h"
#include "src/toml/values.h"
#include "tests/support/commands.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

using ::testing::HasSubstr;

// What a document means, by way of lowering, which knows nothing of the writer.
std::vector<std::string> Meaning(const Document& document) {
  const Program program = Lower(document);
  std::vector<std::string> facts = {program.architecture->name, ToString(program.cluster_ctas),
                                    Fingerprint(program.assumed), Join(document.allowed, ",")};
  for (const Step& step : program.steps) {
    facts.push_back(Cat(step.title, ' ', step.tx_bytes));
    for (const Move& move : step.moves) {
      for (const Expr& expr : {move.guard, move.reads, move.from_bit, move.to_bit})
        facts.push_back(Fingerprint(expr));
      facts.push_back(
          Cat(move.run_bits, ' ', move.fill, move.reduction ? ToString(*move.reduction) : ""));
    }
  }
  for (const Part& part : program.parts) {
    for (const Requirement& requirement : part.requirements) {
      facts.push_back(Cat(part.subject, ' ', requirement.rule));
      if (const auto* holds = std::get_if<Holds>(&requirement.claim))
        facts.push_back(Fingerprint(!holds->premise || holds->conclusion));
    }
  }
  return facts;
}

void ExpectReadsBack(const std::string& text) {
  const Document document = ReadDocument(text);
  const std::string written = DocumentText(document);
  const Document again = ReadDocument(written);
  EXPECT_EQ(DocumentText(again), written) << text;
  EXPECT_TRUE(Meaning(again) == Meaning(document)) << text << "\nbecame\n" << written;
}

TEST(Writer, EveryExampleReadsBack) {
  int count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator("examples")) {
    if (file.path().extension() != ".toml") continue;
    ExpectReadsBack(Contents(file.path()));
    ++count;
  }
  EXPECT_GT(count, 20);
}

TEST(Writer, DrawnCasesReadBack) {
  int64_t count = 0;
  const int64_t cases = Setting("ATOMCHECK_CASES", 25);
  for (int64_t number = 0; number < cases; ++number) {
    for (const std::string& text :
         {DrawCase(RandomKind::kTransfers, 1, number).text,
          DrawCase(RandomKind::kDescriptors, 1, number).text, DrawProgram(1, number, true),
          DrawNewerProgram(1, number), DrawAtom(1, number), DrawChain(1, number),
          DrawSymbolicMap(1, number)}) {
      try {
        Lower(ReadDocument(text));
      } catch (const InputError&) {
        continue;
      }
      ExpectReadsBack(text);
      ++count;
    }
  }
  EXPECT_GT(count, 5 * cases);
}

TEST(Writer, ExpressionsKeepTheirValueWhereCHasNoSuchOperator) {
  const Expr x = Expr::Variable({"x", {-9, 9}});
  const Expr shift = Expr::Index("shift", 4);
  for (const Expr& expr : {x / 4, x % 4, (x - 3) / 2 % 3, x * Expr::Lookup({1, 2, 4, 8}, shift)}) {
    const Expr read = ValueOf(expr).Expression({{"x", x}, {"shift", shift}});
    for (int value = -9; value <= 9; ++value) {
      Assignment at;
      at.Set(x, value);
      at.Set(shift, (value + 9) % 4);
      EXPECT_EQ(Narrow(at(read)), Narrow(at(expr))) << ToString(expr) << " at " << value;
    }
  }
}

TEST(Writer, NamesAndCommentsStayText) {
  const std::string name = "a\"]\n[[step]] # \\";
  DocumentWriter out;
  out.Comment("one\nbarrier = true");
  out.Add(TensorDecl{.name = name, .type = FindType("f16"), .layout = ParseTensorLayout("8:1")});
  out.SetCluster(2);
  const Document document = ReadDocument(out.Text());
  EXPECT_EQ(document.tensors.at(0).name, name);
  EXPECT_EQ(document.cluster_ctas, 2);
  EXPECT_THAT(out.Text(), HasSubstr("# one barrier = true\n"));
}

TEST(Writer, EachLineKnowsItsOrigin) {
  DocumentWriter out;
  out.Add(MapDecl{.map = {.name = "m", .type = &FindTmaType("f16"), .dims = {64}, .box = {8}}},
          {.whole = {.line = 7}, .parts = {{DeclPart::kBox, {.line = 9}}}});
  const WrittenDocument written = out.Written();
  const Node map = ReadDocument(written.text).maps.at(0).source;
  EXPECT_EQ(written.origins.at(map.LocationOf("dims").line - 1).line, 7);
  EXPECT_EQ(written.origins.at(map.LocationOf("box").line - 1).line, 9);
}

TEST(Writer, OwnInstructionsAndSequencesAreRead) {
  const Operand word{.bits = 32};
  DocumentWriter out;
  out.Add(ListedInstruction{"swap", 2, word, word, 32, {{.from_lane = 1}, {.from_lane = 0}}});
  const Traits swapped{ParseLayout("(2,32):(32,1)"), ParseLayout("(2,32):(32,1)"),
                       ParseLayout("(2,32):(32,1)"), Layout(2, 1)};
  out.Add(AtomDecl{.name = "claims_no_swap", .traits = swapped, .runs = {Invocation{"swap"}}});
  EXPECT_EQ(Summary(out.Text()), "refuted wrong-route");

  DocumentWriter wrapper;
  wrapper.Add(
      AtomDecl{.name = "a",
               .cute = "SM75_U32x1_LDSM_N",
               .runs = {Invocation{"ldmatrix.m8n8.x1.shared.b16"}, BytePermutation{{0, 1, 2, 3}}}});
  EXPECT_EQ(Summary(wrapper.Text()), "proved");
}

}  // namespace
}  // namespace atomcheck
