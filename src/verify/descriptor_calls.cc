#include "src/verify/descriptor_calls.h"

#include "src/catalogue/matrix_readers.h"
#include "src/expr/syntax.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostListedSteps = 16;

const OperandIssue* IssueWithDescriptors(const Step& step) {
  const auto* issue = std::get_if<OperandIssue>(&step.issue);
  return issue && issue->space == Space::kShared ? issue : nullptr;
}

Int InCall(const OperandIssue& issue, int64_t call, const Expr& value) {
  Assignment at;
  at.Set(issue.call, call);
  return at(value);
}

// "; along K its start advances by 32, 64, 96 bytes".
std::string Advances(const OperandIssue& issue, const char* along, int64_t steps,
                     int64_t calls_apart) {
  const Expr& start = issue.descriptor.start_bytes;
  std::vector<Int> bytes;
  for (int64_t i = 1; i < std::min(steps, kMostListedSteps); ++i)
    bytes.push_back(InCall(issue, i * calls_apart, start) - InCall(issue, 0, start));
  return bytes.empty() ? ""
                       : Cat("; along ", along, " its start advances by ", Join(bytes, ", "),
                             steps > kMostListedSteps ? ", ..." : "", " bytes");
}

}  // namespace

std::vector<uint64_t> DescriptorsOf(const Step& step) {
  const OperandIssue* issue = IssueWithDescriptors(step);
  if (!issue) return {};
  const Expr bits = issue->descriptor.Encoded(issue->instruction.kind->family);
  std::vector<uint64_t> descriptors(ExtentOf(issue->call));
  for (int64_t call = 0; call < std::ssize(descriptors); ++call)
    descriptors[call] = static_cast<uint64_t>(InCall(*issue, call, bits));
  return descriptors;
}

std::vector<std::string> DescribeDescriptors(const Program& program) {
  std::vector<std::string> lines;
  for (const Step& step : program.steps) {
    const OperandIssue* issue = IssueWithDescriptors(step);
    if (!issue) continue;
    const MatrixInstruction& instruction = issue->instruction;
    const int64_t k_steps = issue->row_pitch_bits /
                            instruction.ElementBits(issue->operand, issue->space) /
                            instruction.ExtentOf(issue->operand, issue->space)[1];
    lines.push_back(Cat(issue->operand, step.from.empty() ? "" : " from " + step.from, ", ",
                        issue->major, "-major: descriptor ",
                        DescriptorText(DescriptorsOf(step).front()), " (",
                        FieldsText(issue->descriptor), ") with the start ",
                        Substitute(issue->descriptor.start_bytes, {{issue->call, 0}}),
                        Advances(*issue, "K", k_steps, 1),
                        Advances(*issue, issue->operand == MatrixOperand::kA ? "M" : "N",
                                 ExtentOf(issue->call) / k_steps, k_steps)));
  }
  return lines;
}

}  // namespace atomcheck
