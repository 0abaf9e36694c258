// One operand of wgmma, carried bit for bit between its storage and the space `operand`.
//
// A product would round, and spread NaNs. So the operand goes through one plane at a time: in plane
// b each element is the number 1 if it has bit b, and else 0. To read an input, the other one is
// zero but for a 1 in each row at one k, which makes every column, or every row, of D a copy of the
// input's column k. To write D, the inputs are the two factors of one of its rows.
#include <bit>

#include "gpu_validation/kernel_text.h"
#include "gpu_validation/mma_text.h"
#include "src/expr/evaluate.h"

namespace atomcheck {
namespace {

// The table has these for each call and each k, or for D each row.
struct Pass {
  int64_t first_thread = 0;
  int64_t stored = 0;       // The descriptor, or the first byte among a thread's registers.
  int64_t operand_bit = 0;  // Where the column or row starts.
  int64_t hot = 0;          // The word of the other input's rows that has the 1, or D's row.
  int64_t hot_value = 0;
  int64_t metadata = 0;
};
constexpr std::array kPassFields = {"u32 %first", "u64 %stored",    "u32 %start",
                                    "u32 %hot",   "u32 %hot_value", "u32 %metadata"};

// Sparsity metadata that keeps the first half of every group along K, and the second.
constexpr int64_t kFirstHalves = 0x44444444;
constexpr int64_t kSecondHalves = 0xEEEEEEEE;

MmaMnemonic MnemonicOf(const MatrixInstruction& instruction) {
  const std::string inputs = instruction.a->bits == 1
                                 ? "b1.b1.and.popc"
                                 : Cat(instruction.a->name, '.', instruction.b->name);
  return MmaMnemonic::Parse(Cat("wgmma.mma_async", instruction.is_sparse ? ".sp" : "",
                                ".sync.aligned.m", instruction.m, 'n', instruction.n, 'k',
                                instruction.ExtentOf(MatrixOperand::kB, Space::kShared)[1], '.',
                                instruction.d->name, '.', inputs));
}

// A word that has the lowest bit of each of its elements.
int64_t LowestBits(int64_t element_bits) { return UINT32_MAX / ((int64_t{1} << element_bits) - 1); }

class OperandWriter {
 public:
  OperandWriter(const OperandIssue& issue, std::string label)
      : issue_(issue), label_(std::move(label)), mma_(MnemonicOf(issue.instruction)) {}

  StepCode Finish() const {
    const Words entries = Entries();
    const bool in_shared = issue_.space == Space::kShared;
    constexpr int64_t kPassBytes = sizeof(Pass);
    const std::string statement =
        MmaStatement(mma_, {.a_in_shared = in_shared || !is(MatrixOperand::kA),
                            .a_is_mn_major = is(MatrixOperand::kA) && issue_.major == Major::kMn,
                            .b_is_mn_major = is(MatrixOperand::kB) && issue_.major == Major::kMn});
    std::string code =
        Cat(DeclareMmaRegisters(mma_),
            "  .reg .b32 %plane, %first, %start, %hot, %hot_value, %word, %bit, %row;\n",
            "  .reg .b64 %pass, %last, %stored, %base; .reg .pred %is_one;\n",
            "  setp.ne.u32 %p, %cta, 0; @%p bra ", label_, "_end;\n");
    // A load that is not awaited yet must land before shared memory is put aside.
    if (in_shared)
      code += "  nanosleep.u32 200000;\n" + CopyShared(Direction::kStore, label_ + "_save");
    code += Cat("  add.u64 %last, %step, ", entries.size() * sizeof(int64_t),
                "; mov.u32 %plane, 0;\n", label_, "_plane:\n", in_shared ? SharedPlane() : "",
                "  mov.u64 %pass, %step;\n", label_, "_pass:\n");
    for (size_t i = 0; i < kPassFields.size(); ++i)
      code += Cat("  ld.global.", kPassFields[i], ", [%pass+", i * sizeof(int64_t), "];\n");
    code += Cat(is(MatrixOperand::kD) ? FactorsOfRow() : Selector(),
                "  fence.proxy.async; barrier.sync 0;\n", "  and.b32 %word, %thread, ",
                ~(kWarpgroupThreads - 1), "; setp.ne.u32 %p, %word, %first; @%p bra ", label_,
                "_next;\n", Inputs(), statement, Results(), label_, "_next:\n  barrier.sync 0;\n",
                "  add.u64 %pass, %pass, ", kPassBytes, "; setp.lt.u64 %p, %pass, %last; @%p bra ",
                label_, "_pass;\n", "  add.u32 %plane, %plane, 1; setp.lt.u32 %p, %plane, ",
                own_type().bits, "; @%p bra ", label_, "_plane;\n");
    if (in_shared) code += CopyShared(Direction::kLoad, label_ + "_restore");
    return {code, Cat(issue_.operand, issue_.row_pitch_bits, statement), entries};
  }

