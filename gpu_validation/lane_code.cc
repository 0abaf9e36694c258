// A warp-level instruction. Each (block, call, thread) has one record: whether it is active, each
// side's address or register positions, then the other operands.
#include <numeric>

#include "gpu_validation/kernel_text.h"
#include "gpu_validation/tmem_code.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

constexpr int64_t kWordBytes = sizeof(int64_t);
constexpr Int kMostTableWords = Int{1} << 26;

class LaneWriter {
 public:
  explicit LaneWriter(const LaneIssue& issue)
      : issue_(issue), assembly_(issue.instruction->assembly) {
    const Instruction& instruction = *issue.instruction;
    if (assembly_.empty())
      throw InputError(Cat(instruction.name, " has no `assembly`, so it cannot run on a GPU"));
    before_ = Cat("  ", Fetch("u32", "%word", !!issue.active), " setp.ne.u32 %active, %word, 0;\n");
    AddOperand("from", instruction.from, issue.from_bits, false);
    AddOperand("to", instruction.to, issue.to_bits, true);
    for (size_t i = 0; i < issue.parameters.size(); ++i) {
      const std::string name = "%" + instruction.parameters[i].variable.variable().name;
      if (instruction.parameters[i].is_immediate) {
        assembly_ = ReplaceAll(assembly_, name, ToString(ConcreteValue(issue.parameters[i], name)));
        continue;
      }
      before_ += Cat("  .reg .b32 ", name, "; ", Fetch("u32", name, issue.parameters[i]), '\n');
    }
    if (instruction.reads_descriptor()) after_ += AwaitMatrixCopy(instruction.ctas);
  }

  const std::vector<Expr>& fields() const { return fields_; }
  const std::string& assembly() const { return assembly_; }

  std::string Code(const std::string& label) const {
    const int64_t threads = ExtentOf(issue_.thread);
    const int64_t calls = ExtentOf(issue_.call);
    const int64_t record_bytes = std::ssize(fields_) * kWordBytes;
    return Cat(
        "  .reg .b32 %call, %word, %shift, %piece; .reg .b64 %record, %place; .reg .pred "
        "%active;\n",
        "  setp.ge.u32 %p, %thread, ", threads, "; @%p bra ", label, "_end;\n",
        "  setp.ne.u32 %p, %cta, 0; @%p bra ", label, "_end;\n", "  mad.lo.u32 %word, %block, ",
        calls * threads, ", %thread;\n", "  mad.wide.u32 %record, %word, ", record_bytes,
        ", %step;\n", "  mov.u32 %call, 0;\n", label, "_call:\n", before_, "  @!%active bra ",
        label, "_next;\n  {\n", assembly_, "\n  }\n", after_, label, "_next:\n",
        "  add.u64 %record, %record, ", threads * record_bytes, ";\n",
        "  add.u32 %call, %call, 1; setp.lt.u32 %p, %call, ", calls, "; @%p bra ", label,
        "_call;\n");
  }

 private:
  std::string Fetch(std::string_view type, const std::string& name, const Expr& value) {
    fields_.push_back(value);
    return Cat("ld.global.", type, ' ', name, ", [%record+", (std::ssize(fields_) - 1) * kWordBytes,
               "];");
  }

  void AddOperand(const std::string& side, const Operand& operand, const Expr& bits,
                  bool is_written) {
    const std::string name = "%" + side;
    if (operand.space == Space::kTensorMemory) {
      before_ += Cat("  .reg .b32 ", name, "; ", Fetch("u32", name, bits / kTmemCellBits),
                     " add.u32 ", name, ", ", name, ", %tmem;\n");
      return;
    }
    if (operand.in_memory()) {
      before_ += Cat("  .reg .b64 ", name, "; .reg .b32 ", name, "_bit; ", Fetch("u64", name, bits),
                     '\n', "  cvt.u32.u64 ", name, "_bit, ", name, "; and.b32 ", name, "_bit, ",
                     name, "_bit, 7;\n", "  shr.s64 ", name, ", ", name, ", 3; add.u64 ", name,
                     ", ", name, ", %", operand.space, ";\n");
      return;
    }
    std::vector<std::string> registers;
    for (int64_t i = 0; i < CeilDiv(operand.bits, kRegisterBits); ++i) {
      registers.push_back(Cat(name, i));
      before_ += Cat("  .reg .b32 ", registers.back(), "; mov.b32 ", registers.back(), ", 0;\n");
    }
    assembly_ = WithRegisters(assembly_, name, registers);
    const int64_t piece_bits = std::gcd(std::gcd(issue_.piece_bits, operand.bits), kRegisterBits);
    for (int64_t bit = 0; bit < operand.bits; bit += piece_bits) {
      const std::string& target = registers[bit / kRegisterBits];
      const Expr position = Select(issue_.active, Substitute(bits, {{issue_.bit, bit}}), 0);
      const std::string locate =
          Cat("  ", Fetch("u32", "%word", position),
              " and.b32 %shift, %word, 31; shr.u32 %word, %word, 5;",
              " mad.wide.u32 %place, %word, 4, %file; ld.global.u32 %word, [%place];\n");
      // A destination is read too, since an instruction may leave part of it alone.
      before_ += Cat(locate, "  shr.u32 %piece, %word, %shift; bfi.b32 ", target, ", %piece, ",
                     target, ", ", bit % kRegisterBits, ", ", piece_bits, ";\n");
      if (!is_written) continue;
      after_ += Cat(locate, "  shr.u32 %piece, ", target, ", ", bit % kRegisterBits,
                    "; bfi.b32 %word, %piece, %word, %shift, ", piece_bits,
                    "; st.global.u32 [%place], %word;\n");
    }
  }

  const LaneIssue& issue_;
  std::string assembly_;
  std::vector<Expr> fields_;
  std::string before_, after_;
};

}  // namespace

StepCode CodeFor(const Program& program, const Step& step, const LaneIssue& issue,
                 const std::string& label) {
  const LaneWriter writer(issue);
  StepCode code{writer.Code(label), writer.assembly()};
  const int64_t blocks = Product(program.Grid());
  const Int block_words = CountPoints({issue.call, issue.thread}) * std::ssize(writer.fields());
  if (block_words * blocks > kMostTableWords)
    throw InputError("this is too large to run on a GPU; set smaller sizes");
  Sweep sweep({issue.call, issue.thread}, writer.fields());
  for (int64_t block = 0; block < blocks; ++block) {
    const std::optional<Assignment> place = step.InBlock(program.PlaceOfBlock(block));
    if (!place) {
      code.entries.resize(code.entries.size() + Narrow(block_words));
      continue;
    }
    sweep.Run(*place, [&](int64_t count, auto columns) {
      for (int64_t i = 0; i < count; ++i) {
        for (const int64_t* column : columns) code.entries.push_back(column[i]);
      }
      return true;
    });
  }
  return code;
}

}  // namespace atomcheck
