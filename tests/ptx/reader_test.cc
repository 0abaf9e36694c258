#include <bit>

#include "src/ptx/module.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum PtxOperand::Kind;

constexpr const char* kSample = "tests/data/ptx/every_construct.ptx";
constexpr const char* kHead = ".version 8.0\n.target sm_90\n.address_size 64\n";

std::string Kernel(const std::string& body) { return Cat(kHead, ".entry k() {\n", body, "\n}"); }

// Registers are told apart by their numbers.
std::string Show(const PtxModule& module, const PtxFunction& function, const PtxOperand& operand) {
  std::vector<std::string> parts;
  for (const PtxOperand& part : operand.parts) parts.push_back(Show(module, function, part));
  const auto number = static_cast<int64_t>(operand.bits);
  switch (operand.kind) {
    case kRegister:
      return Cat(operand.is_negated ? "!" : "", function.registers.at(operand.index).name, '#',
                 operand.index);
    case kInteger:
      return Cat(number);
    case kFloat32:
    case kFloat64:
      return Cat(operand.kind == kFloat32 ? "f32:" : "f64:", number);
    case kVariable:
      return Cat(module.variables.at(operand.index).name, '+', number);
    case kFunction:
      return module.functions.at(operand.index).name + "()";
    case kLabel:
      return Cat("->", operand.index);
    case kSink:
      return "_";
    case kAddress:
      return Cat('[', Join(parts, " "), " @", number, ']');
    case kVector:
      return Cat('{', Join(parts, " "), '}');
    case kPair:
      return Join(parts, "|");
    case kList:
      return Cat('(', Join(parts, " "), ')');
    default:
      return Cat(operand.kind == kOther ? "other:" : "", operand.name);
  }
}

std::vector<std::string> Listing(const std::string& text) {
  const PtxModule module = ReadPtx(text);
  const PtxFunction& entry = FindEntry(module, "");
  std::vector<std::string> lines;
  for (const PtxInstruction& instruction : entry.instructions) {
    std::string line =
        instruction.guard ? Cat('@', Show(module, entry, *instruction.guard), ' ') : "";
    line += instruction.mnemonic;
    for (const PtxOperand& operand : instruction.operands)
      line += ' ' + Show(module, entry, operand);
    lines.push_back(line);
  }
  return lines;
}

// "line:column message".
std::string Refusal(const std::string& text, std::string_view entry = "") {
  try {
    FindEntry(ReadPtx(text), entry);
  } catch (const InputError& error) {
    return Cat(error.location().line, ':', error.location().column, ' ', error.what());
  }
  return "accepted";
}

const PtxVariable& Variable(const PtxModule& module, std::string_view name) {
  return module.variables.at(std::ranges::find(module.variables, name, &PtxVariable::name) -
                             module.variables.begin());
}

TEST(PtxReader, ResolvesEveryKindOfOperand) {
  EXPECT_THAT(
      Listing(Contents(kSample)),
      ElementsAre("ld.param.u64 %rd1#0 [out+0 @0]", "mov.u32 t#1 %tid.x", "add.u32 t#2 t#2 1",
                  "@!%p1#3 bra ->2", "bra ->5", "ld.global.u32 t#4 [%rd1#0 @-8]",
                  "mov.f32 v.y#6 f32:1065353216", "st.global.v2.f32 [%rd1#0 @0] {v.x#5 v.y#6}",
                  "setp.lt.and.u32 %p0#7|%p1#3 t#1 32 !%p0#7", "mov.u64 %rd2#8 table+8",
                  "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%rd2#8 {t#1 %r99#9} @0] "
                  "[tile+0 @16]",
                  "call.uni (retval0+0) vprintf() (param0+0 param0+0)", "call (t#1) plus() (t#1 3)",
                  "call (t#1) %rd2#8 (t#1 t#1) other:shape", "brx.idx t#1 (->15 ->16 ->17)",
                  "mov.b64 {t#1 _} %rd1#0", "ld.local.u32 t#1 [12 @0]"));
}

TEST(PtxReader, LeavesRareOperandsToWhoeverKnowsThem) {
  EXPECT_THAT(Listing(Kernel(".reg .b32 a; .shared .u32 s[4];\n"
                             "vmad.s32.s32.s32 a, -a, a.h1, a+4; ld.shared.u32 a, s[a];\n"
                             "ld.shared.u32 a, s[3]; mov.u32 a, s[3];")),
              ElementsAre("vmad.s32.s32.s32 a#0 other:-a other:a.h1 other:a+4",
                          "ld.shared.u32 a#0 other:s[a+0]", "ld.shared.u32 a#0 [s+0 @12]",
                          "mov.u32 a#0 s+12"));
}

