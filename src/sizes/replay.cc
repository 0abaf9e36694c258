#include "src/sizes/replay.h"

#include "src/launch/kernel_report.h"
#include "src/sizes/witness_guide.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestMadeUpTableBytes = int64_t{64} << 20;
// A grid this small is run whole, since that shows more than its suspected clusters do.
constexpr int64_t kFewBlocks = 16;

// It gives each entry's name and value, for the witness.
std::vector<std::pair<std::string, Int>> SetEntries(const SizeAttempt& attempt, const Valuation& at,
                                                    PreparedLaunch& prepared) {
  std::vector<std::pair<std::string, Int>> entries;
  for (const auto& [atom, value] : at.values()) {
    const FormulaAtom& entry = attempt.algebra()[atom];
    if (entry.kind != FormulaAtom::Kind::kEntry) continue;
    const size_t table = attempt.launch().TensorIn(entry.second).value();
    const GlobalBuffer& buffer = prepared.buffers()[table];
    const Int offset_bytes = at(entry.first), entry_bytes = buffer.tensor->type.bits / kByteBits;
    const Bounds allowed = ValuesOf(prepared.document().tensors[table]);
    if (offset_bytes < 0 || offset_bytes + entry_bytes > buffer.size_bytes || value < allowed.low ||
        value > allowed.high)
      continue;
    prepared.SetEntry(table, Narrow(offset_bytes), value);
    entries.emplace_back(Cat(buffer.name, '[', offset_bytes / entry_bytes, ']'), value);
  }
  return entries;
}

}  // namespace

Document DocumentAt(std::string_view text, ReadOptions read, const Settings& sizes) {
  read.symbol_values.insert(sizes.begin(), sizes.end());
  return ReadDocument(text, read);
}

std::string SizesText(const Settings& sizes) {
  std::vector<std::string> values;
  for (const auto& [name, value] : sizes) values.push_back(Cat(name, " = ", value));
  return Join(values, ", ");
}

Settings SettingsOf(const std::vector<Expr>& symbols, const std::vector<Int>& sizes) {
  Settings settings;
  for (size_t i = 0; i < symbols.size(); ++i)
    settings[symbols[i].variable().name] = Narrow(sizes[i]);
  return settings;
}

void NoteSizes(const Settings& sizes, std::vector<KernelFinding>& findings) {
  if (sizes.empty()) return;
  for (KernelFinding& found : findings) {
    found.message = Cat("with ", SizesText(sizes), ": ", found.message);
    found.witness.insert(found.witness.begin(), sizes.begin(), sizes.end());
  }
}

void MakeUpTable(PreparedLaunch& prepared, size_t buffer) {
  const Bounds values = ValuesOf(prepared.document().tensors[buffer]);
  if (prepared.buffers()[buffer].size_bytes <= kLargestMadeUpTableBytes) {
    prepared.FillWithItsValues(buffer);
  } else if (values.low <= 0 && values.high >= 0) {
    // The rest are then zeros too, and cost nothing.
    prepared.SetEntry(buffer, 0, 0);
  }
}

std::optional<KernelOutcome> Replay(const SizeQuestion& question, const SizeAttempt& attempt,
                                    const Suspect& suspect) try {
  const Settings sizes = SettingsOf(question.document.symbols, suspect.sizes);
  PreparedLaunch prepared(DocumentAt(question.text, question.verify.read, sizes), question.ptx);
  for (size_t buffer = 0; const TensorDecl& tensor : prepared.document().tensors) {
    if (tensor.values && !tensor.source.Find("data")) MakeUpTable(prepared, buffer);
    ++buffer;
  }
  const auto entries = SetEntries(attempt, suspect.at, prepared);
  KernelLaunch launch = prepared.Launch();
  if (prepared.blocks() > kFewBlocks) launch.chosen_clusters = suspect.clusters;
  RunOptions options = question.RunUntilDeadline();
  std::optional<WitnessGuide> guide;
  if (suspect.failing) options.guide = &guide.emplace(attempt, suspect);
  if (guide && guide->skips_turns()) launch.statements.clear();
  KernelOutcome outcome = RunPtx(*question.ptx, launch, options);
  if (guide) guide->Conclude(outcome);
  for (KernelFinding& found : outcome.findings) {
    if (found.statement)
      found.statement = &question.launch.statements[found.statement - launch.statements.data()];
    found.witness.append_range(entries);
  }
  NoteSizes(sizes, outcome.findings);
  return outcome;
} catch (const InputError&) {
  // As when a tensor would span more than the interpreter's addresses do.
  return std::nullopt;
} catch (const Unfollowed&) {
  return std::nullopt;
}

}  // namespace atomcheck
