#include <filesystem>

#include "src/document/document.h"
#include "src/expr/sweep.h"
#include "src/review/review.h"
#include "src/toml/quoted.h"
#include "tests/import/pasted/pastes.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

using testing::Not;

// Every element's address, where a document has this text for its layout.
std::vector<Int> Addresses(const std::string& layout, const std::string& more = "") {
  const TensorDecl decl =
      ReadDocument(Cat("type = 'f16'\nshared.s = { layout = ", Quoted(layout), more, " }"))
          .tensors[0];
  const Tensor tensor{.type = decl.type, .layout = decl.layout};
  const std::vector<int64_t> shape = ConcreteValues(tensor.shape(), "a shape");
  const Expr index = Expr::Index("index", Product(shape));
  const std::vector<int64_t> bits =
      Tabulate({index}, {tensor.BitAddress(Unflatten(index, shape))})[0];
  return {bits.begin(), bits.end()};
}

TEST(Pasted, EveryFormImportsHoweverItWasSaved) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/data/pasted")) {
    SCOPED_TRACE(entry.path());
    const Ran imported = Atomcheck({"import", entry.path()});
    ASSERT_EQ(imported.status, 0) << imported.err;
    EXPECT_THAT(imported.out, HasSubstr("# TODO: "));
    const Report report = ReportOnPaste(Contents(entry.path()));
    EXPECT_EQ(Summary(report),
              entry.path().string().contains("256_bytes") ? "refuted tma-swizzle-span" : "proved");
    EXPECT_EQ(Summary(imported.out), Summary(report));
    EXPECT_FALSE(report.unchecked.empty());
    EXPECT_EQ(Atomcheck({"show", entry.path()}).status, 0);
    EXPECT_EQ(DocumentOfPaste(
                  "\xEF\xBB\xBF" +
                  ReplaceAll(ReplaceAll(Contents(entry.path()), "\n", " \r\n"), " ", "\xC2\xA0")),
              DocumentOfPaste(Contents(entry.path())));
    EXPECT_EQ(DocumentOfPaste("\x1b[31m" + ReplaceAll(Contents(entry.path()), "\n", "\x1b[0m\n") +
                              "\n```"),
              DocumentOfPaste(Contents(entry.path())));
    ++files;
  }
  EXPECT_EQ(files, 33);
}

TEST(Pasted, EveryDialectGivesTheSameAddresses) {
  const std::vector<Int> expected = Addresses("Sw<3,3,3> o (128,64):(64,1)");
  for (const char* name :
       {"cute_composed_swizzle", "cute_smem_tensor_swizzled_layout", "gcc_type_composed",
        "pycute_composed", "tensor_layouts_composed", "triton_linear_layout"}) {
    EXPECT_TRUE(Addresses(Pasted(name)) == expected) << name;
  }
  for (const char* text : {"using L = decltype(composition(Swizzle<3,3,3>{}, Layout<Shape<_128, "
                           "Int<8 * 8>>, Stride<_64, _1>>{}));",
                           "ComposedLayout<Swizzle<3,4,3>, smem_ptr_flag_bits<16>, "
                           "Layout<Shape<_128,_64>, Stride<_64,_1>>>",
                           "tensor<ptr<f16, smem, align<1024>, S<3,4,3>> o (128,64):(64,1)>",
                           "Sw<3,4,3>_smem_ptr[16b](0x7f0000000400) o (_128,_64):(_64,_1)"}) {
    EXPECT_TRUE(Addresses(text) == expected) << text;
  }
  for (const char* text :
       {"#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>",
        "#ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>",
        "gl.NVMMASharedLayout(swizzle_byte_width=128, element_bitwidth=16, rank=2)"}) {
    EXPECT_TRUE(Addresses(text, ", shape = [128, 64]") == expected) << text;
  }
  EXPECT_TRUE(Addresses("SwizzledSharedLayout(vec=8, per_phase=2, max_phase=4, order=[0, 1])",
                        ", shape = [32, 16]") == Addresses("Sw<2,3,3> o (32,16):(1,32)"));
  EXPECT_TRUE(
      Addresses(
          "#ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16}>",
          ", shape = [16, 64]") == Addresses("Sw<2,3,3> o (16,(32,2)):(32,(1,512))"));
  // The table that CuTe printed below this layout.
  const std::vector<Int> printed = Addresses(Pasted("cute_print_layout"));
  EXPECT_TRUE(std::vector(printed.begin(), printed.begin() + 4) ==
              (std::vector<Int>{0, Int{5} * 16, Int{10} * 16, Int{15} * 16}));
}