TEST(PtxReader, LaysOutVariables) {
  using namespace std::string_literals;
  const PtxModule module = ReadPtx(Contents(kSample));
  EXPECT_EQ(Variable(module, "table").initial_bytes, "\1\0\0\0\2\0\0\0\x11\0\0\0"s);
  EXPECT_EQ(Variable(module, "table").size_bytes, 12);
  EXPECT_EQ(Variable(module, "scale").initial_bytes, "\0\0\xC0\xBF"s);
  EXPECT_EQ(Variable(module, "grid").initial_bytes, "\1\0\2\0\3\0\4\0"s);
  EXPECT_EQ(Variable(module, "tile").size_bytes, 128);
  EXPECT_TRUE(Variable(module, "dynamic").is_extern);
  EXPECT_EQ(Variable(module, "map").align_bytes, 64);
  EXPECT_EQ(Variable(module, "out").align_bytes, 8);

  const auto relocations = [&](std::string_view name) {
    std::vector<std::string> texts;
    for (const PtxRelocation& at : Variable(module, name).relocations) {
      texts.push_back(Cat(at.size_bytes, " at ", at.offset_bytes, " from ", at.first_address_byte,
                          at.is_generic ? " of generic " : " of ", Show(module, {}, at.target)));
    }
    return texts;
  };
  EXPECT_THAT(relocations("pointers"),
              ElementsAre("8 at 0 from 0 of generic table+4", "8 at 8 from 0 of plus()"));
  EXPECT_THAT(relocations("packed"), ElementsAre("1 at 1 from 1 of generic table+0"));
  EXPECT_EQ(Variable(module, "packed").initial_bytes, "\7\0\x12"s);
}

TEST(PtxReader, KeepsDirectivesAndPlaces) {
  const PtxModule module = ReadPtx(Contents(kSample));
  const PtxFunction& entry = FindEntry(module, "fill");
  EXPECT_EQ(module.target, "sm_90a");
  EXPECT_EQ(entry.required_threads, (Dim3{32, 4, 1}));
  EXPECT_EQ(entry.most_registers, 64);
  EXPECT_FALSE(module.functions[0].is_defined);
  EXPECT_EQ(module.functions[1].parameters.at(1).kind, kRegister);

  const std::string text = Contents(kSample);
  const Location place = entry.instructions[3].location;
  EXPECT_EQ(
      Split(text, '\n')[place.line - 1].substr(place.column - 1, place.end_column - place.column),
      "@!%p1 bra AGAIN;");
  const PtxSource& inner = module.sources.at(entry.instructions[2].source.value());
  const PtxSource& outer = module.sources.at(inner.inlined_at.value());
  EXPECT_EQ(Cat(inner.file, ':', inner.line, ' ', outer.file, ':', outer.line),
            "library.h:20 dir\\kernel.cu:10");
}

TEST(PtxReader, FollowsInliningToTheLatestCall) {
  const PtxModule module =
      ReadPtx(Kernel(".loc 1 1 1\n.loc 1 50 1, function_name f, inlined_at 1 1 1\n"
                     ".loc 1 90 1, function_name g+2, inlined_at 1 50 1\n nop;\n"
                     ".loc 1 2 1\n.loc 1 50 1, function_name f, inlined_at 1 2 1\n"
                     ".loc 1 90 1, function_name g, inlined_at 1 50 1\n nop;\n.loc 1 0 1\n nop;"));
  std::vector<std::string> chains;
  for (const PtxInstruction& instruction : module.functions[0].instructions) {
    chains.emplace_back();
    for (auto at = instruction.source; at; at = module.sources[*at].inlined_at)
      chains.back() += Cat(module.sources[*at].line, ' ');
  }
  EXPECT_THAT(chains, ElementsAre("90 50 1 ", "90 50 2 ", ""));
}

// The values are those that ptxas 13.0 stores.
TEST(PtxReader, WorksOutConstantsAsPtxasDoes) {
  const std::vector<std::pair<std::string, int64_t>> cases = {
      {"-7 % 4", 1},          {"(-7 % 4) - 5 < 0", 0},
      {"-8 >> 1", -4},        {"~0 >> 1", INT64_MAX},
      {"(-1 & -1) < 0", 1},   {"1 << 65", 2},
      {"-1 / 2U", INT64_MAX}, {"(1 ? -1 : 0U) < 0", 1},
      {"-7 / 2", -3},         {"0xFFFFFFFFFFFFFFFF < 0", 0},
      {"010 + 0b11 * 2", 14}, {"(.s64)~0 >> 1", -1},
      {"1.5 > .5 && !0", 1}};
  for (const auto& [text, value] : cases)
    EXPECT_THAT(Listing(Kernel(Cat("nop ", text, ';'))), ElementsAre(Cat("nop ", value))) << text;
  EXPECT_THAT(Listing(Kernel("nop 1e-1 * 2, -0f3F800000;")),
              ElementsAre(Cat("nop f64:", std::bit_cast<int64_t>(0.2), " f32:", 0xBF800000)));
  EXPECT_EQ(
      ReadPtx(Cat(kHead, ".global .u8 rows[2][3] = {{1}, {2, 3}};")).variables[0].initial_bytes,
      "\1\2\3");
}

