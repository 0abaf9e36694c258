#include "src/trial/own_operations.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "src/catalogue/tables.h"
#include "src/catalogue/traits.h"
#include "src/document/writer.h"
#include "src/notation/printed_layout.h"
#include "src/verify/verify.h"

namespace atomcheck {
namespace {

// The user's code may never end.
constexpr unsigned kMostSeconds = 60;
constexpr const char* kObserved = "observed";

std::string DocumentOf(const BitRoute& route, const std::optional<Traits>& traits) {
  DocumentWriter out;
  out.Add(ListedAs(kObserved, route));
  if (traits) out.Add(AtomDecl{.name = "atom", .traits = traits, .runs = {Invocation{kObserved}}});
  return out.Text();
}

// Empty if the traits describe the route.
std::string Objection(const BitRoute& route, const Traits& traits) {
  Solver solver;
  const Report report = Verify(DocumentOf(route, traits), {}, solver);
  if (report.verdict == Verdict::kProved) return "";
  return report.findings.empty() ? "it could not be decided"
                                 : std::string(Split(report.findings[0].message, '\n')[0]);
}

// As near to the header's own as they can be, and proved against the route.
std::optional<Traits> TrueTraitsOf(const TracedOperation& operation, const BitRoute& route) {
  const Document document = ReadDocument(DocumentOf(route, operation.traits));
  std::vector<Traits> candidates;
  if (operation.traits) {
    candidates.push_back(*operation.traits);
    const bool refers_to_dst = operation.traits->ref == operation.traits->dst;
    for (const auto& [side, layout] : TrueLayouts(document.atoms[0], DefaultArchitecture())) {
      Traits& mended = candidates.emplace_back(*operation.traits);
      (side == Side::kSrc ? mended.src : mended.dst) = layout;
      mended.ref = refers_to_dst ? mended.dst : mended.src;
    }
  }
  try {
    candidates.push_back(TrueTraits(*document.instructions[0].value, {}));
  } catch (const InputError&) {
    if (candidates.empty()) return std::nullopt;
  }
  const auto found = std::ranges::find_if(
      candidates, [&](const Traits& traits) { return Objection(route, traits).empty(); });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

std::string CppTraits(const std::string& name, const Traits& traits) {
  return Cat("template <>\nstruct Copy_Traits<", name, "> {\n  using ThrID = Layout<_",
             traits.threads.size(), ">;\n  using SrcLayout = ", CppType(traits.src), ";  // ",
             traits.src, "\n  using DstLayout = ", CppType(traits.dst), ";  // ", traits.dst,
             "\n  using RefLayout = ", traits.ref == traits.dst ? "DstLayout" : "SrcLayout",
             ";\n};");
}

CaseReport RunOnDevice(const TracedOperation& operation, bool in_place) {
  const BitRoute& traced = operation.trace.route;
  if (operation.source_bytes == 0) return {Outcome::kInvalid, operation.trace.failure};
  if (operation.trace.traps) return CaseReport::Needs("another GPU: " + operation.trace.failure);
  if (traced.from.runs || traced.to.runs)
    return CaseReport::Needs("tensor memory, which only a document's steps are given");
  try {
    alarm(kMostSeconds);
    Device device;
    const std::string module = operation.module->TextWithOnly(operation.function);
    CaseReport report = InferTraits(
        operation, in_place,
        [&](Space from, Space to, const Words& addresses, const Images& images) {
          return device.Run(PrepareCall(module, operation.function, from, to, addresses), images);
        });
    report.device = Cat(device.name(), ", driver ", device.driver_version());
    return report;
  } catch (const InputError& error) {
    return {Outcome::kInvalid, error.what()};
  } catch (const NoDevice& error) {
    return {Outcome::kNoDevice, error.what()};
  }
}

// Its message is the device's architecture.
CaseReport AskDevice() {
  try {
    return {Outcome::kAgrees, Device().target()};
  } catch (const NoDevice& error) {
    return {Outcome::kNoDevice, error.what()};
  }
}

}  // namespace

CaseReport InferTraits(const TracedOperation& operation, bool in_place, const CallRunner& run) {
  const BitRoute& traced = operation.trace.route;
  const bool can_alias = !traced.from.in_memory() && !traced.to.in_memory() &&
                         operation.source_bytes == operation.destination_bytes;
  Observation seen = Observe(operation, in_place && can_alias, run);
  if (!seen.failure.empty()) return {Outcome::kDiffers, seen.failure};
  const std::string objection = operation.traits ? Objection(seen.route, *operation.traits) : "";
  std::string text = !operation.traits   ? "it has no traits yet"
                     : objection.empty() ? "its traits are true"
                                         : "its traits are wrong: " + objection;
  if (operation.detour) text += "\n// This is of copy() alone: " + *operation.detour + '.';
  const auto unwritten_bits =
      std::ranges::count(seen.route.sources, BitSource::Kind::kKept, &BitSource::kind);
  if (unwritten_bits != 0 && can_alias) {
    text += Cat("\n// It leaves ", unwritten_bits, " of ", seen.route.sources.size(),
                " bits unwritten, so these hold only in place (--in-place).");
    seen = Observe(operation, true, run);
    if (!seen.failure.empty()) return {Outcome::kDiffers, seen.failure};
  }
  const std::optional<Traits> traits = TrueTraitsOf(operation, seen.route);
  if (!traits)
    return {
        Outcome::kDiffers,
        Cat(text, "\nNo pair of layouts describes it. As an instruction of a document, it is:\n",
            DocumentOf(seen.route, std::nullopt))};
  return {objection.empty() ? Outcome::kAgrees : Outcome::kDiffers,
          Cat(text, '\n', CppTraits(operation.declaration.name, *traits))};
}

void RunOwnOperations(const std::string& path, std::string_view text, ImportOptions options,
                      const std::function<void(const std::string&, const CaseReport&)>& collect) {
  const CaseReport device = RunInChild(AskDevice);
  if (device.outcome != Outcome::kAgrees) return collect(path, device);
  options.architecture = device.message;
  const bool in_place = std::exchange(options.in_place, false);
  const Header header = CompileHeader(path, text, options, true);
  if (header.operations.empty())
    throw InputError(
        "this file has no copy operation: no Copy_Traits, and no struct with SRegisters; name one "
        "with --atom");
  for (const TracedOperation& operation : header.operations)
    collect(operation.declaration.name,
            RunInChild([&] { return RunOnDevice(operation, in_place); }));
  for (const Declaration& left_out : header.templates)
    collect(left_out.name, CaseReport::Needs("--atom, since it is a template"));
}

}  // namespace atomcheck