 private:
  bool is(MatrixOperand operand) const { return issue_.operand == operand; }
  const MmaMnemonic::Type& own_type() const {
    return is(MatrixOperand::kA) ? mma_.a : is(MatrixOperand::kB) ? mma_.b : mma_.c;
  }

  // A sparse A has half of each group along K, and its columns count only those.
  Pass PassForColumn(int64_t column) const {
    const MmaMnemonic::Type& other = is(MatrixOperand::kA) ? mma_.b : mma_.a;
    const int64_t half = other.bits == kRegisterBits ? 1 : 2;
    const bool keeps_second = mma_.is_sparse && is(MatrixOperand::kB) && column / half % 2 == 1;
    const int64_t other_column = !mma_.is_sparse ? column
                                 : is(MatrixOperand::kA)
                                     ? column / half * 2 * half + column % half
                                     : column / (2 * half) * half + column % half;
    const int64_t bit = other_column * other.bits;
    return {.operand_bit = column * own_type().bits,
            .hot = bit / kRegisterBits,
            .hot_value = static_cast<int64_t>(OneOf(other) << bit % kRegisterBits),
            .metadata = keeps_second ? kSecondHalves : kFirstHalves};
  }

  Pass PassForRow(int64_t row) const {
    return {.operand_bit = row * issue_.row_pitch_bits, .hot = row, .metadata = kFirstHalves};
  }

  Words Entries() const {
    const auto [rows, columns] = issue_.instruction.ExtentOf(issue_.operand, issue_.space);
    const Expr stored = issue_.space == Space::kShared
                            ? issue_.descriptor.Encoded(MatrixFamily::kWgmma)
                            : issue_.first_bit / kByteBits;
    Words entries;
    for (int64_t call = 0; call < ExtentOf(issue_.call); ++call) {
      Assignment at;
      at.Set(issue_.call, call);
      for (int64_t i = 0; i < (is(MatrixOperand::kD) ? rows : columns); ++i) {
        Pass pass = is(MatrixOperand::kD) ? PassForRow(i) : PassForColumn(i);
        pass.first_thread = Narrow(at(issue_.first_thread));
        pass.stored = static_cast<int64_t>(at(stored));
        pass.operand_bit += Narrow(at(issue_.corner_bit));
        const auto fields = std::bit_cast<std::array<int64_t, kPassFields.size()>>(pass);
        entries.insert(entries.end(), fields.begin(), fields.end());
      }
    }
    return entries;
  }

  std::string ToPlane(const std::string& word) const {
    return Cat("shr.u32 ", word, ", ", word, ", %plane; and.b32 ", word, ", ", word, ", ",
               LowestBits(own_type().bits), "; mul.lo.u32 ", word, ", ", word, ", ",
               OneOf(own_type()), ';');
  }

  // Every element of shared memory, wherever the descriptor may look.
  std::string SharedPlane() const {
    return CopyShared(Direction::kLoad, label_ + "_spread", ToPlane("%value"));
  }

  // One group of rows, which a stride of 0 repeats. A thread writes a word.
  static std::string Selector() {
    return Cat(
        "  shr.u32 %word, %thread, 5; and.b32 %bit, %thread, 3; mad.lo.u32 %word, %word, 4, "
        "%bit;\n",
        "  setp.eq.u32 %p, %word, %hot; selp.b32 %word, %hot_value, 0, %p;\n",
        "  mad.wide.u32 %near, %thread, 4, %scratch; setp.lt.u32 %p, %thread, ", kWarpgroupThreads,
        "; @%p st.shared.u32 [%near], %word;\n");
  }

  // A's rows and then B's, of 16 bytes each, which a leading offset of 0 repeats along K.
  std::string FactorsOfRow() const {
    return Cat("  mov.u32 %row, %thread;\n", label_, "_factor:\n  setp.ge.u32 %p, %row, ",
               mma_.m + mma_.n, "; @%p bra ", label_, "_factors;\n",
               "  setp.eq.u32 %p, %row, %hot; selp.b32 %word, ", OneOf(mma_.a), ", 0, %p;\n",
               "  setp.lt.u32 %p, %row, ", mma_.m, "; @%p bra ", label_, "_put;\n",
               "  sub.u32 %bit, %row, ", mma_.m, "; mad.lo.u32 %bit, %bit, ", mma_.c.bits,
               ", %start; add.u32 %bit, %bit, %plane;\n", Locate("%operand"),
               "  ld.global.u32 %word, [%far]; and.b32 %word, %word, %bit;",
               " setp.ne.u32 %p, %word, 0; selp.b32 %word, ", OneOf(mma_.b), ", 0, %p;\n", label_,
               "_put:\n  mad.wide.u32 %near, %row, 16, %scratch;",
               " st.shared.v4.u32 [%near], {%word, 0, 0, 0};\n",
               "  add.u32 %row, %row, %threads; bra ", label_, "_factor;\n", label_, "_factors:\n");
  }

