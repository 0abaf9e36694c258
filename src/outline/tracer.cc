#include "src/outline/tracer.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {
namespace {

template <typename... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};

std::vector<Reg> DataOf(const action::WarpMma& mma) {
  std::vector<Reg> data = mma.a;
  data.append_range(mma.b);
  data.append_range(mma.c);
  for (const auto& scales : {mma.a_scales, mma.b_scales}) {
    if (scales) data.push_back(scales->data);
  }
  return data;
}

}  // namespace

Int AsHeld(Int bits, int width_bits) {
  return LowField(bits, std::min(width_bits, 64), width_bits > 1).offset();
}

Tracer::Tracer(const OutlineInput& input, Outline& outline)
    : launch_(input.launch),
      code_(input.code),
      flow_(input.flow),
      loops_(input.loops),
      algebra_(input.algebra),
      outline_(outline),
      threads_per_cta_(RoundUp(VolumeOf(launch_.sample.block), kLanes)),
      threads_(threads_per_cta_ * VolumeOf(launch_.sample.cluster)) {
  const auto undefined = [&](AtomId atom) {
    outline_.opaques[atom] = {};
    return ColumnOf(Helds(threads_, {algebra_.Of(atom)}));
  };
  const Column no_number = undefined(algebra_.NewVariable("undefined", {INT64_MIN, INT64_MAX}));
  const Column no_predicate = undefined(algebra_.NewFlag());
  for (Reg reg = 0; reg < code_.registers.size(); ++reg) {
    state.registers.push_back(code_.registers[reg].bits == 1 ? no_predicate : no_number);
    Preset(reg);
  }
}

void Tracer::Preset(Reg reg) {
  const RegisterInfo& info = code_.registers[reg];
  if (!info.literal && !info.shared_address && (!info.special || info.special->is_scheduled))
    return;
  const Dim3& cluster = launch_.sample.cluster;
  Helds values(threads_);
  for (size_t thread = 0; thread < threads_; ++thread) {
    const auto rank = static_cast<int64_t>(thread / threads_per_cta_);
    Formula& value = values[thread].value;
    if (!info.special) {
      value = AsHeld(info.literal ? *info.literal : *info.shared_address + (rank << kRankBit),
                     info.bits);
      continue;
    }
    const int axis = info.special->axis, lane = static_cast<int>(thread % kLanes);
    const WarpPosition in_first_cluster{
        &launch_.sample,
        {rank % cluster[0], rank / cluster[0] % cluster[1], rank / cluster[0] / cluster[1]},
        rank,
        static_cast<int64_t>(thread % threads_per_cta_) - lane,
        code_.end_shared_byte - code_.first_shared_byte};
    value = AsHeld(info.special->value(in_first_cluster, lane, axis), kRegisterBits);
    switch (info.special->of_grid) {
      case GridNumber::kNone:
        break;
      case GridNumber::kBlock:
        value = value + launch_.cluster[axis] * cluster[axis];
        break;
      case GridNumber::kBlocks:
        value = launch_.clusters[axis] * cluster[axis];
        break;
      case GridNumber::kCluster:
        value = launch_.cluster[axis];
        break;
      case GridNumber::kClusters:
        value = launch_.clusters[axis];
        break;
    }
  }
  state.registers[reg] = ColumnOf(std::move(values));
}

Guards Tracer::AtStart() const {
  std::vector<Formula> guards(threads_);
  for (size_t thread = 0; thread < threads_; ++thread)
    guards[thread] = std::cmp_less(thread % threads_per_cta_, VolumeOf(launch_.sample.block));
  return GuardsOf(std::move(guards));
}

Column Tracer::Read(Reg reg, const Guards& guards) {
  const Column& stored = state.registers[reg];
  std::optional<Helds> simpler;
  for (const size_t thread : ThreadsOf(guards)) {
    const Formula &guard = (*guards)[thread], &value = (*stored)[thread].value;
    if (guard.constant() || !FirstCondition(value)) continue;
    const auto [known, is_new] = given_.try_emplace({guard.key(), value.node()});
    if (is_new) known->second = Given(guard, value.varying());
    if (!simpler) simpler = *stored;
    (*simpler)[thread].value = known->second + value.offset();
  }
  return simpler ? ColumnOf(std::move(*simpler)) : stored;
}

