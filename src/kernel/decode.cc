// A launch into Code, and the instructions that compute or steer.
#include <algorithm>

#include "src/kernel/decoder.h"

namespace atomcheck {
namespace {

using OperandKind = PtxOperand::Kind;

action::Any DecodeCompute(Decoder& decoder, ScalarInstruction scalar) {
  decoder.words.TakeAll();
  action::Compute compute;
  for (const ScalarOperand& input : scalar.inputs) {
    const RegisterInfo& info = decoder.symbols.info(decoder.Read(input.operand, input.type));
    compute.reads_clock = compute.reads_clock || (info.special && info.special->is_clock);
  }
  for (const ScalarOperand& output : scalar.outputs) decoder.Write(output.operand);
  while (decoder.HasNext()) decoder.Next();
  compute.scalar = std::move(scalar);
  return compute;
}

std::optional<action::Any> DecodeCast(Decoder& decoder) {
  using enum action::CastAddress::Kind;
  constexpr std::array kKinds = {kToGeneric, kIsWithin, kMapToCta, kRankOf};
  const std::optional<size_t> opcode =
      decoder.words.TakeOneOf({"cvta", "isspacep", "mapa", "getctarank"});
  if (!opcode) return std::nullopt;
  const action::CastAddress cast{decoder.words.Take("to") ? kFromGeneric : kKinds[*opcode],
                                 decoder.words.TakeWindow()};
  decoder.words.Skip({"u32", "u64"});
  decoder.Write(decoder.Next());
  decoder.Read(PtxType::kB64);
  if (cast.kind == kMapToCta) decoder.Read();
  return cast;
}

action::Any DecodeJump(Decoder& decoder, Pc first) {
  if (decoder.words.Take("idx")) decoder.Read();
  const PtxOperand& targets = decoder.Next();
  action::Jump jump;
  for (const PtxOperand& label :
       targets.kind == OperandKind::kList ? std::span(targets.parts) : std::span(&targets, 1)) {
    if (label.kind != OperandKind::kLabel) decoder.Fail("needs a label");
    jump.targets.push_back(first + label.index);
  }
  return jump;
}

action::Any DecodeCall(Decoder& decoder) {
  const auto list = [&](std::vector<Reg>& noted) {
    std::vector<action::Passed> passed;
    if (!decoder.NextIs(OperandKind::kList)) return passed;
    for (const PtxOperand& part : decoder.Next().parts) {
      if (const std::optional<Reg> reg = passed.emplace_back(decoder.symbols.PassedAs(part)).reg)
        noted.push_back(*reg);
    }
    return passed;
  };
  action::Call call{.results = list(decoder.operation.writes)};
  const PtxOperand& callee = decoder.Next();
  call.function = decoder.Read(callee, PtxType::kB64);
  call.arguments = list(decoder.operation.reads);
  if (decoder.HasNext()) decoder.Next();
  if (callee.kind != OperandKind::kFunction) return call;
  const PtxFunction& function = decoder.symbols.module().functions[callee.index];
  if (function.is_defined) return call;
  if (function.name == "__assertfail" && !call.arguments.empty())
    return action::Trap{call.arguments[0]};
  if (function.name == "vprintf" && call.arguments.size() == 2)
    return action::Print{call.arguments[0], call.arguments[1],
                         call.results.empty() ? std::nullopt : std::optional(call.results[0])};
  throw NotKnown{Cat("the module does not define ", function.name)};
}

std::optional<action::Any> DecodeControl(Decoder& decoder, const PtxFunction& function, Pc first) {
  Words& words = decoder.words;
  const bool is_jump = words.TakeOneOf({"bra", "brx"}).has_value();
  const bool is_call = words.Take("call");
  const bool is_return = words.Take("ret");
  if (is_jump || is_call || is_return) words.Take("uni");
  if (is_jump) return DecodeJump(decoder, first);
  if (is_call) return DecodeCall(decoder);
  if (is_return && !function.is_entry) return action::Return{};
  if (is_return || words.Take("exit")) return action::Exit{};
  if (words.Take("trap")) return action::Trap{};
  return std::nullopt;
}

// What changes only speed. Earlier grids are taken to be over, which leaves nothing to wait for.
std::optional<action::Any> DecodeHint(Decoder& decoder) {
  Words& words = decoder.words;
  const bool makes_policy = words.Take("createpolicy");
  if (!makes_policy && !words.TakeOneOf({"prefetch", "prefetchu", "applypriority", "nanosleep",
                                         "pmevent", "griddepcontrol"}))
    return std::nullopt;
  words.TakeAll();
  if (makes_policy) {
    const PtxInstruction zero{"mov.b64", {}, {decoder.Next(), {.kind = OperandKind::kInteger}}};
    return DecodeCompute(decoder, DecodeScalar(zero).value());
  }
  while (decoder.HasNext()) decoder.Next();
  return action::Idle{};
}

action::Any DecodeAction(Decoder& decoder, const PtxFunction& function, Pc first) {
  if (decoder.text.mnemonic == "mov.b128") {
    decoder.words.TakeAll();
    decoder.WriteVector();
    decoder.ReadVector(PtxType::kB64);
    return action::Repack{};
  }
  if (std::optional<ScalarInstruction> scalar = DecodeScalar(decoder.text))
    return DecodeCompute(decoder, std::move(*scalar));
  if (std::optional<action::Any> action = DecodeControl(decoder, function, first))
    return std::move(*action);
  for (const auto family : {DecodeHint, DecodeCast, DecodeMatrix, DecodeSync, DecodeCopy}) {
    if (std::optional<action::Any> action = family(decoder)) return std::move(*action);
  }
  throw NotKnown{};
}

Operation DecodeOperation(const PtxInstruction& text, const PtxFunction& function, Pc first,
                          Symbols& symbols, Decoder::Entries& entries) {
  Operation operation{.text = &text};
  if (text.guard) {
    operation.guard = symbols.Source(*text.guard, PtxType::kPred);
    operation.is_guard_negated = text.guard->is_negated;
  }
  try {
    Decoder decoder(text, symbols, entries, operation);
    operation.action = At(text.location, [&] { return DecodeAction(decoder, function, first); });
    if (!decoder.words.left().empty())
      throw NotKnown{Cat("its qualifier .", decoder.words.left()[0], " is not known")};
    if (decoder.HasNext()) throw NotKnown{"its last operand is not known"};
  } catch (const NotKnown& unknown) {
    operation.gathering = Gathering::kNone;
    operation.action = action::Unrecognized{unknown.reason};
  }
  return operation;
}

bool LoadsFlag(const Operation& operation) {
  const auto* const copy = operation.As<action::LaneCopy>();
  return copy && copy->order.scope != SyncScope::kWeak && copy->from.address;
}

bool UsesAtomicResult(const Operation& operation, const Code& code) {
  return operation.As<action::Atomic>() && std::ranges::any_of(operation.writes, [&](Reg reg) {
           return code.registers[reg].is_read;
         });
}

void Survey(Code& code) {
  for (const Operation& operation : code.operations) {
    for (const Reg reg : operation.reads) code.registers[reg].is_read = true;
    for (const Reg reg : operation.writes) ++code.registers[reg].definitions;
    code.uses_tensor_memory = code.uses_tensor_memory || operation.As<action::TensorColumns>();
  }
  code.loads_flags = std::ranges::any_of(code.operations, LoadsFlag);
  code.reads_flags =
      code.loads_flags || std::ranges::any_of(code.operations, [&](const Operation& o) {
        return UsesAtomicResult(o, code);
      });
}

}  // namespace

Code Decode(const KernelLaunch& launch) {
  Code code;
  Symbols symbols(launch, code);
  Decoder::Entries entries;
  code.functions.resize(launch.module->functions.size());
  for (const uint32_t index : symbols.functions()) {
    const PtxFunction& function = launch.module->functions[index];
    if (!function.is_defined) continue;
    symbols.Enter(function);
    FunctionCode& decoded = code.functions[index].emplace(static_cast<Pc>(code.operations.size()));
    for (const PtxOperand& parameter : function.parameters)
      decoded.parameters.push_back(symbols.PassedAs(parameter));
    for (const PtxOperand& result : function.results)
      decoded.results.push_back(symbols.PassedAs(result));
    code.operations.reserve(code.operations.size() + function.instructions.size() + 1);
    for (const PtxInstruction& text : function.instructions)
      code.operations.push_back(DecodeOperation(text, function, decoded.first, symbols, entries));
    // A function also ends at its closing brace.
    code.operations.push_back(
        {.text = function.instructions.empty() ? nullptr : &function.instructions.back(),
         .action = function.is_entry ? action::Any(action::Exit{}) : action::Return{}});
    decoded.end = static_cast<Pc>(code.operations.size());
  }
  Survey(code);
  return code;
}

}  // namespace atomcheck