  std::string Inputs() const {
    std::string code = "  shr.u64 %base, %scratch, 4;\n";
    if (is(MatrixOperand::kD)) {
      return Cat(code, "  or.b64 %a_matrix, %base, ", UnswizzledDescriptor(0, kPlainLeadingBytes),
                 "; add.u64 %b_matrix, %a_matrix, ", mma_.m, ";\n");
    }
    const bool is_a = is(MatrixOperand::kA);
    code += Cat("  or.b64 ", is_a ? "%b" : "%a", "_matrix, %base, ",
                UnswizzledDescriptor(kPlainLeadingBytes, 0), ";\n");
    if (issue_.space == Space::kShared) {
      return Cat(code, "  shr.u64 %base, %shared, 4; add.u64 ", is_a ? "%a" : "%b",
                 "_matrix, %base, %stored;\n");
    }
    code += "  add.u64 %base, %file, %stored;\n";
    for (int64_t i = 0; i < mma_.Registers(mma_.a, mma_.m * mma_.k); ++i)
      code += Cat("  ld.global.u32 %a", i, ", [%base+", 4 * i, "]; ", ToPlane(Cat("%a", i)), '\n');
    return code;
  }

  // Bit %bit after `base` becomes a word's address in %far and a mask in %bit.
  static std::string Locate(std::string_view base) {
    return Cat("  shr.u32 %word, %bit, 5; mad.wide.u32 %far, %word, 4, ", base,
               "; and.b32 %bit, %bit, 31; shl.b32 %bit, 1, %bit;\n");
  }

  std::string TestResult(int64_t value) const {
    const int64_t bit = value * mma_.c.bits;
    return Cat("  bfe.u32 %word, %d", bit / kRegisterBits, ", ", bit % kRegisterBits, ", ",
               mma_.c.bits, "; setp.ne.u32 %is_one, %word, 0;\n");
  }

  // This plane's bit of the operand's row %row + `further`.
  std::string PutResult(int64_t value, int64_t further) const {
    return Cat(TestResult(value), "  add.u32 %bit, %row, ", further, "; mad.lo.u32 %bit, %bit, ",
               issue_.row_pitch_bits, ", %start; add.u32 %bit, %bit, %plane;\n", Locate("%operand"),
               "  @%is_one red.global.or.b32 [%far], %bit; not.b32 %bit, %bit;",
               " @!%is_one red.global.and.b32 [%far], %bit;\n");
  }

  // Thread t's first value is in row 16 * (t / 32) + t % 32 / 4 and column 2 * (t % 4) of D. The
  // next is to its right, the two after those 8 rows down, and each further four 8 columns on.
  std::string Results() const {
    if (is(MatrixOperand::kD)) return RowIntoRegisters();
    std::string code = "  sub.u32 %row, %thread, %first;\n";
    if (is(MatrixOperand::kA)) {
      return Cat(code, "  and.b32 %word, %row, 3; setp.ne.u32 %p, %word, 0; @%p bra ", label_,
                 "_next;\n  bfe.u32 %word, %row, 2, 3; shr.u32 %row, %row, 5;",
                 " mad.lo.u32 %row, %row, 16, %word;\n", PutResult(0, 0), PutResult(2, kGroupRows));
    }
    code +=
        Cat("  setp.ge.u32 %p, %row, 4; @%p bra ", label_, "_next;\n  shl.b32 %row, %row, 1;\n");
    for (int64_t column = 0; column < mma_.n; column += kGroupRows)
      code += PutResult(column / 2, column) + PutResult(column / 2 + 1, column + 1);
    return code;
  }

  // Only the row's own values can be 1. The first row of the first plane clears them all.
  std::string RowIntoRegisters() const {
    std::string code =
        "  add.u64 %base, %file, %stored; or.b32 %word, %plane, %hot; setp.eq.u32 %p, %word, 0;\n";
    for (int64_t value = 0; value < mma_.m * mma_.n / kWarpgroupThreads; ++value) {
      const int64_t bit = value * mma_.c.bits;
      const std::string word = Cat("[%base+", bit / kRegisterBits * 4, ']');
      if (bit % kRegisterBits == 0) code += Cat("  @%p st.global.u32 ", word, ", 0;\n");
      code += Cat(TestResult(value), "  shl.b32 %bit, ", 1 << bit % kRegisterBits,
                  ", %plane; @%is_one red.global.or.b32 ", word, ", %bit;\n");
    }
    return code;
  }

  const OperandIssue& issue_;
  std::string label_;
  MmaMnemonic mma_;
};

}  // namespace

int64_t ScratchBytes(const OperandIssue& issue) {
  return issue.operand == MatrixOperand::kD
             ? (issue.instruction.m + issue.instruction.n) * kChunkBytes
             : kWarpgroupThreads * kRegisterBits / kByteBits;
}

StepCode CodeFor(const OperandIssue& issue, const std::string& label) {
  if (issue.instruction.kind->family != MatrixFamily::kWgmma)
    throw InputError(Cat("the harness has no kernel for ", issue.instruction.name));
  return OperandWriter(issue, label).Finish();
}

}  // namespace atomcheck
