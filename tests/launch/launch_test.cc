// From a document to a launch, with nothing run.
#include "src/document/writer.h"
#include "src/launch/prepared_launch.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

struct Sketch {
  std::string top, keys = "grid = 1\nblock = 32", parameters, directives, body, target = "sm_90";

  std::string Text() const {
    return Cat("type = 'f16'\nglobal.A = '(8,64):(64,1)'\n", top, "\n[kernel]\n", keys,
               "\nptx = '''\n.version 8.8\n.target ", target, "\n.address_size 64\n.entry k(",
               parameters, ") ", directives,
               " {\n.reg .b32 %r<4>; .reg .b64 %d<4>; .reg .f32 %f<4>; .reg .b16 %h<4>;\n", body,
               "\nret;\n}'''\n");
  }
};

const char* const kMap =
    "tensor_map.m = { address = 'A', dims = [64, 8], strides = [128], box = [64, 8] }";

std::unique_ptr<PreparedLaunch> Prepared(const std::string& text) {
  const Document document = ReadDocument(text);
  return std::make_unique<PreparedLaunch>(document, PtxFile::Of(*document.kernel, "k.toml"));
}

std::string Refusal(const Sketch& sketch) {
  try {
    Prepared(sketch.Text());
  } catch (const InputError& error) {
    EXPECT_GT(error.location().line, 0) << error.what();
    return error.what();
  }
  return "accepted";
}

Sketch Taking(const std::string& parameters, const std::string& args,
              const std::string& body = "") {
  return {.top = kMap,
          .keys = Cat("grid = 1\nblock = 32\nargs = [", args, ']'),
          .parameters = parameters,
          .body = body};
}

// With buffer i at 0x1000 * (i + 1), and a map as its name and address.
std::string Bound(const Sketch& sketch) {
  const auto encode = [](const TensorMap& map) {
    std::string bytes = Cat(map.name, map.address_bytes);
    bytes.resize(kTensorMapBytes);
    return bytes;
  };
  return ArgumentTarget{{0x1000, 0x2000}, encode}.BytesOf(
      Prepared(sketch.Text())->arguments().at(0));
}

