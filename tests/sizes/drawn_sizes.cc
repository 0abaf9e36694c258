#include "tests/sizes/drawn_sizes.h"

#include <random>
#include <vector>

#include "src/base/text.h"

namespace atomcheck {
namespace {

using Texts = std::vector<std::string>;

class SizeDraw {
 public:
  // The slip is at that one of the places that can have one.
  SizeDraw(uint64_t seed, int slipping) : random_(seed), slipping_(slipping) {}

  int places() const { return places_; }

  DrawnSizes Of(Family family) {
    const std::array draws = {&SizeDraw::Copy, &SizeDraw::Transpose, &SizeDraw::Gather,
                              &SizeDraw::PipelinedSum, &SizeDraw::Ring};
    std::string document = (this->*draws.at(static_cast<size_t>(family)))();
    return {std::move(document), slip_};
  }

 private:
  int Pick(const std::vector<int>& numbers) { return numbers[random_() % numbers.size()]; }
  bool Toss() { return Pick({0, 1}) != 0; }

  std::string Slip(const std::string& right, const Texts& wrongs) {
    const std::string& wrong = wrongs[random_() % wrongs.size()];
    if (places_++ != slipping_) return right;
    slip_ = Cat('`', wrong, "` for `", right, '`');
    return wrong;
  }
  std::string Slip(int right, const std::vector<int>& wrongs) {
    Texts texts;
    for (const int wrong : wrongs) texts.push_back(Cat(wrong));
    return Slip(Cat(right), texts);
  }

  std::string Symbol(const std::string& name, int most, int step) {
    assumptions_.push_back(Cat('"', name, " <= ", most, '"'));
    return Cat("symbols.", name, " = \"", step == 1 ? "?" : Cat("?{div=", step, '}'), "\"\n");
  }

  std::string Blocks(const std::string& size, int tile) {
    const std::string right = Cat("ceil_div(", size, ',', tile, ')');
    return Slip(right,
                {Cat("max(", size, '/', tile, ",1)"), Cat("min(", right, ",3)"), right + "+1"});
  }

  std::string Below() { return Slip("lt", {"le", "ne"}); }

  // It skips what follows, up to `label`, on one turn in many or from some late turn on.
  std::string LateSkip(const std::string& label) {
    const std::string skip = Cat("@%late bra ", label, ";\n");
    const int turn = Pick({5, 9, 17, 30});
    return Slip("", {Cat("setp.eq.s32 %late, %turn, ", turn, "; ", skip),
                     Cat("setp.ge.s32 %late, %turn, ", turn, "; ", skip),
                     Cat("rem.u32 %odd, %turn, ", turn + 2, "; setp.eq.s32 %late, %odd, ", turn,
                         "; ", skip)});
  }

  std::string Barrier(const std::string& label, bool is_in_loop) {
    const std::string skip = is_in_loop ? LateSkip(label) : "";
    return Cat(skip, Slip("bar.sync 0;", {""}), '\n', label, ":\n");
  }

  // %at becomes the address of element `index` of four-byte elements.
  std::string At(const std::string& tensor, const std::string& index) {
    return Toss() ? Cat("mad.wide.s32 %at, ", index, ", 4, ", tensor, ";\n")
                  : Cat("cvt.u64.u32 %at, ", index, "; shl.b64 %at, %at, 2; add.s64 %at, %at, ",
                        tensor, ";\n");
  }