Held Tracer::Chosen(const Held& condition, const Held& if_true, const Held& if_false) {
  ProvisoPool& pool = outline_.provisos;
  const bool is_closed = outline_.IsClosed(condition.value);
  const Provisos* const of_sides =
      pool.Both(pool.Where(is_closed ? condition.value : 1, if_true.provisos),
                pool.Where(is_closed ? Not(condition.value) : 1, if_false.provisos));
  return {Choose(condition.value, if_true.value, if_false.value),
          pool.Both(condition.provisos, of_sides)};
}

void Tracer::Overwrite(Reg reg, const Guards& guards, const Helds& values) {
  Helds next = *state.registers[reg];
  for (const size_t thread : ThreadsOf(guards)) next[thread] = values[thread];
  state.registers[reg] = ColumnOf(std::move(next));
}

void Tracer::Write(Reg reg, const Guards& guards, const Helds& values) {
  const bool is_only_value = code_.registers[reg].definitions == 1 && !keeps_old_values &&
                             !loops_.IsLive(reg, code_.start);
  const Helds& old = *state.registers[reg];
  Helds next = old;
  for (const size_t thread : ThreadsOf(guards)) {
    const bool is_as_last = thread > 0 && (*guards)[thread] == (*guards)[thread - 1] &&
                            values[thread] == values[thread - 1] && old[thread] == old[thread - 1];
    next[thread] = is_only_value ? values[thread]
                   : is_as_last  ? next[thread - 1]
                                 : Chosen({(*guards)[thread]}, values[thread], old[thread]);
    if (!is_as_last && !outline_.IsClosed(values[thread].value))
      outline_.opaque_registers.insert(reg);
  }
  state.registers[reg] = ColumnOf(std::move(next));
}

Formula Tracer::NewOpaque(Reg reg, Opaque opaque) {
  const AtomId atom = code_.registers[reg].bits == 1
                          ? algebra_.NewFlag()
                          : algebra_.NewVariable("opaque", {INT64_MIN, INT64_MAX});
  outline_.opaques[atom] = std::move(opaque);
  return algebra_.Of(atom);
}

void Tracer::WriteOpaque(const Site& site, Reg reg, Opaque opaque) {
  opaque.site = site;
  Write(reg, site.guards, Helds(threads_, {NewOpaque(reg, std::move(opaque))}));
}

bool Tracer::HasData(const Formula& formula) const {
  return std::ranges::any_of(formula.atoms(), [&](AtomId atom) {
    const auto found = outline_.opaques.find(atom);
    return found != outline_.opaques.end() && found->second.kind <= Opaque::Kind::kLoaded;
  });
}

Usage Tracer::UseOf(Usage::Role role, const Site& site, Reg reg) {
  return {role, site, reg, Read(reg, site.guards)};
}

void Tracer::Record(Usage use) {
  const auto is_open = [&](size_t thread) {
    return !(*use.values)[thread].value.constant() || (*use.values)[thread].provisos;
  };
  if (std::ranges::any_of(ThreadsOf(use.site.guards), is_open))
    outline_.uses.push_back(std::move(use));
}

void Tracer::Steer(const Site& site, const std::vector<Formula>& values) {
  Helds helds;
  for (const Formula& value : values) helds.push_back({value});
  Record({Usage::Role::kSteers, site, std::nullopt, ColumnOf(std::move(helds))});
}

Guards Tracer::Guarded(const Site& site) {
  const Operation& operation = OperationAt(site);
  if (!operation.guard) return site.guards;
  const Usage predicate = UseOf(Usage::Role::kGuards, site, *operation.guard);
  Record(predicate);
  std::vector<Formula> guards(threads_);
  for (const size_t thread : ThreadsOf(site.guards)) {
    const Formula& value = (*predicate.values)[thread].value;
    guards[thread] = (*site.guards)[thread] * (operation.is_guard_negated ? Not(value) : value);
  }
  return GuardsOf(std::move(guards));
}

void Tracer::ComputeOpaquely(const Site& site) {
  Opaque result{Opaque::Kind::kComputed};
  for (const Reg reg : OperationAt(site).reads) {
    const Usage& input = result.inputs.emplace_back(UseOf(Usage::Role::kData, site, reg));
    const auto has_data = [&](size_t thread) { return HasData((*input.values)[thread].value); };
    if (std::ranges::any_of(ThreadsOf(site.guards), has_data)) result.kind = Opaque::Kind::kData;
  }
  if (result.kind == Opaque::Kind::kData) {
    for (Usage& input : std::exchange(result.inputs, {})) Record(std::move(input));
  }
  for (const Reg reg : OperationAt(site).writes) WriteOpaque(site, reg, result);
}