TEST(Pasted, ASwizzlesUnitIsAskedForWhereTheTextDoesNotTell) {
  const std::string text = "S<3,4,3> o 0 o (128,64):(64,1)";
  EXPECT_THAT(ReportOnPaste(text).unchecked, testing::Contains(HasSubstr("--swizzle-unit")));
  EXPECT_THAT(DocumentOfPaste(text, {.swizzle_unit = SwizzleUnit::kBytes}),
              testing::AllOf(HasSubstr("smem_ptr[16b]"), Not(HasSubstr("--swizzle-unit"))));
  EXPECT_THAT(DocumentOfPaste(Pasted("cute_composed_swizzle")), Not(HasSubstr("--swizzle-unit")));
  EXPECT_TRUE(Addresses(text, ", swizzle_unit = 'bytes'") ==
              Addresses("Sw<3,3,3> o (128,64):(64,1)"));
  EXPECT_THAT(Verified("type = 'f16'\nshared.s = " + Quoted(text)).assumptions,
              testing::Contains(HasSubstr("swizzle_unit")));
}

TEST(Pasted, TritonsFragmentsAreCutes) {
  const auto fragment = [](const std::string& keys) {
    return Summary(
        Cat("type = 'f16'\nregisters.a = { ", keys,
            ", shape = [128, 64] }\nregisters.b = ", Quoted(Pasted("gluon_linear_layout")),
            "\nstep = [{ from = 'a', to = 'b', atom = 'DefaultCopy' }]"));
  };
  const std::string mma =
      "tv = '#ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape "
      "= [16, 8]}>'";
  EXPECT_EQ(fragment(mma), "proved");
  EXPECT_EQ(fragment(Changed(mma, "[4, 1]", "[2, 2]")), "refuted wrong-element");
  EXPECT_THAT(
      DocumentOfPaste(
          "#b = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = "
          "[4, 1], order = [1, 0]}>\n%0 = tt.load %p : tensor<32x64xbf16, #b>"),
      HasSubstr("type = \"bf16\"\ntv = \"((8,16),(8,2)):((256,1),(32,16))\"\ntiler = [32, 64]"));
  EXPECT_EQ(Summary(ReportOnPaste(Pasted("triton_ttgir_layouts") +
                                  "#d = #ttg.dot_op<{opIdx = 0, parent = #mma}>")),
            "undecided");
  // Bases may share a bit, so long as they reach every element.
  EXPECT_EQ(Summary(ReportOnPaste(Changed(Pasted("gluon_linear_layout"), "[0, 16]", "[0, 24]"))),
            "proved");
  EXPECT_EQ(Summary(ReportOnPaste(Changed(Pasted("gluon_linear_layout"), "[0, 16]", "[0, 40]"))),
            "refuted not-bijective");
  const Report on_blackwell = ReportOnPaste(
      R"mlir(#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
module attributes {ttg.target = "cuda:100"} {
  %0 = ttng.tmem_alloc : () -> !ttg.memdesc<128x64xsi32, #tmem, #ttng.tensor_memory, mutable>
})mlir");
  EXPECT_EQ(std::pair(Summary(on_blackwell), on_blackwell.architecture),
            (std::pair<std::string, std::string>("undecided", "sm_100a")));
}