TEST(PtxReader, TakesAFileAsPeopleSaveIt) {
  const std::string clean = Contents(kSample);
  EXPECT_EQ(Listing(Cat(kByteOrderMark, "# 1 \"a.ptx\"\n", ReplaceAll(clean, "\n", "\r\n"), '\0')),
            Listing(clean));
  EXPECT_THAT(Refusal(Kernel("/* \xC3\xA9 */ nop x;")), testing::StartsWith("5:13 `x` is not"));
}

TEST(PtxReader, SaysWhereAndWhyItRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Kernel(".reg .b32 %r<4>;\nmov.u32 %r4, 0;"), "6:9 `%r4` is not a register"},
      {Kernel("{ .reg .b32 a; }\nmov.u32 a, 0;"), "6:9 `a` is not"},
      {Kernel("bra IN;\n{ IN: ret; }"), "5:5 `IN` is not"},
      {Kernel("A: ret;\nA: ret;"), "6:1 `A` is declared twice"},
      {Kernel(".reg .b32 a;\n@a ret;"), "6:2 `a` is not a predicate"},
      {Kernel(".reg .v2 .b32 v;\nnop v.z;"), "6:5 `v.z` is not an element"},
      {Kernel("nop %tid.q;"), "5:5 `%tid.q` is not"},
      {Kernel("nop 1\nret;"), "6:1 expected `;`, found `ret`"},
      {Kernel("nop 1/0;"), "5:6 this divides by zero"},
      {Kernel("nop 18446744073709551616;"), "does not fit in 64 bits"},
      {Kernel("nop 0f3F80;"), "needs 8 hexadecimal digits"},
      {Kernel("nop\xC2\xA0;"), "5:4 PTX cannot have a non-breaking space"},
      {Kernel(".reg .b32 a<99999999999>;"), "must be from 0 to 2147483647"},
      {Kernel(".local .b32 a<2000000000>;"), "stand for more than"},
      {Kernel(".shared .b64 a[1 << 30][1 << 30];"), "more than 2^40 bytes"},
      {Kernel(".shared .align 3 .b8 a;"), "a power of two"},
      {Kernel(".const .b8 a[1] = {1, 2};"), "beyond the array's end"},
      {Kernel(std::string(100'000, '{')), "nested more than"},
      {Kernel("nop " + std::string(100'000, '(')), "nested more than"},
      {Kernel("/* ret;"), "5:1 this comment never ends"},
      {Kernel("") + Kernel(""), "a second module"},
      {Kernel("") + ".entry k() {}", "`k` is defined twice"},
      {".version 8.0\n.target sm_90\n.address_size 32", "3:15 only `.address_size 64`"},
      {"\177ELF\2\1", "1:1 this is a cubin"},
      {"\x50\xED\x55\xBA\1", "1:1 this is a fatbin"},
      {"__global__ void k() {}", "1:1 expected `.version`"},
      {kHead, "has no entry"},
  };
  for (const auto& [text, refusal] : cases) EXPECT_THAT(Refusal(text), HasSubstr(refusal));
}

TEST(PtxReader, RefusesAKernelThatIsCutAnywhere) {
  const std::string text = Contents(kSample);
  for (size_t size = text.find("_ZN2ns"); size <= text.find("}\n.alias"); size += 3) {
    const std::string refusal = Refusal(text.substr(0, size));
    EXPECT_TRUE(refusal != "accepted" && !refusal.starts_with("0:")) << size << ' ' << refusal;
  }
}

TEST(PtxEntries, AreFoundByTheNamesOfTheirAuthors) {
  const std::string lengthy = Cat("_ZN7cutlass6KernelI2000", std::string(2000, 'x'), "EEvv");
  std::string text = kHead;
  for (const std::string& name : std::vector<std::string>{
           "plain", "_ZN2ns4fillILi4EEEvPf", "_ZN2ns4fillILm8EEEvPf", "_Z4copyPf", "_ZN2ns4copyEPi",
           "_ZN12_GLOBAL__N_16hiddenEv", "_ZL5localv", lengthy})
    text += Cat(".entry ", name, "() {}\n");
  const PtxModule module = ReadPtx(text);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"plain", "plain"},
      {"_Z4copyPf", "_Z4copyPf"},
      {"copy", "_Z4copyPf"},
      {"ns::copy", "_ZN2ns4copyEPi"},
      {"copy(int *)", "_ZN2ns4copyEPi"},
      {"fill<4>", "_ZN2ns4fillILi4EEEvPf"},
      {"void ns::fill< 8 >(float*)", "_ZN2ns4fillILm8EEEvPf"},
      {"hidden", "_ZN12_GLOBAL__N_16hiddenEv"},
      {"local", "_ZL5localv"},
      {"Kernel", lengthy}};
  for (const auto& [name, mangled] : cases) EXPECT_EQ(FindEntry(module, name).name, mangled);
  EXPECT_THAT(Refusal(text, "fill"),
              HasSubstr("names 2 entries: `ns::fill<4>(float*)`, `ns::fill<8ul>(float*)`"));
  EXPECT_THAT(Refusal(text, "fil"), HasSubstr("no entry `fil`; it has `plain`, "));
  EXPECT_THAT(Refusal(text), HasSubstr("8 entries, so name one"));
}

}  // namespace
}  // namespace atomcheck