// Whether it runs steers, and so does each operand that is neither data nor among `others`.
void Tracer::NoteOnChip(const Site& site, const std::vector<Reg>& data,
                        const std::vector<Reg>& others) {
  std::vector<Reg> steering = OperationAt(site).reads;
  for (const std::vector<Reg>* list : {&data, &others}) {
    for (const Reg reg : *list) {
      if (const auto found = std::ranges::find(steering, reg); found != steering.end())
        steering.erase(found);
    }
  }
  Steer(site, *site.guards);
  for (const Reg reg : steering) Record(UseOf(Usage::Role::kSteers, site, reg));
  for (const Reg reg : data) Record(UseOf(Usage::Role::kData, site, reg));
  for (const Reg reg : OperationAt(site).writes) WriteOpaque(site, reg, {});
}

void Tracer::Execute(const Site& site) try { Act(site); } catch (const Unfollowed&) {
  if (!is_trial) throw;
  for (const Reg reg : OperationAt(site).writes) WriteOpaque(site, reg, {});
}

void Tracer::Act(const Site& site) {
  const Operation& operation = OperationAt(site);
  const auto refuse = [&](const char* what) {
    throw Unfollowed{site.pc, Cat(what, " is followed at one size only")};
  };
  std::visit(
      Overloaded{[&](const action::Compute& compute) { Compute(site, compute.scalar); },
                 [&](const action::Repack&) { ComputeOpaquely(site); },
                 [&](const action::CastAddress& cast) { Cast(site, cast); },
                 [](const action::Idle&) {},
                 [&](const action::Shuffle& shuffle) { Shuffle(site, shuffle); },
                 [&](const action::Vote& vote) {
                   Steer(site, *site.guards);
                   if (vote.kind != action::Vote::Kind::kActiveMask)
                     Record(UseOf(Usage::Role::kSteers, site, operation.mask));
                   vote.kind == action::Vote::Kind::kElect ? Elect(site) : ComputeOpaquely(site);
                 },
                 [&](const action::LaneCopy& copy) { Copy(site, copy); },
                 [&](const action::EngineCopy& copy) { Copy(site, copy); },
                 [&](const action::Atomic& atomic) {
                   const auto size_bytes = std::ssize(atomic.operands) * atomic.register_bytes;
                   AddVisits(site, atomic.address, site.guards,
                             {.effect = Effect::kReduce,
                              .is_atomic_in_grid = atomic.order.scope == SyncScope::kGpu,
                              .size_bytes = size_bytes,
                              .align_bytes = size_bytes});
                   for (const Reg reg : atomic.operands)
                     Record(UseOf(Usage::Role::kData, site, reg));
                   if (atomic.kind != action::Atomic::Kind::kReduce) refuse("an exchange");
                   for (const Reg reg : operation.writes) WriteOpaque(site, reg, {});
                 },
                 [&](const action::ReplaceInMap& replace) { Replace(site, replace); },
                 [&](const action::PublishMap& publish) { Publish(site, publish); },
                 [&](const action::AcquireMap& acquire) {
                   AddVisits(site, acquire.map, site.guards, {.size_bytes = kTensorMapBytes});
                   NoteOnChip(site, {}, {acquire.map.base});
                 },
                 [&](const action::MbarrierWait&) {
                   NoteOnChip(site, {}, {});
                   if (flow_.LoopOf(site.pc))
                     Write(operation.writes[0], site.guards, Helds(threads_, {1}));
                 },
                 [&](const action::BlockBarrier& barrier) {
                   NoteOnChip(site, barrier.vote ? std::vector{*barrier.vote} : std::vector<Reg>(),
                              {});
                 },
                 [&](const action::WarpMma& mma) { NoteOnChip(site, DataOf(mma), {}); },
                 [&](const action::WarpgroupMma& mma) {
                   std::vector<Reg> data = mma.a;
                   data.append_range(operation.writes);
                   NoteOnChip(site, data, {});
                 },
                 [&](const action::Call&) { refuse("a call"); },
                 [&](const action::TryCancel&) { refuse("cluster launch control"); },
                 [&](const action::Unrecognized&) {
                   throw Unfollowed{site.pc, Cat('`', operation.text->mnemonic, "` is not known")};
                 },
                 [&](const auto&) { NoteOnChip(site, {}, {}); }},
      operation.action);
}

}  // namespace atomcheck