template <typename T>
std::string BytesIn(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

TEST(Arguments, TakeTheTypeOfTheirParameter) {
  EXPECT_EQ(Bound(Taking(".param .u32 p", "-1")), BytesIn(-1));
  EXPECT_EQ(Bound(Taking(".param .u32 p", "'0xFFFFFFFF'")), BytesIn(-1));
  EXPECT_EQ(Bound(Taking(".param .u64 p", "-2")), BytesIn(int64_t{-2}));
  EXPECT_EQ(Bound(Taking(".param .u8 p", "true")), BytesIn(true));
  EXPECT_EQ(Bound(Taking(".param .f32 p", "0.1")), BytesIn(0.1F));
  EXPECT_EQ(Bound(Taking(".param .f32 p", "3")), BytesIn(3.0F));
  EXPECT_EQ(Bound(Taking(".param .b32 p", "-inf")), BytesIn(0xFF800000));
  EXPECT_EQ(Bound(Taking(".param .f64 p", "0.1")), BytesIn(0.1));
  EXPECT_EQ(Bound(Taking(".param .align 2 .b8 p[2]", "{ value = 1.5, type = 'bf16' }")),
            BytesIn(uint16_t{0x3FC0}));
  EXPECT_EQ(Bound(Taking(".param .u64 p", "'A'")), BytesIn(int64_t{0x1000}));
  EXPECT_EQ(Bound(Taking(".param .u64 p", "{ address_of = 'A', offset = 32 }")),
            BytesIn(int64_t{0x1020}));
  EXPECT_EQ(Bound(Taking(".param .u64 p", "{ address_of = 'm' }")), BytesIn(int64_t{0x2000}));
  EXPECT_THAT(Bound(Taking(".param .align 64 .b8 p[128]", "'m'")), testing::StartsWith("m4096"));
}

TEST(Arguments, OfAStructLieAsInC) {
  const std::string kFour = BytesIn(7) + BytesIn(0);
  EXPECT_EQ(Bound(Taking(".param .align 8 .b8 p[24]", "[7, 'A', 0.5]")),
            kFour + BytesIn(int64_t{0x1000}) + BytesIn(0.5F) + BytesIn(0));
  EXPECT_EQ(Bound(Taking(".param .align 8 .b8 p[24]", "[[{ value = 7, type = 'u8' }, 'A'], 7]")),
            kFour + BytesIn(int64_t{0x1000}) + kFour);
  for (const int align : {64, 128}) {
    const std::string bytes =
        Bound(Taking(Cat(".param .align ", align, " .b8 p[", align + 128, ']'), "[7, 'm']"));
    EXPECT_EQ(bytes.substr(align, 5), "m4096");
  }
}

TEST(Arguments, OfAStructHaveTheWidthsThatTheKernelLoads) {
  const auto bound = [](const char* body) {
    return Bound(Taking(".param .align 8 .b8 p[16]", "[1, 2, 3]", body));
  };
  EXPECT_EQ(bound("ld.param.u64 %d0, [p+8];"), BytesIn(1) + BytesIn(2) + BytesIn(int64_t{3}));
  EXPECT_EQ(bound("ld.param.u64 %d0, [p]; ld.param.v2.f32 {%f0, %f1}, [p+8];"),
            BytesIn(int64_t{1}) + BytesIn(2.0F) + BytesIn(3.0F));
  EXPECT_EQ(bound("ld.param.u16 %h0, [p]; ld.param.u16 %h1, [p+2];"),
            BytesIn(0x20001) + BytesIn(0) + BytesIn(int64_t{3}));
}

TEST(Arguments, ThatDoNotFitAreRefused) {
  EXPECT_THAT(Refusal(Taking(".param .u32 p", "")), HasSubstr("has 1 parameter, but `args` has 0"));
  EXPECT_THAT(Refusal(Taking("", "1")), HasSubstr("has 0 parameters, but `args` has 1"));
  EXPECT_THAT(Refusal(Taking(".param .u32 p", "'A'")),
              HasSubstr("(.u32) cannot take the address of A"));
  EXPECT_THAT(Refusal(Taking(".param .f64 p", "'A'")), HasSubstr("cannot take"));
  EXPECT_THAT(Refusal(Taking(".param .u64 p", "'m'")), HasSubstr("address_of"));
  EXPECT_THAT(Refusal(Taking(".param .u32 p", "0.5")), HasSubstr("takes an integer"));
  EXPECT_THAT(Refusal(Taking(".param .u32 p", "4294967296")), HasSubstr("does not fit"));
  EXPECT_THAT(Refusal(Taking(".param .s32 p", "2147483648")), HasSubstr("does not fit"));
  EXPECT_THAT(Refusal(Taking(".param .u8 p", "-129")), HasSubstr("does not fit"));
  EXPECT_THAT(Refusal(Taking(".param .f32 p", "1e39")), HasSubstr("too large"));
  EXPECT_THAT(Refusal(Taking(".param .b16 p", "0.5")), HasSubstr("which kind of float"));
  EXPECT_THAT(Refusal(Taking(".param .u32 p", "{ value = 1, type = 's64' }")),
              HasSubstr("cannot take"));
  EXPECT_THAT(Refusal(Taking(".param .u64 p", "'a'")),
              HasSubstr("no tensor, tensor map or symbol"));
  EXPECT_THAT(Refusal(Taking(".param .u64 p", "'A + 4'")), HasSubstr("offset = BYTES"));
  EXPECT_THAT(Refusal(Taking(".param .u64 p", "1979-05-27")), HasSubstr("an argument is"));
  EXPECT_THAT(Refusal(Taking(".param .align 64 .b8 p[128]", "'A'")),
              HasSubstr("a tensor map has that many"));
  EXPECT_THAT(Refusal(Taking(".param .align 64 .b8 p[128]", "0")), HasSubstr("has 128 bytes"));
  EXPECT_THAT(Refusal(Taking(".param .align 8 .b8 p[8]", "['A', 1]")), HasSubstr("has 8 bytes"));
  EXPECT_THAT(Refusal(Taking(".param .align 8 .b8 p[16]", "['A', 1]",
                             "ld.param.v2.u32 {%r0, %r1}, [p+8];")),
              HasSubstr("reads byte 12"));
  Sketch twice = Taking(".param .u64 p", "'A'");
  twice.top += "\nsymbols.A = 3";
  EXPECT_THAT(Refusal(twice), HasSubstr("names both a tensor and a symbol"));
}

TEST(Launch, IsHeldToTheHardware) {
  const auto refusal = [](const char* keys, const char* directives = "", const char* body = "") {
    return Refusal({.keys = keys, .directives = directives, .body = body});
  };
  EXPECT_EQ(refusal("grid = [2147483647, 65535]\nblock = [4, 4, 64]\nshared_bytes = 232448"),
            "accepted");
  EXPECT_THAT(refusal("grid = 0\nblock = 1"), HasSubstr("grid's x is 0"));
  EXPECT_THAT(refusal("grid = [1, 65536]\nblock = 1"), HasSubstr("from 1 to 65535"));
  EXPECT_THAT(refusal("grid = [1, 1, 1, 1]\nblock = 1"), HasSubstr("three extents"));
  EXPECT_THAT(refusal("grid = 1\nblock = [1, 1, 65]"), HasSubstr("block's z"));
  EXPECT_THAT(refusal("grid = 1\nblock = [64, 32]"), HasSubstr("not 2048"));
  EXPECT_THAT(refusal("grid = 1\nblock = [64, 2]", ".reqntid 128"),
              HasSubstr(".reqntid requires [128]"));
  EXPECT_THAT(refusal("grid = 1\nblock = [64, 4]", ".maxntid 128"),
              HasSubstr(".maxntid allows 128"));
  EXPECT_EQ(refusal("grid = 1\nblock = [64, 2]", ".maxntid 128"), "accepted");
  EXPECT_THAT(refusal("grid = 3\nblock = 1", ".reqnctapercluster 2"),
              HasSubstr("no whole number of clusters"));
  EXPECT_THAT(refusal("grid = 4\nblock = 1\ncluster = 4", ".reqnctapercluster 2"),
              HasSubstr("requires [2]"));
  EXPECT_THAT(refusal("grid = [8, 4]\nblock = 1\ncluster = [8, 4]"), HasSubstr("not 32"));
  EXPECT_THAT(refusal("grid = 1\nblock = 1\nshared_bytes = -1"), HasSubstr("below 0"));
  EXPECT_THAT(refusal("grid = 1\nblock = 1\nshared_bytes = 232448", "",
                      ".shared .b8 s[16]; mov.u32 %r0, s;"),
              AllOf(HasSubstr("needs 232464"), HasSubstr("declares 16")));
  EXPECT_THAT(refusal("grid = 1\nblock = 1\nname = 'other'"), HasSubstr("no entry `other`"));
  EXPECT_THAT(Refusal({.keys = "grid = 2\nblock = 1\ncluster = 2", .target = "sm_80"}),
              HasSubstr("sm_90 or later"));
}

TEST(Launch, HasATargetThatRunsItsPtx) {
  const auto target = [](const std::string& ptx, const std::string& named) {
    const Sketch sketch{.top = named.empty() ? "" : Cat("arch = '", named, '\''), .target = ptx};
    return Refusal(sketch) == "accepted" ? Prepared(sketch.Text())->document().architecture->name
                                         : "none";
  };
  EXPECT_EQ(target("sm_86", ""), "sm_86");
  EXPECT_EQ(target("sm_52", ""), "sm_75");
  EXPECT_EQ(target("sm_100f", ""), "sm_100f");
  EXPECT_EQ(target("sm_80", "sm_120"), "sm_120");
  EXPECT_EQ(target("sm_90a", "sm_90"), "sm_90a");
  EXPECT_EQ(target("sm_100f", "sm_103"), "sm_103f");
  EXPECT_EQ(target("sm_100f", "sm_103a"), "sm_103a");
  for (const auto& [ptx, named] : {std::pair{"sm_90", "sm_80"},
                                   {"sm_90a", "sm_100a"},
                                   {"sm_100a", "sm_103a"},
                                   {"sm_100f", "sm_120f"},
                                   {"sm_80", "gfx942"}})
    EXPECT_EQ(target(ptx, named), "none") << ptx << " on " << named;
}

TEST(Tensors, HaveTheirAlignmentAndNoMore) {
  const auto prepared = Prepared(
      Sketch{.top = "global.B = { layout = '(8,64):(72,1)', align = 2 }\n"
                    "global.Back = '(8,64):(-64,1)'\nglobal.Pool = '(1048576,65536):(65536,1)'\n"
                    "ensure = ['B(i,j) = A(i,j)', 'Back(i,j) = Back(i,j)']",
             .keys = "grid = 1\nblock = 1\nargs = ['Back']",
             .parameters = ".param .u64 p"}
          .Text());
  const std::vector<GlobalBuffer>& buffers = prepared->buffers();
  EXPECT_EQ(buffers[0].address % 512, 256U);
  EXPECT_EQ(buffers[1].address % 4, 2U);
  EXPECT_EQ(buffers[1].size_bytes, (7 * 72 + 64) * 2);
  const int64_t pointer_byte =
      std::get<BufferPointer>(prepared->arguments()[0].fields[0].value).offset_bytes;
  EXPECT_EQ((buffers[2].address + pointer_byte) % 512, 256U);
  EXPECT_EQ(buffers[2].tensor->BitAddress({7, 0}).constant(),
            (pointer_byte - int64_t{7} * 128) * 8);
  EXPECT_EQ(buffers[3].size_bytes, int64_t{1} << 37);
  EXPECT_EQ(buffers[3].data, nullptr);
  EXPECT_EQ(buffers[0].initial, InitialData::kAny);
  EXPECT_EQ(buffers[1].initial, InitialData::kUnwritten);
  EXPECT_EQ(buffers[2].initial, InitialData::kAny);
  prepared->Load({"B", Reader::OfContents("b", std::string(1024, 'x'))});
  EXPECT_EQ(buffers[1].initial, InitialData::kGiven);
  EXPECT_THAT((std::array{buffers[1].data[127], buffers[1].data[128], buffers[1].data[144]}),
              ElementsAre('x', 0, 'x'));
}

TEST(KernelDocument, RefusesWhatCannotGoWithAKernel) {
  EXPECT_THAT(Refusal({.top = "step = [{ barrier = true }]"}),
              HasSubstr("`step` cannot go with a [kernel]"));
  EXPECT_THAT(Refusal({.top = "cluster = 2"}), HasSubstr("goes under [kernel]"));
  EXPECT_THAT(Refusal({.top = "global.B = { layout = '4:1', address = 0 }"}),
              HasSubstr("allocation of its own"));
  EXPECT_THAT(Refusal({.top = "global.B = { layout = '4:1', values = '0..3' }"}),
              HasSubstr("integers"));
  EXPECT_THAT(Refusal({.top = Changed(kMap, "address = 'A', ", "")}),
              HasSubstr("needs the tensor"));
  EXPECT_THAT(Refusal({.top = Changed(kMap, "'A'", "'Z'")}), HasSubstr("no tensor `Z`"));
  EXPECT_THAT(Refusal({.keys = "grid = 1\nblock = 1\nensure = 'A(i,j) = A(i,j)'"}),
              HasSubstr("above [kernel]"));
  EXPECT_THAT(Refusal({.top = "[tensor_map.m]\narch = 'sm_90'"}),
              HasSubstr("above [tensor_map.m]"));
  EXPECT_THAT(Refusal({.top = "ensure = 'A = A.T'"}), HasSubstr("as in B(j,i) = A(i,j)"));
  EXPECT_THAT(Refusal({.top = "global.B = [4, 4]"}), HasSubstr("extents and strides"));
  EXPECT_THAT(Refusal({.keys = "grid = 'cdiv(5, 2)'\nblock = 1"}), HasSubstr("known are ceil_div"));
  EXPECT_THAT(Refusal({.keys = "grid = { x = 1 }\nblock = 1"}), HasSubstr("[x, y, z]"));
  EXPECT_THAT(Summary("type = 'f16'\nglobal.A = '4:1'\nensure = 'A(i) = A(i)'"),
              HasSubstr("this document has none"));
}

TEST(KernelDocument, IsWrittenAsItIsRead) {
  const std::string text = DocumentText(ReadDocument(
      Sketch{.top = Cat(Changed(kMap, "'A'", "{ address_of = 'A', offset = 16 }"),
                        "\nsymbols.P = '?'\nglobal.B = '(8,64):(64,1)'\n"
                        "global.Rows = { layout = '8:1', type = 's32', values = '0..P-1' }\nensure "
                        "= 'B(i,j) = A(Rows(i),j)'"),
             .keys = "grid = ['P', 2]\nblock = 32\ncluster = 1\nargs = ['A', 'm', 'P', "
                     "2.0, [{ address_of = 'm' }, { value = 1, type = 'u8' }]]"}
          .Text()));
  EXPECT_THAT(
      text,
      AllOf(
          HasSubstr(
              R"(args = ["A", "m", "P", 2.0, [{ address_of = "m" }, { value = 1, type = "u8" }]])"),
          HasSubstr(R"(address = { address_of = "A", offset = 16 })"), HasSubstr("values = \"0..P"),
          HasSubstr("B(i,j) = A(Rows(i),j)"), HasSubstr(".entry k(")));
  EXPECT_EQ(DocumentText(ReadDocument(text)), text);
}

}  // namespace
}  // namespace atomcheck
