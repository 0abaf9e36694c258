#include "src/import/header/header.h"

#include <algorithm>
#include <set>

#include "src/layout/algebra.h"
#include "src/toml/quoted.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;

std::string Naming(const UsedInstruction& used, std::string_view separator) {
  std::vector<std::string> operands;
  for (const auto& [name, value] : used.operands) operands.push_back(Cat(name, " = ", value));
  return Cat("instruction = ", Quoted(used.instruction->name),
             operands.empty() ? "" : Cat(separator, "operands = { ", Join(operands, ", "), " }"));
}

// For each byte of the result, the byte of the bare instruction's result that it is in every lane.
std::vector<int64_t> PermutationAfter(const BitRoute& bare, const BitRoute& seen) {
  const auto is_same = [&](int64_t byte, int64_t bare_byte) {
    for (int64_t i = 0; i < seen.to.lanes * kByteBits; ++i) {
      if (seen.At(i / kByteBits, byte * kByteBits + i % kByteBits) !=
          bare.At(i / kByteBits, bare_byte * kByteBits + i % kByteBits))
        return false;
    }
    return true;
  };
  std::vector<int64_t> bytes(seen.to.bits / kByteBits);
  for (int64_t byte = 0; byte < std::ssize(bytes); ++byte) {
    while (bytes[byte] < std::ssize(bytes) && !is_same(byte, bytes[byte])) ++bytes[byte];
    if (bytes[byte] == std::ssize(bytes)) return {};
  }
  return bytes;
}

// For each byte that the bare instruction reads, the byte of the source that it is given.
std::vector<int64_t> PermutationBefore(const BitRoute& bare, const BitRoute& seen) {
  std::vector<int64_t> bytes(seen.from.bits / kByteBits);
  for (size_t i = 0; i < bare.sources.size(); ++i) {
    if (bare.sources[i].kind == Kind::kSource)
      bytes[bare.sources[i].bit / kByteBits] = seen.sources[i].bit / kByteBits;
  }
  for (size_t i = 0; i < bare.sources.size(); ++i) {
    BitSource expected = bare.sources[i];
    if (expected.kind == Kind::kSource)
      expected = BitRoute::Source(
          expected.lane, bytes[expected.bit / kByteBits] * kByteBits + expected.bit % kByteBits);
    if (seen.sources[i] != expected) return {};
  }
  return bytes;
}

// The keys for one instruction of the catalogue, bare or with its bytes permuted; else nothing.
std::string AsOneInstruction(const Trace& trace) {
  if (trace.used.size() != 1) return "";
  const UsedInstruction& used = trace.used[0];
  const BitRoute bare = BitRoute::Of(*used.instruction, used.operands);
  const BitRoute& seen = trace.route;
  const auto size = [](const BitRoute& route) {
    return std::tuple(route.lanes, route.from.bits, route.to.bits, route.to.lanes, route.from.space,
                      route.to.space);
  };
  if (size(bare) != size(seen)) return "";
  if (bare.sources == seen.sources) return Naming(used, "\n");
  if (used.instruction->by_element || seen.from.bits % kRegisterBits != 0 ||
      seen.to.bits % kRegisterBits != 0)
    return "";
  const std::string stage = Cat("{ ", Naming(used, ", "), " }");
  const auto permutation = [](const std::vector<int64_t>& bytes) {
    return Cat("{ bytes = [", Join(bytes, ", "), "] }");
  };
  if (const auto after =
          seen.to.in_memory() ? std::vector<int64_t>{} : PermutationAfter(bare, seen);
      !after.empty())
    return Cat("sequence = [", stage, ", ", permutation(after), ']');
  if (const auto before =
          seen.from.in_memory() ? std::vector<int64_t>{} : PermutationBefore(bare, seen);
      !before.empty())
    return Cat("sequence = [", permutation(before), ", ", stage, ']');
  return "";
}

bool WritesAll(const BitRoute& route) {
  return !std::ranges::contains(route.sources, Kind::kKept, &BitSource::kind);
}

