#include "src/copies/list_copies.h"

#include <algorithm>
#include <tuple>

#include "src/copies/copy_layouts.h"
#include "src/ir/tensor.h"

namespace atomcheck {
namespace {

constexpr size_t kMostListedLines = 6;

std::string LayoutText(const std::optional<PlacedLayout>& placed) {
  if (!placed) return "";
  return Cat(placed->swizzle.bits != 0 ? Cat(placed->swizzle, " o ") : "",
             placed->offset != 0 ? Cat(placed->offset, " o ") : "", placed->layout);
}

// Each says what kind of copy it is, and gives its layouts.
class Describer {
 public:
  Describer(CopyReport& report, const PtxInstruction& instruction, LayoutFinder& finder)
      : report_(report), instruction_(instruction), finder_(finder) {}

  CopyLayouts operator()(const LaneRuns& lanes) const {
    Set(CopyReport::Kind::kLanes, lanes.entry->from.space, lanes.entry->to.space);
    return finder_.Find(instruction_, *lanes.entry, lanes.runs);
  }

  CopyLayouts operator()(const TensorIssue& issue) const {
    Set(CopyReport::Kind::kTensor, Space::kGlobal, Space::kShared);
    if (!issue.is_load()) std::swap(report_.from, report_.to);
    const TensorMap& map = issue.map;
    report_.map = {.type = map.type->name,
                   .swizzle = map.swizzle->name,
                   .dims = ConcreteValues(map.dims, "a map"),
                   .strides_bytes = ConcreteValues(map.strides_bytes, "a map"),
                   .box = ConcreteValues(map.box, "a map")};
    return LayoutsOf(issue);
  }

  CopyLayouts operator()(const BulkIssue& issue) const {
    Set(CopyReport::Kind::kBulk, issue.from, issue.to);
    const PlacedLayout run{Layout(issue.size_bytes, 1)};
    return {.element_bits = kByteBits, .from = run, .to = run};
  }

  CopyLayouts operator()(const DescriptorReads& reads) const {
    const OperandIssue& issue = reads.first;
    Set(CopyReport::Kind::kDescriptor, issue.space, Space::kOperand);
    report_.descriptors = {ToString(issue.operand), ToString(issue.major),
                           issue.descriptor.mode->swizzle->name, reads.descriptors};
    return finder_.Find(issue);
  }

 private:
  void Set(CopyReport::Kind kind, Space from, Space to) const {
    report_.kind = kind;
    report_.from = from;
    report_.to = to;
  }

  CopyReport& report_;
  const PtxInstruction& instruction_;
  LayoutFinder& finder_;
};

// The tensor that a map starts in.
std::string TensorOf(const TensorMap& map, const KernelLaunch& launch) {
  const auto address = static_cast<uint64_t>(ConcreteValue(map.address_bytes, "an address"));
  for (const GlobalBuffer& buffer : launch.buffers) {
    if (address - buffer.address < static_cast<uint64_t>(buffer.size_bytes)) return buffer.name;
  }
  return "";
}

std::string OtherLinesText(const std::vector<const SeenCopy*>& alike) {
  std::vector<int> lines;
  for (size_t i = 1; i < std::min(alike.size(), kMostListedLines + 1); ++i)
    lines.push_back(alike[i]->instruction->location.line);
  if (lines.empty()) return "";
  const size_t unlisted = alike.size() - 1 - lines.size();
  return Cat(lines.size() == 1 ? "\nso does the copy at line " : "\nso do the copies at lines ",
             Join(lines, ", "), unlisted == 0 ? "" : Cat(" and ", unlisted, " more"),
             " of the PTX");
}

KernelFinding ConflictOf(const std::vector<const SeenCopy*>& alike) {
  const PtxInstruction& instruction = *alike[0]->instruction;
  const LaneRuns& lanes = std::get<LaneRuns>(alike[0]->sample);
  const BankUse& use = lanes.worst_conflict.value();
  const int64_t first_thread = use.warp * kWarpLanes;
  return {.rule = Rule::kBankConflict,
          .severity = Severity::kWarning,
          .place = &instruction,
          .message = Cat(ConflictText(instruction.mnemonic, use), OtherLinesText(alike),
                         "\n`atomcheck import --copy ", instruction.location.line,
                         "` gives it as a document, for which `verify` seeks a swizzle"),
          .witness = {{"thread", first_thread + use.lanes[0]},
                      {"other_thread", first_thread + use.lanes[1]},
                      {"block", lanes.block},
                      {"bank", use.bank}}};
}

}  // namespace

std::vector<CopyReport> ListCopies(const CopyCensus& census, const PtxFile& ptx,
                                   const KernelLaunch& launch) {
  LayoutFinder finder(launch.buffers);
  std::vector<CopyReport> reports;
  for (const SeenCopy* copy : census.Copies()) {
    CopyReport& report = reports.emplace_back(CopyReport{.instruction = copy->instruction->mnemonic,
                                                         .place = ptx.PlaceOf(*copy->instruction),
                                                         .count = copy->count,
                                                         .moved_bytes = copy->moved_bytes,
                                                         .wavefronts = copy->wavefronts,
                                                         .sectors = copy->sectors});
    const CopyLayouts layouts =
        std::visit(Describer(report, *copy->instruction, finder), copy->sample);
    report.from_layout = LayoutText(layouts.from);
    report.to_layout = LayoutText(layouts.to);
    report.element_bits = layouts.element_bits;
    if (report.map) report.map->name = TensorOf(std::get<TensorIssue>(copy->sample).map, launch);
  }
  return reports;
}

void WarnOfBankConflicts(const CopyCensus& census, const Architecture& architecture,
                         KernelOutcome& outcome) {
  using Likeness = std::tuple<std::optional<uint32_t>, std::string_view, int64_t>;
  std::map<Likeness, size_t> numbers;
  std::vector<std::vector<const SeenCopy*>> groups;
  for (const SeenCopy* copy : census.Copies()) {
    const auto* lanes = std::get_if<LaneRuns>(&copy->sample);
    if (!lanes || !copy->wavefronts) continue;
    const std::string caveat = lanes->entry->PhasesOn(architecture).value().caveat;
    if (!caveat.empty() && !std::ranges::contains(outcome.assumptions, caveat))
      outcome.assumptions.push_back(caveat);
    if (!lanes->worst_conflict) continue;
    const PtxInstruction& instruction = *copy->instruction;
    const auto [number, is_new] = numbers.try_emplace(
        {instruction.source, instruction.mnemonic, lanes->worst_conflict->wavefronts},
        groups.size());
    (is_new ? groups.emplace_back() : groups[number->second]).push_back(copy);
  }
  for (const std::vector<const SeenCopy*>& alike : groups)
    outcome.findings.push_back(ConflictOf(alike));
}

}  // namespace atomcheck