  // Its parameters are the tensors %a, %b and %c, and the numbers %m, %n and %pitch.
  std::string Whole(const std::string& top, const std::string& grid, int threads,
                    const std::string& arguments, const std::string& body) {
    return Cat("type = \"u32\"\nallow = [\"bank-conflict\"]\nassume = [", Join(assumptions_, ", "),
               "]\n", top, "\n[kernel]\ngrid = ", grid, "\nblock = ", threads,
               "\nargs = ", arguments, R"(
ptx = '''
.version 8.4
.target sm_90a
.address_size 64
.entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 m, .param .u32 n, .param .u32 pitch) {
.reg .b64 %a, %b, %c, %at;
.reg .b32 %m, %n, %pitch, %t, %x, %y, %i, %j, %k, %v<4>, %sum, %turn, %turns, %odd, %place, %stage, %bar, %lap;
.reg .pred %p, %q, %late;
.shared .align 128 .b8 tile[4096];
.shared .align 8 .b64 bars[8];
ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %c, [c];
ld.param.u32 %m, [m]; ld.param.u32 %n, [n]; ld.param.u32 %pitch, [pitch];
mov.u32 %t, %tid.x; mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %turn, 0;
)",
               body, "done: ret;\n}'''\n");
  }

  // Once through, or in strides of the whole grid.
  std::string Copy() {
    const int width = Pick({1, 2, 4}), threads = Pick({32, 64}), tile = width * threads;
    const bool strides = Toss();
    const int step = std::stoi(Slip(width, {1, std::max(width / 2, 1)}));
    const std::string top = Symbol("N", 1500, step) + "global.A = \"N:1\"\nglobal.B = \"N:1\"\n" +
                            (Toss() ? "ensure = \"B(i) = A(i)\"" : "");
    const std::string type = width == 1 ? ".u32" : Cat(".v", width, ".u32");
    const std::string values = width == 1   ? "%v0"
                               : width == 2 ? "{%v0, %v1}"
                                            : "{%v0, %v1, %v2, %v3}";
    std::string body = Cat("mad.lo.s32 %i, %x, ", Slip(threads, {threads / 2, threads * 2}),
                           ", %t; mul.lo.s32 %i, %i, ", width, ";\n");
    body += Cat("again: setp.", Below(), ".s32 %p, %i, %n; @!%p bra done;\n");
    body += At("%a", "%i") +
            Cat("ld.global", type, ' ', values, ", [%at+", Slip(0, {4 * width}), "];\n");
    body += At("%b", "%i");
    if (strides) body += LateSkip("stored");
    body += Cat("st.global", type, " [%at], ", values, ";\nstored:\n");
    if (strides)
      body += Cat("mov.u32 %j, %nctaid.x; mad.lo.s32 %i, %j, ", Slip(tile, {tile / 2, tile * 2}),
                  ", %i; add.s32 %turn, %turn, 1; bra again;\n");
    const std::string grid = strides ? Cat(Pick({1, 2, 3})) : Blocks("N", tile);
    return Whole(top, Cat("[\"", grid, "\"]"), threads,
                 Cat("[\"A\", \"B\", 0, 0, \"", Slip("N", {"min(N,700)", "N-1"}), "\", 0]"), body);
  }

  // Tiles of 8 by 8 through shared memory. A block has one tile, or takes its share in turn.
  std::string Transpose() {
    const bool is_persistent = Toss();
    std::string top = Symbol("M", 70, Pick({1, 1, 8}));
    top += Symbol("N", 70, Pick({1, 1, 4}));
    const std::string pitch = Toss() ? "N" : "N+3";
    top += Cat("global.A = \"(M,N):(", pitch,
               ",1)\"\nglobal.B = \"(N,M):(M,1)\"\nensure = \"B(j,i) = A(i,j)\"");
    std::string body = "and.b32 %v1, %t, 7; shr.u32 %v2, %t, 3;\n";
    if (is_persistent) {
      body += Cat("add.s32 %v3, %n, ", Slip(7, {6, 8}),
                  "; shr.s32 %v3, %v3, 3; add.s32 %turns, %m, 7; shr.s32 %turns, %turns, 3;\n"
                  "mul.lo.s32 %turns, %turns, %v3; mov.u32 %k, %x;\n"
                  "again: setp.lt.s32 %p, %k, %turns; @!%p bra done; div.s32 %x, %k, %v3; rem.s32 "
                  "%y, %k, %v3;\n");
    }
    body += Cat("mad.lo.s32 %i, %x, 8, %v2; mad.lo.s32 %j, %y, 8, %v1;\nsetp.", Below(),
                ".s32 %p, %i, %m; setp.");
    body += Cat(Below(), ".s32 %q, %j, %n; and.pred %p, %p, %q;\nmad.lo.s32 %i, %i, ");
    body += Slip("%pitch", {"%n", "%m"}) + ", %j;\n";
    body +=
        At("%a", "%i") +
        "mov.u32 %v0, 0; @%p ld.global.u32 %v0, [%at];\n"
        "mov.u32 %place, tile; mad.lo.s32 %place, %t, 4, %place; st.shared.u32 [%place], %v0;\n";
    body += Barrier("filled", is_persistent);
    body += Cat("mov.u32 %place, tile; mad.lo.s32 %place, %v1, ", Slip(32, {36, 28}),
                ", %place; mad.lo.s32 %place, %v2, 4, %place; ld.shared.u32 %v0, [%place];\n");
    body += Cat("mad.lo.s32 %i, %x, 8, %v1; mad.lo.s32 %j, %y, 8, %v2;\nsetp.", Below(),
                ".s32 %p, %i, %m; setp.lt.s32 %q, %j, ");
    body += Slip("%n", {"%m", "64"}) + "; and.pred %p, %p, %q;\nmad.lo.s32 %j, %j, %m, %i;\n";
    body += At("%b", "%j") + "@%p st.global.u32 [%at], %v0;\n";
    if (is_persistent) {
      body += Barrier("drained", true);
      body += Cat("mov.u32 %j, ", Slip("%nctaid.x", {"1", "4"}),
                  "; add.s32 %k, %k, %j; add.s32 %turn, %turn, 1; bra again;\n");
    }
    std::string grid = is_persistent ? Cat(Pick({1, 2, 3})) : Blocks("M", 8);
    if (!is_persistent) grid += "\", \"" + Blocks("N", 8);
    return Whole(top, Cat("[\"", grid, "\"]"), 64,
                 Cat("[\"A\", \"B\", 0, \"M\", \"N\", \"", pitch, "\"]"), body);
  }

  // Rows of a table that another names.
  std::string Gather() {
    const int width = Pick({8, 16}), rows = 32 / width;
    std::string top = Symbol("M", 100, 1);
    top += Symbol("N", 100, 1);
    top += Cat("global.A = \"(M,", width, "):(", width,
               ",1)\"\nglobal.B = { layout = \"N:1\", type = \"s32\", values = \"",
               Slip("0..M-1", {"0..M", "-1..M-1", "0..min(M,M/50*50+M-1)"}),
               "\" }\nglobal.C = \"(N,", width, "):(", width, ",1)\"\n");
    top += Toss() ? "ensure = \"C(i,j) = A(B(i),j)\"" : "";
    std::string body = Cat("div.u32 %i, %t, ", width, "; rem.u32 %j, %t, ", width,
                           "; mad.lo.s32 %i, %x, ", Slip(rows, {rows - 1, rows + 1}), ", %i;\n");
    body += Cat("setp.", Below(), ".s32 %p, %i, %n; @!%p bra done;\n");
    body += At("%b", Slip("%i", {"%x"})) + "ld.global.u32 %k, [%at];\n";
    body += Slip("", {"and.b32 %k, %k, 63;", "min.s32 %k, %k, 90;"});
    body += Cat("mad.lo.s32 %k, %k, ", Slip(width, {width + 1, width / 2}), ", %j;\n");
    body += At("%a", "%k") + Cat("ld.global.u32 %v0, [%at]; mad.lo.s32 %i, %i, ", width, ", %j;\n");
    body += At("%c", "%i") + "st.global.u32 [%at], %v0;\n";
    return Whole(top, Cat("[\"", Blocks("N", rows), "\"]"), 32, R"(["A", "B", "C", "M", "N", 0])",
                 body);
  }

  // Each column's sum, with rows that cp.async brings some turns ahead and the other warp reads.
  std::string PipelinedSum() {
    const int stages = Pick({2, 3, 4}), ahead = stages - 1;
    std::string top = Symbol("M", 48, Pick({1, 1, 2}));
    top += Symbol("N", 192, 64);
    top += "global.A = \"(M,N):(N,1)\"\nglobal.B = \"N:1\"\n";
    top += Toss() ? "ensure = \"B(j) = A(i,j)\"" : "";
    const std::string load_stages = Slip(stages, {stages + 1, stages - 1}), has_row = Below();
    const auto fetch = [&] {
      return Cat("setp.", has_row, ".s32 %p, %k, %m; mad.lo.s32 %i, %k, %n, %j;\n", At("%a", "%i"),
                 "rem.u32 %stage, %k, ", load_stages,
                 "; mov.u32 %place, tile; mad.lo.s32 %place, %stage, 256, %place; mad.lo.s32 "
                 "%place, %t, 4, %place;\n"
                 "@%p cp.async.ca.shared.global [%place], [%at], 4; cp.async.commit_group;\n");
    };
    std::string body = "mad.lo.s32 %j, %x, 64, %t; xor.b32 %v1, %t, 32; mov.u32 %sum, 0;\n";
    for (int row = 0; row < ahead; ++row) body += Cat("mov.u32 %k, ", row, "; ", fetch());
    body += "again:\n" + LateSkip("waited");
    body += Cat("cp.async.wait_group ", Slip(ahead - 1, {ahead}), ";\nwaited:\n");
    body += Barrier("met", true);
    body += Cat("add.s32 %k, %turn, ", Slip(ahead, {ahead + 1}), "; ");
    body += fetch();
    body +=
        Cat("rem.u32 %stage, %turn, ", stages,
            "; mov.u32 %place, tile; mad.lo.s32 %place, %stage, 256, %place; mad.lo.s32 %place, "
            "%v1, 4, %place;\n"
            "ld.shared.u32 %v0, [%place];\n",
            LateSkip("added"), "add.s32 %sum, %sum, %v0;\nadded: add.s32 %turn, %turn, 1; setp.");
    body += Slip(Toss() ? "lt" : "ne", {"le"}) +
            ".s32 %p, %turn, %pitch; @%p bra again;\nmad.lo.s32 %j, %x, 64, %v1;\n";
    body += At("%b", "%j") + "st.global.u32 [%at], %sum;\n";
    return Whole(
        top, "[\"N/64\"]", 64,
        Cat("[\"A\", \"B\", 0, \"M\", \"N\", \"", Slip("M", {"min(M,33)", "max(M/4*4,1)"}), "\"]"),
        body);
  }

  // One thread brings rows into a ring of stages by bulk copies, and the other warp stores them.
  std::string Ring() {
    const int stages = Pick({1, 2, 3, 4});
    const std::string top =
        Symbol("M", 60, Pick({1, 1, 3})) +
        "global.A = \"(M,32):(32,1)\"\nglobal.B = \"(M,32):(32,1)\"\nensure = \"B(i,j) = A(i,j)\"";
    const auto start = [&](const std::string& label) {
      return Cat(label, ": setp.", Below(),
                 ".s32 %p, %i, %m; @!%p bra done;\nrem.u32 %stage, %turn, ", stages,
                 "; div.u32 %lap, %turn, ", stages,
                 "; and.b32 %lap, %lap, 1;\nmov.u32 %bar, bars; mad.lo.s32 %bar, %stage, 8, %bar; "
                 "mov.u32 %place, tile; mad.lo.s32 %place, %stage, 128, %place;\n");
    };
    const auto wait = [&](const std::string& label, int offset_bytes) {
      const std::string skip = LateSkip(label + "_past");
      return Cat(skip, label, ": mbarrier.try_wait.parity.shared.b64 %q, [%bar+", offset_bytes,
                 "], ", Slip("%lap", {"0"}), "; @!%q bra ", label, ";\n", label, "_past:\n");
    };
    const std::string next =
        "mov.u32 %j, %nctaid.x; add.s32 %i, %i, %j; add.s32 %turn, %turn, 1; bra ";
    std::string body = "setp.eq.s32 %q, %t, 0; mov.u32 %i, %x;\n";
    const std::string arrivals = Slip(32, {31, 33});
    for (int stage = 0; stage < stages; ++stage)
      body +=
          Cat("@%q mbarrier.init.shared.b64 [bars+", 8 * stage,
              "], 1; @%q mbarrier.init.shared.b64 [bars+", 32 + 8 * stage, "], ", arrivals, ";\n");
    body += "fence.proxy.async;\n" + Barrier("ready", false) +
            "@%q bra produce; setp.lt.s32 %p, %t, 32; @%p bra done;\n";
    body += start("consume");
    body += wait("full", 0);
    body +=
        "and.b32 %k, %t, 31; mad.lo.s32 %place, %k, 4, %place; ld.shared.u32 %v0, [%place]; "
        "fence.proxy.async;\n"
        "mbarrier.arrive.shared.b64 _, [%bar+32]; mad.lo.s32 %k, %i, 32, %k;\n";
    body += At("%b", "%k") + "st.global.u32 [%at], %v0;\n" + next + "consume;\n";
    body += start("produce") + "xor.b32 %lap, %lap, 1;\n";
    body += wait("empty", 32);
    body += Cat("mbarrier.arrive.expect_tx.shared.b64 _, [%bar], ", Slip(128, {64}),
                "; shl.b32 %k, %i, 5;\n");
    body += At("%a", "%k") +
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%place], [%at], "
            "128, [%bar];\n" +
            next + "produce;\n";
    return Whole(top, Cat('[', Pick({1, 2}), ']'), 64, R"(["A", "B", 0, "M", 0, 0])", body);
  }

  std::mt19937_64 random_;
  int slipping_, places_ = 0;
  std::string slip_;
  Texts assumptions_;
};

constexpr int kNoSlip = -1;

}  // namespace

DrawnSizes DrawSizes(Family family, uint64_t seed) {
  SizeDraw plain(seed, kNoSlip);
  plain.Of(family);
  const auto slipping = static_cast<int>(std::mt19937_64(~seed)() % (plain.places() * 3 / 2));
  return SizeDraw(seed, slipping).Of(family);
}

std::string PlainKernel(Family family, uint64_t seed) {
  return SizeDraw(seed, kNoSlip).Of(family).document;
}

}  // namespace atomcheck
