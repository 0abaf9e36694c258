#include "src/import/header/header.h"

#include <algorithm>
#include <set>
#include <utility>

#include "src/import/imported/import_draft.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;

// What an atom runs, in order. Empty if that is not known.
using Stages = std::vector<SequenceStage>;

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

bool HaveSameOperands(const BitRoute& a, const BitRoute& b) {
  const auto operands = [](const BitRoute& route) {
    return std::tuple(route.lanes, route.from.bits, route.to.bits, route.to.lanes, route.from.space,
                      route.to.space);
  };
  return operands(a) == operands(b);
}

// One instruction of the catalogue, bare or with its registers' bytes permuted.
Stages AsOneInstruction(const Trace& trace) {
  if (trace.used.size() != 1) return {};
  const UsedInstruction& used = trace.used[0];
  const bool qualifiers_matter =
      !used.instruction->scarce_qualifier.empty() || used.instruction->proxy == Proxy::kNonCoherent;
  const Invocation invocation{qualifiers_matter ? used.mnemonic : used.instruction->name,
                              used.operands};
  const BitRoute bare = BitRoute::Of(*used.instruction, used.operands);
  const BitRoute& seen = trace.route;
  if (!HaveSameOperands(bare, seen)) return {};
  if (bare.sources == seen.sources) return {invocation};
  const bool has_whole_registers =
      seen.from.bits % kRegisterBits == 0 && seen.to.bits % kRegisterBits == 0;
  if (used.instruction->by_element || !has_whole_registers) return {};
  if (!seen.to.in_memory()) {
    const BytePermutation after{PermutationAfter(bare, seen)};
    if (!after.bytes.empty()) return {invocation, after};
  }
  if (!seen.from.in_memory()) {
    const BytePermutation before{PermutationBefore(bare, seen)};
    if (!before.bytes.empty()) return {before, invocation};
  }
  return {};
}

bool WritesAll(const BitRoute& route) {
  return !std::ranges::contains(route.sources, Kind::kKept, &BitSource::kind);
}

// A list has one run for each operand, and cannot say that the manual leaves a route in doubt.
bool CanBeListed(const Trace& trace) {
  const bool is_in_doubt = std::ranges::any_of(
      trace.used, [](const UsedInstruction& used) { return !used.instruction->doubt.empty(); });
  return !trace.route.from.runs && !trace.route.to.runs && !is_in_doubt;
}

// CuTe's vectorizing copies have traits of one bit.
bool ClaimsNothing(const Traits& traits) {
  return traits.src.size() == 1 && traits.dst.size() == 1;
}

DeclOrigins OriginsOf(const TracedOperation& operation) {
  return {operation.LocationOf(),
          {{DeclPart::kThreads, operation.LocationOf("ThrID")},
           {DeclPart::kSrc, operation.LocationOf("SrcLayout")},
           {DeclPart::kDst, operation.LocationOf("DstLayout")},
           {DeclPart::kRef, operation.LocationOf("RefLayout")},
           {DeclPart::kValId, operation.LocationOf("ValID")}}};
}

class AtomImport {
 public:
  AtomImport(const TracedOperation& operation, std::string name, ImportDraft& out)
      : operation_(operation),
        name_(std::move(name)),
        subject_(Subject::OfAtom(name_)),
        out_(out) {}

  // `given` is --instruction. It overrules the code only of an atom that `is_alone`.
  void Run(const std::string& given, bool is_alone) {
    if (!operation_.traits) return Miss(Rule::kAtomShape, operation_.why_no_traits);
    // Naming an instruction does not say how the code that is in the way hands it its operands.
    if (operation_.detour) Miss(Rule::kWrongRoute, *operation_.detour);
    const Stages runs = ClaimsNothing(*operation_.traits) ? Stages{} : WhatItRuns(given, is_alone);
    declarations_.Add(AtomDecl{.name = name_, .traits = operation_.traits, .runs = runs},
                      OriginsOf(operation_));
    out_.AddAtom(subject_, declarations_);
  }

 private:
  void Miss(Rule rule, const std::string& reason) {
    out_.RestOn(Evidence::kManual);
    out_.Miss({rule, subject_, reason});
  }

  Stages WhatItRuns(const std::string& given, bool is_alone) {
    if (is_alone && !given.empty()) return Given(given);
    if (Stages traced = Traced(); !traced.empty()) return traced;
    if (!given.empty()) return Given(given);
    if (operation_.detour) return {};
    const std::string& failure = operation_.trace.failure;
    Miss(Rule::kWrongRoute, Cat("what its copy() runs is not known, since ",
                                failure.empty() ? "it is no simple wrapper" : failure,
                                "; give --instruction, or run `atomcheck gpu` on this file"));
    return {};
  }

  Stages Given(const std::string& mnemonic) {
    out_.RestOn(CatalogueMeanings({.kind = Node::Kind::kString, .text = mnemonic})[0]->evidence);
    out_.LeaveUnchecked(Cat("That ", name_, "::copy runs ", mnemonic,
                            " and nothing else is taken from --instruction."));
    return {Invocation{mnemonic}};
  }

  Stages Traced() {
    const Trace& trace = operation_.trace;
    if (!trace.failure.empty() || operation_.detour) return {};
    for (const UsedInstruction& used : trace.used) out_.RestOn(used.instruction->evidence);
    if (Stages one = AsOneInstruction(trace); !one.empty()) return one;
    if (!CanBeListed(trace)) return {};
    const BitRoute& route = trace.route;
    if (!WritesAll(route) && !route.from.in_memory() && !route.to.in_memory()) {
      out_.Ask(name_ +
               " leaves part of its destination unwritten. Is it called in place? Then give "
               "--in-place.");
    }
    const ListedInstruction own = ListedAs(name_ + "::copy", route);
    declarations_.Add(own, {operation_.LocationOf()});
    return {Invocation{own.name}};
  }

  const TracedOperation& operation_;
  std::string name_;
  Subject subject_;
  ImportDraft& out_;
  DocumentWriter declarations_;
};

}  // namespace

Imported ImportHeader(const std::string& path, std::string_view text,
                      const ImportOptions& options) {
  const Header header = CompileHeader(path, text, options, false);
  if (header.operations.empty() && header.templates.empty()) {
    throw InputError(
        "this file specialises no Copy_Traits\nto check traits that it includes, name their "
        "operation with --atom");
  }
  ImportDraft out;
  out.RestOn(Evidence::kHardware);
  std::set<std::string> names;
  for (const TracedOperation& operation : header.operations) {
    std::string name = operation.declaration.name;
    while (!names.insert(name).second) name += '\'';
    AtomImport(operation, name, out).Run(options.instruction, header.operations.size() == 1);
  }
  for (const Declaration& left_out : header.templates) {
    out.Miss({Rule::kWrongRoute, Subject::OfAtom(left_out.name),
              Cat("line ", left_out.line, " is a template; say what to check, as in --atom '",
                  BareOperationName(left_out.name), "<uint128_t>'")});
  }
  if (options.in_place)
    out.LeaveUnchecked(
        "That operations between registers are called in place is taken from --in-place.");
  out.LeaveUnchecked(
      "Traits say nothing of how a kernel tiles with them: alignment, bounds and bank conflicts "
      "need a document with a step.");
  return out.Finish();
}

}  // namespace atomcheck