// The atom's keys that say what it runs, after whatever they need. Nothing if that cannot be told.
std::string Describe(const Operation& operation, const std::string& name, Imported& out) {
  const Trace& trace = operation.trace;
  if (!trace.failure.empty() || operation.detour) return "";
  for (const UsedInstruction& used : trace.used)
    out.evidence = std::min(*out.evidence, used.instruction->evidence);
  if (std::string one = AsOneInstruction(trace); !one.empty()) return one;
  const BitRoute& route = trace.route;
  const bool is_in_doubt = std::ranges::any_of(
      trace.used, [](const UsedInstruction& used) { return !used.instruction->doubt.empty(); });
  if (route.from.runs || route.to.runs || is_in_doubt) return "";
  if (!WritesAll(route) && !route.from.in_memory() && !route.to.in_memory()) {
    out.Ask(Cat(
        name,
        " leaves part of its destination unwritten. Is it called in place? Then give --in-place."));
  }
  WriteInstruction(name + "::copy", route, operation.LocationOf(), out);
  return "instruction = " + Quoted(name + "::copy");
}

void WriteOperation(const Operation& operation, const std::string& name,
                    const ImportOptions& options, bool is_alone, Imported& out) {
  const Subject subject = Subject::OfAtom(name);
  if (!operation.traits) return out.Miss({Rule::kAtomShape, subject, operation.why_no_traits});
  // CuTe's vectorizing copies have traits of one bit, which claim nothing.
  if (!operation.detour && operation.traits->src.size() == 1 && operation.traits->dst.size() == 1)
    return WriteAtom(operation, name, *operation.traits, "", out);
  std::string how = is_alone && !options.instruction.empty() ? "" : Describe(operation, name, out);
  if (how.empty() && !options.instruction.empty()) {
    how = "instruction = " + Quoted(options.instruction);
    out.evidence = std::min(
        *out.evidence,
        CatalogueMeanings({.kind = Node::Kind::kString, .text = options.instruction})[0]->evidence);
    out.unchecked.push_back(Cat("That ", name, "::copy runs ", options.instruction,
                                " and nothing else is taken from --instruction."));
  }
  if (how.empty()) {
    const std::string& failure = operation.trace.failure;
    out.evidence = std::min(*out.evidence, Evidence::kManual);
    out.Miss({Rule::kWrongRoute, subject,
              operation.detour ? Cat("CuTe may not run its copy() as it stands, since ", *operation.detour, ", which is not followed") :
              Cat("what its copy() runs is not known, since ",
                  failure.empty() ? "it is no simple wrapper" : failure,
                  "; give --instruction, or run `atomcheck gpu` on this file")});
  }
  WriteAtom(operation, name, *operation.traits, how, out);
}

}  // namespace

void WriteAtom(const Operation& operation, const std::string& name, const Traits& traits,
               const std::string& how, Imported& out) {
  const auto write = [&](std::string_view key, const std::string& value, const char* alias) {
    out.Line(Cat(key, " = ", Quoted(value)), operation.LocationOf(alias));
  };
  out.Line(Cat("[atom.", Quoted(name), ']', how.empty() ? "" : "\n", how), operation.LocationOf());
  write("threads", ToString(traits.threads), "ThrID");
  write("src", ToString(traits.src), "SrcLayout");
  write("dst", ToString(traits.dst), "DstLayout");
  write("ref", traits.RefText(), "RefLayout");
  if (traits.val_id) write("val_id", ToString(*traits.val_id), "ValID");
  out.Line("");
}

Imported ImportHeader(const std::string& path, std::string_view text,
                      const ImportOptions& options) {
  const Header header = CompileHeader(path, text, options, false);
  if (header.operations.empty() && header.templates.empty()) {
    throw InputError(
        "this file specialises no Copy_Traits\nto check traits that it includes, name their "
        "operation with --atom");
  }
  Imported out{.evidence = Evidence::kHardware};
  std::set<std::string> names;
  for (const Operation& operation : header.operations) {
    std::string name = operation.declaration.name;
    while (!names.insert(name).second) name += '\'';
    const size_t start = out.document.size();
    WriteOperation(operation, name, options, header.operations.size() == 1, out);
    out.atom_documents[Subject::OfAtom(name)] = out.document.substr(start);
  }
  for (const Declaration& left_out : header.templates) {
    out.Miss({Rule::kWrongRoute, Subject::OfAtom(left_out.name),
              Cat("line ", left_out.line, " is a template; say what to check, as in --atom '",
                  BareOperationName(left_out.name), "<uint128_t>'")});
  }
  if (options.in_place)
    out.unchecked.emplace_back(
        "That operations between registers are called in place is taken from --in-place.");
  out.unchecked.emplace_back(
      "Traits say nothing of how a kernel tiles with them: alignment, bounds and bank conflicts "
      "need a document with a step.");
  return out;
}

}  // namespace atomcheck