TEST(Pasted, UnknownsBecomeSymbols) {
  const std::string text = R"toml(type = "f32"
global.g = "tensor<ptr<f32, gmem, align<16>> o (32,4):(?{div=4},1)>"
shared.s = "(32,4):(4,1)"
step = [{ from = "g", to = "s", atom = "cp.async.cg.shared.global", threads = "(32,1)", values = "(1,4)" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(
      Join(FindingFor(Verified(Changed(text, "div=4", "div=2")), Rule::kMisaligned).conditions, ""),
      "g_stride0 % 4 == 0");
  EXPECT_EQ(Summary(Changed(text, "align<16>", "align<8>")), "refuted misaligned");
  EXPECT_EQ(Summary(ReportOnPaste("ArithTuple(_0,_0) o (_4,_4):(_1@0,_2@0)")),
            "refuted not-bijective");
}

TEST(Pasted, AnAtomIsInElementsAndNamesNoInstruction) {
  const std::string text = Pasted("cute_copy_atom_trans");
  EXPECT_THAT(ReportOnPaste(text).unchecked,
              testing::Contains(
                  HasSubstr("These match: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16. ")));
  EXPECT_EQ(Summary(ReportOnPaste(text, {.instruction = "ldmatrix.x4.trans.m8n8.shared.b16"})),
            "proved");
  EXPECT_EQ(Summary(ReportOnPaste(text, {.instruction = "ldmatrix.x4.m8n8.shared.b16"})),
            "refuted wrong-route");
  EXPECT_THAT(ReportOnPaste(Changed(text, "(_1,_8,_64)", "(_1,_64,_8)")).unchecked,
              testing::Contains(HasSubstr("No bare instruction")));
}

TEST(Pasted, ATiledCopyAndItsTensorMakeAStep) {
  const std::string text =
      Pasted("cute_tiled_copy") + "sA: " + Pasted("cute_smem_tensor_swizzled_layout");
  const ImportOptions options{.instruction = "ldmatrix.x4.m8n8.shared.b16"};
  EXPECT_EQ(ReportOnPaste(text, options).steps.at(0).traffic.banks->wavefronts, 4);
  const Report report = ReportOnPaste(
      Changed(Changed(text, "Sw<3,3,3> o _0 o ", ""), "(_64,_512)", "(_68,_544)"), options);
  EXPECT_EQ(FindingFor(report, Rule::kMisaligned).location.line, 11);
  EXPECT_EQ(Summary(Cat("type = 'f16'\nshared.s = ", Quoted(Pasted("cute_composed_swizzle")),
                        "\nregisters.r = { operand = 'A', mma = ", Quoted(Pasted("cute_tiled_mma")),
                        " }\natom.A.printed = ", Quoted(Pasted("cute_copy_atom")),
                        "\natom.A.instruction = 'ldmatrix.x4.m8n8.shared.b16'\nstep = [{ from = "
                        "'s', to = 'r', atom = 'A', tv = ",
                        Quoted(Pasted("cute_tiled_copy")), " }]")),
            "proved");
}

// Each rank's lines in turn, each behind its prefix, in which `@` is the rank and `$` the line.
std::string Logged(const std::vector<std::string>& outputs, const std::string& prefix) {
  std::string log;
  for (size_t line = 0; line < 20; ++line) {
    for (size_t rank = 0; rank < outputs.size(); ++rank) {
      const std::vector<std::string_view> lines = Split(outputs[rank], '\n');
      if (line >= lines.size()) continue;
      log += Cat(ReplaceAll(ReplaceAll(prefix, "@", ToString(rank)), "$", ToString(10 + line)),
                 lines[line], '\n');
    }
  }
  return log;
}

TEST(Pasted, ALogsPrefixChangesNothing) {
  for (const char* prefix :
       {"[rank@]: ", "[1,@]<stdout>:", "@: ", "node-@: ", "worker-@  | ",
        "[12.0$] [default@]:", "(Worker_TP@ pid=6@) ERROR 12-03 10:23:$ [executor.py:6$] ",
        "[2026-03-01 10:00:$ TP@] ", "2026-03-01T10:00:$.5Z [rank@] "}) {
    for (const char* name : {"cute_tiled_copy", "cute_tiled_mma", "cute_print_layout", "cute_dsl",
                             "triton_linear_layout", "gcc_type_composed", "mlir_tensormap_type"}) {
      const std::string text = Pasted(name);
      EXPECT_EQ(DocumentOfPaste(Logged({text, text}, prefix)), DocumentOfPaste(text))
          << prefix << name;
    }
  }
  const std::string copy = Pasted("cute_tiled_copy");
  EXPECT_EQ(DocumentOfPaste(Logged({copy}, "I1203 10:23:$.5 77 gemm.cu:$] ")),
            DocumentOfPaste(copy));
  const std::string bases = Pasted("gluon_linear_layout");
  EXPECT_EQ(DocumentOfPaste(ReplaceAll(bases, "], ", "],\n")), DocumentOfPaste(bases));
  EXPECT_EQ(DocumentOfPaste(Logged({Changed(bases, "[0, 16], ", "\n[0, 16],\n")}, "[rank@] ")),
            DocumentOfPaste(bases));
  EXPECT_EQ(DocumentOfPaste("[rank0]: tiled_copy: " + copy), DocumentOfPaste(copy));
  EXPECT_EQ(DocumentOfPaste(Logged({copy, copy}, "")), DocumentOfPaste(copy));
}

TEST(Pasted, RanksBlocksAreNeverMixed) {
  const std::string right = Pasted("cute_tiled_copy");
  const std::string wrong = Changed(right, "(_128,_1,_16)", "(_128,_1,_8)");
  EXPECT_EQ(DocumentOfPaste(Logged({right, wrong}, "[rank@]: ")), DocumentOfPaste(right + wrong));
  EXPECT_EQ(Summary(ReportOnPaste(Logged({right, wrong}, "[rank@]: "))), "refuted not-bijective");
  EXPECT_THAT(Summary(ReportOnPaste(Logged({right, wrong}, ""))),
              HasSubstr("two different `TiledLayout_TV` lines"));
}

TEST(Pasted, SettingsDoNotMakeADocument) {
  const std::string layout = "sA: (_8,_64):(_64,_1)\n";
  for (const char* setting :
       {"type = 'bf16'\n", "arch = sm_90\n", "step = [3/100]\n", "[step 3] ok\n",
        "cluster = (2,1,1)\n", "name = \"gemm\"\n", "making the tiled copy\n"}) {
    EXPECT_EQ(Summary(ReportOnPaste(setting + layout)), "proved") << setting;
    EXPECT_EQ(Summary(ReportOnPaste(Changed(layout, "(_64,", "(_8,") + setting)),
              "refuted not-bijective");
  }
  for (const char* document : {"typ = 'f16'", "shared.s = (8,64):(64,1)", "[[step]]\n(8,8):(8,1)",
                               "# (8,8):(8,1)\ntype = 'f16'", "step = [\n(8,8):(8,1)"})
    EXPECT_EQ(KindOf("-", document), InputKind::kDocument) << document;
}

// What CuTe prints for make_tmem_copy with 16dp256b1x over 128 x 64: each warp takes 16 of its 32
// lanes of tensor memory at a time.
TEST(Pasted, ATilerMayPermuteAndSkip) {
  const std::string text = R"(TiledCopy
  Tiler_MN:       ((_4,_16):(_32,_1),_8:_1)
  TiledLayout_TV: ((_32,_4),(_8,_16)):((_0,_1),(_64,_4))
Copy_Atom
  ThrID:        _32:_1
  ValLayoutSrc: (_32,_128):(_0,_1)
  ValLayoutDst: ((_4,_8),(_2,_2)):((_2,_8),(_1,_64))
  ValLayoutRef: (_32,_128):(_0,_1)
  ValueType:    32b)";
  EXPECT_THAT(DocumentOfPaste(text),
              HasSubstr("tv = \"((32,4),((8,16),2)):((0,32),((128,1),16))\"\ntiler = [128, 8]"));
  EXPECT_EQ(Summary(ReportOnPaste(text)), "proved");
  EXPECT_EQ(Summary(ReportOnPaste(Changed(text, "((_0,_1),(_64", "((_0,_0),(_64"))),
            "refuted not-bijective");
  EXPECT_THAT(Summary(ReportOnPaste(Changed(text, "(_32,_1),_8", "(_0,_1),_8"))),
              HasSubstr("twice"));
  EXPECT_THAT(Summary(ReportOnPaste(Changed(text, "(_64,_4))", "(_64,_1))"))),
              HasSubstr("does not fit"));
}

TEST(Pasted, AStrideOfZeroIsABroadcastAndHidesNoOverlap) {
  for (const char* text : {"((_4,_8),_64):((_64,_0),_1)", "(?,64):(0,1)", "(?,?,4):(?,1,0)",
                           "Sw<3,3,3> o (_8,_2,_64):(_64,_0,_1)"}) {
    const Report report = ReportOnPaste(text);
    EXPECT_EQ(Summary(report), "proved") << text;
    EXPECT_THAT(report.assumptions, testing::Contains(HasSubstr("only read")));
  }
  EXPECT_EQ(FindingFor(ReportOnPaste("((_4,_2),_9):((_0,_8),_1)"), Rule::kNotBijective).message,
            "tensor(0,8) and tensor(4,0) share an address");
}

TEST(Pasted, LabelsNameTensorsAndOtherLinesAreOwnedUpTo) {
  const std::string text = DocumentOfPaste(
      "[rank 3] tile sA: (_4,_8):(_8,_1)\nlaunching\ngB=(4,8):(1,4)\n8 : 1\n[0] (2,2):(1,2)");
  for (const char* part : {"[global.sA]", "[global.gB]", "[global.tensor]", "[global.tensor_2]",
                           "1 line, the first being line 2"})
    EXPECT_THAT(text, HasSubstr(part));
}

TEST(Pasted, BadTextIsRefused) {
  for (const char* text :
       {" ", "hello", "(4,8):(1,", "Layout<Shape<_4,kTile>>", "Sw<3,3> o (8,8):(8,1)",
        "Copy_Atom\n  ThrID: _32:_1",
        "#s = #ttg.swizzled_shared<{vec = 0, perPhase = 1, maxPhase = 1, order = [0]}>",
        "#l = #ttg.linear<{register = [[1], [0, 2]], lane = [], warp = [], block = []}>",
        "TMA Desc Addr:   0x0"}) {
    EXPECT_EQ(Atomcheck({"import", Scratch("bad.txt", text)}).status, 2) << text;
  }
  const std::string path = Scratch("dump.log", Pasted("cutlass_tma_dump_inner_256_bytes"));
  EXPECT_EQ(Atomcheck({"verify", "--fix", path}).status, 2);
  EXPECT_EQ(Contents(path), Pasted("cutlass_tma_dump_inner_256_bytes"));
}

}  // namespace
}  // namespace atomcheck
