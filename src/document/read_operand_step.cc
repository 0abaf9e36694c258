// A step that is one operand of wgmma or tcgen05.mma.
#include "src/catalogue/matrix_readers.h"
#include "src/document/readers.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostSteps = 1 << 12;

MatrixOperand ReadWhichOperand(const Node& node) {
  // The accumulator is C to CuTe, as it is in a register tensor.
  return node.String() == "C" ? MatrixOperand::kD : node.As<MatrixOperand>();
}

void ReadTensor(const Document& document, MatrixOperand operand, StepDecl& step) {
  const Node& entry = step.source;
  const Side side = StorageSide(operand);
  entry.ForbidKeys({KeyOf(Opposite(side))},
                   Cat("operand ", operand, ", whose tensor is `", KeyOf(side), '`'));
  const Node* name = entry.Find(KeyOf(side));
  if (name) OnSide(side, step.from, step.to) = document.TensorNamed(*name).name;
  if (!name) entry.ForbidKeys({"stage", "advance"}, "a step that names no tensor");
  if (const Node* stage = entry.Find("stage")) step.stage = stage->Expression(document.scope);
}

void ReadShape(const Node& entry, OperandStep& step) {
  MatrixInstruction& instruction = step.instruction;
  if (instruction.m != 0) entry.ForbidKeys({"shape", "idesc"}, "a mnemonic that has its shape");
  if (const Node* idesc = entry.Find("idesc")) {
    entry.ForbidKeys({"shape", "major"}, "`idesc`, which has the shape and the majors");
    step.instruction_descriptor = static_cast<uint32_t>(idesc->Integer(INT32_MIN, UINT32_MAX));
    At(idesc->location,
       [&] { ApplyInstructionDescriptor(*step.instruction_descriptor, instruction); });
  } else if (const Node* shape = entry.Find("shape")) {
    step.shape = shape->Integers(1);
    if (step.shape.size() != 2 || std::max(step.shape[0], step.shape[1]) > INT16_MAX)
      shape->Fail("`shape` is one instruction's [M, N]");
    instruction.m = step.shape[0];
    instruction.n = step.shape[1];
  }
}

}  // namespace

uint64_t ReadDescriptorBits(const Node& node) {
  // A negative one was printed as a signed number.
  const Int value = node.Expression({}).bounds().low;
  if (value < INT64_MIN || value > UINT64_MAX)
    node.Fail("a descriptor is a 64-bit number, such as \"0x4000404000010000\"");
  return static_cast<uint64_t>(value);
}

OperandStep OperandStep::Of(MatrixInstruction instruction, MatrixOperand operand) {
  return {.instruction = std::move(instruction),
          .operand = operand,
          .row_step = Expr::Index("row_step", kMostSteps),
          .k_step = Expr::Index("k_step", kMostSteps)};
}

OperandStep ReadOperandStep(const Document& document, MatrixInstruction instruction,
                            StepDecl& decl) {
  const Node& entry = decl.source;
  entry.AllowKeys({"instruction", "operand", "major", "descriptor", "advance", "from", "to",
                   "stage", "shape", "idesc"});
  OperandStep step =
      OperandStep::Of(std::move(instruction), ReadWhichOperand(entry.Get("operand")));
  ReadTensor(document, step.operand, decl);
  ReadShape(entry, step);
  if (entry.Find("major")) step.major = entry.Get("major").As<Major>();
  if (const Node* descriptor = entry.Find("descriptor")) {
    step.descriptor = ReadDescriptorBits(*descriptor);
    step.start_bytes = At(descriptor->location, [&] {
                         return DecodeDescriptor(*step.descriptor, step.instruction.kind->family);
                       }).start_bytes;
  }
  if (const Node* advance = entry.Find("advance")) {
    Scope scope = document.scope;
    for (const Expr& count : {step.row_step, step.k_step})
      scope.insert_or_assign(count.variable().name, count);
    step.advance_bytes = advance->Expression(scope);
  }
  return step;
}

}  // namespace atomcheck
