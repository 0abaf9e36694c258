// Operations on memory. Those on a tensor become Visits, and the others only steer.
#include <cstring>

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/kernel/actions.h"
#include "src/outline/tracer.h"

namespace atomcheck {
namespace {

constexpr int64_t kStoredMapAlignBytes = 64;

std::optional<int64_t> AsParameterAddress(Window window, const Formula& address) {
  if (!address.constant()) return std::nullopt;
  const auto number = static_cast<uint64_t>(address.offset());
  const bool is_generic = window == Window::kGeneric && WindowOfGeneric(number) == Window::kParam;
  const uint64_t within = number - (is_generic ? BaseOf(Window::kParam) : 0);
  if ((window != Window::kParam && !is_generic) || within >= kFirstLocalAddress)
    return std::nullopt;
  return within;
}

// As a register holds what a load of this many bits has given it.
Formula Extended(const Formula& loaded, const action::LaneCopy& copy, int register_bits) {
  const auto bits = static_cast<int>(copy.register_bits);
  const Formula value = bits < register_bits ? LowField(loaded, bits, copy.extends_sign) : loaded;
  return value.constant() ? AsHeld(value.offset(), register_bits) : value;
}

OpenMap MapOfDraft(const Site& site, const Tracer::State::Draft& draft) {
  const std::optional<TensorMap> shape = DecodeTensorMap(draft.bytes);
  if (!shape) throw Unfollowed{site.pc, "the kernel's tensor map is not whole"};
  const auto field = [&](action::MapPart part, size_t dimension, const Expr& closed) {
    const auto open = draft.open_fields.find({part, dimension});
    return open == draft.open_fields.end() ? Formula(*closed.constant()) : open->second.value;
  };
  OpenMap map{*shape, field(action::MapPart::kAddress, 0, shape->address_bytes)};
  for (size_t i = 0; i < shape->dims.size(); ++i)
    map.dims.push_back(field(action::MapPart::kDim, i, shape->dims[i]));
  for (size_t i = 0; i < shape->strides_bytes.size(); ++i)
    map.strides_bytes.push_back(field(action::MapPart::kStride, i, shape->strides_bytes[i]));
  map.is_made_by_kernel = true;
  return map;
}

}  // namespace

void Tracer::Locate(const Site& site, const Held& address, Visit& visit) const {
  const std::optional<size_t> tensor = launch_.TensorIn(address.value);
  const std::optional<LinearIn> linear =
      tensor ? AsLinearIn(address.value, launch_.tensors[*tensor].address) : std::nullopt;
  if (!linear || !linear->slope.Is(launch_.tensors[*tensor].align_bytes))
    throw Unfollowed{site.pc, "its address is not one tensor's, with an offset"};
  visit.passage = site.passage;
  visit.pc = site.pc;
  visit.tensor = *tensor;
  visit.offset_bytes = linear->rest;
  visit.provisos = address.provisos;
}

std::span<Visit> Tracer::AddVisits(const Site& site, const Address& address, const Guards& moves,
                                   const Visit& model) {
  const Column bases = Read(address.base, moves);
  const size_t first = outline_.visits.size();
  std::vector<Formula> elsewhere(threads_);
  for (const size_t thread : ThreadsOf(moves)) {
    const auto& [base, provisos] = (*bases)[thread];
    const auto is_in = [&](const OpenTensor& tensor) {
      return std::ranges::contains(base.atoms(), tensor.address);
    };
    if (std::ranges::none_of(launch_.tensors, is_in)) {
      elsewhere[thread] = (*moves)[thread];
      continue;
    }
    if (address.window != Window::kGlobal && address.window != Window::kGeneric)
      throw Unfollowed{site.pc, "it takes a tensor's address for one of another space"};
    Visit& visit = outline_.visits.emplace_back(model);
    Locate(site, {base + address.offset_bytes, provisos}, visit);
    visit.thread = thread;
    visit.guard = (*site.guards)[thread];
    visit.moves = (*moves)[thread];
    visit.base = address.base;
  }
  const Site others{site.passage, site.pc, GuardsOf(std::move(elsewhere))};
  Steer(others, *others.guards);
  Record({Usage::Role::kSteers, others, address.base, bases});
  return std::span(outline_.visits).subspan(first);
}

// It throws NoFormula unless the bytes are one whole field, or depend on no size.
Formula Tracer::ParameterAt(const Site& site, int64_t address, int64_t size_bytes) const {
  for (const OpenField& field : launch_.fields) {
    const auto first =
        static_cast<int64_t>(code_.parameter_addresses[field.parameter]) + field.offset_bytes;
    if (address + size_bytes <= first || address >= first + field.size_bytes) continue;
    const auto* const number = std::get_if<Formula>(&field.value);
    if (!number) throw Unfollowed{site.pc, "it reads the bytes of a tensor map"};
    if (field.is_float || address != first || size_bytes != field.size_bytes) throw NoFormula{};
    return *number;
  }
  uint64_t bits = 0;
  if (std::cmp_greater(size_bytes, sizeof bits) ||
      address + size_bytes > std::ssize(code_.parameters))
    throw NoFormula{};
  std::memcpy(&bits, &code_.parameters[address], size_bytes);
  return bits;
}

bool Tracer::LoadParameters(const Site& site, const action::LaneCopy& copy) {
  const Address& from = *copy.from.address;
  const Column bases = Read(from.base, site.guards);
  const Formula base = (*bases)[ThreadsOf(site.guards).front()].value;
  const auto reads_there = [&](size_t thread) { return (*bases)[thread].value == base; };
  const auto reads_parameter = [&](size_t thread) {
    return AsParameterAddress(from.window, (*bases)[thread].value + from.offset_bytes).has_value();
  };
  if (from.window != Window::kParam &&
      std::ranges::none_of(ThreadsOf(site.guards), reads_parameter))
    return false;
  const std::optional<int64_t> address = AsParameterAddress(from.window, base + from.offset_bytes);
  if (!address || !std::ranges::all_of(ThreadsOf(site.guards), reads_there))
    throw Unfollowed{site.pc, "it chooses among the parameters"};
  const int64_t size_bytes = copy.register_bits / kByteBits;
  for (int64_t at = *address; const Reg reg : copy.to.registers) {
    try {
      const Formula value =
          Extended(ParameterAt(site, at, size_bytes), copy, code_.registers[reg].bits);
      Write(reg, site.guards, Helds(threads_, {value}));
    } catch (const NoFormula&) {
      const Formula some_size = algebra_.Of(algebra_.NewVariable("", {INT64_MIN, INT64_MAX}));
      const Usage source{Usage::Role::kData, site, std::nullopt,
                         ColumnOf(Helds(threads_, {some_size}))};
      WriteOpaque(site, reg, {.kind = Opaque::Kind::kComputed, .inputs = {source}});
    }
    at += size_bytes;
  }
  return true;
}

// An entry of a table is a formula, since it may go on to be an index.
void Tracer::LoadResults(const Site& site, const action::LaneCopy& copy,
                         std::span<const Visit> visits) {
  const auto reads_table = [&](const Visit& visit) {
    const OpenTensor& table = launch_.tensors[visit.tensor];
    return table.values && table.is_dense && table.type.bits == copy.register_bits &&
           outline_.IsClosed(visit.offset_bytes);
  };
  const bool all_visit = std::ssize(visits) == std::ranges::distance(ThreadsOf(site.guards));
  const bool are_entries = all_visit && std::ranges::all_of(visits, reads_table);
  for (int64_t offset_bytes = 0; const Reg reg : copy.to.registers) {
    if (!are_entries) {
      WriteOpaque(site, reg, {all_visit ? Opaque::Kind::kLoaded : Opaque::Kind::kData});
      continue;
    }
    Helds entries(threads_);
    for (const Visit& visit : visits) {
      const OpenTensor& table = launch_.tensors[visit.tensor];
      const auto& [least, most] = *table.values;
      const Formula entry = EntryOf(algebra_.Of(table.address), visit.offset_bytes + offset_bytes,
                                    {least.bounds().low, most.bounds().high});
      entries[visit.thread] = {Extended(entry, copy, code_.registers[reg].bits)};
    }
    Write(reg, site.guards, entries);
    outline_.opaque_registers.insert(reg);
    offset_bytes += copy.register_bits / kByteBits;
  }
}

void Tracer::Copy(const Site& site, const action::LaneCopy& copy) {
  if (copy.from.address && !copy.to.address && LoadParameters(site, copy)) return;
  const Instruction& entry = *copy.entries[0];
  const auto may_be_global = [](const std::optional<Address>& address) {
    return address && (address->window == Window::kGlobal || address->window == Window::kGeneric);
  };
  const Side side = may_be_global(copy.to.address) ? Side::kDst : Side::kSrc;
  const std::optional<Address>& address = OnSide(side, copy.from, copy.to).address;
  const bool stays_on_chip = entry.lanes > 1 || copy.mbarrier || !may_be_global(address) ||
                             (!copy.parameters.empty() && side == Side::kDst);
  if (stays_on_chip) return NoteOnChip(site, copy.from.registers, {});

  const Operand& operand = entry.operand(side);
  const Visit model{.effect = side == Side::kSrc ? Effect::kRead : Effect::kWrite,
                    .size_bytes = operand.bits / kByteBits,
                    .align_bytes = CeilDiv(operand.align_bits, kByteBits)};
  if (!copy.to.address || !copy.from.address) {
    for (const Reg reg : copy.from.registers) Record(UseOf(Usage::Role::kData, site, reg));
    if (copy.order.scope != SyncScope::kWeak) Steer(site, *site.guards);
    return LoadResults(site, copy, AddVisits(site, *address, site.guards, model));
  }
  if (copy.parameters.empty()) {
    AddVisits(site, *address, site.guards, model);
    return NoteOnChip(site, {}, {address->base});
  }
  // One value of cp.async's last operand masks it. As a size, any other says how much is read.
  const Reg mask = copy.parameters[0].value();
  const int64_t masked = entry.parameters[0].masked.value();
  const Usage given = UseOf(Usage::Role::kGuards, site, mask);
  Record(given);
  std::vector<Formula> moves(threads_), amounts(threads_), open_moves(threads_);
  for (const size_t thread : ThreadsOf(site.guards)) {
    const Formula& value = (*given.values)[thread].value;
    if (!outline_.IsClosed(value)) throw Unfollowed{site.pc, "what it reads is not followed"};
    moves[thread] = (*site.guards)[thread] * Not(Equal(value, masked));
    amounts[thread] = Given(moves[thread], value);
    if (!amounts[thread].constant()) open_moves[thread] = moves[thread];
  }
  const Guards moving = GuardsOf(std::move(moves));
  Steer({site.passage, site.pc, moving}, amounts);
  Steer(site, open_moves);
  for (Visit& visit : AddVisits(site, *address, moving, model)) {
    if (masked == 0) visit.size_bytes = amounts[visit.thread];
  }
  NoteOnChip(site, {}, {address->base, mask});
}

// The provisos of a map's fields join those of its address.
std::shared_ptr<const OpenMap> Tracer::MapAt(const Site& site, Held& address) const {
  if (const auto built = state.published.find(address.value); built != state.published.end()) {
    for (const auto& [part, field] : built->second.open_fields)
      address.provisos = outline_.provisos.Both(address.provisos, field.provisos);
    return std::make_shared<OpenMap>(MapOfDraft(site, built->second));
  }
  const std::optional<int64_t> parameter = AsParameterAddress(Window::kGeneric, address.value);
  for (const OpenField& field : launch_.fields) {
    const auto* const map = std::get_if<OpenMap>(&field.value);
    if (map && parameter == code_.parameter_addresses[field.parameter] + field.offset_bytes)
      return std::make_shared<OpenMap>(*map);
  }
  for (const auto& [buffer, map] : launch_.stored_maps) {
    if (address.value.Is(launch_.sample.buffers[buffer].address))
      return std::make_shared<OpenMap>(map);
  }
  throw Unfollowed{site.pc, "which tensor map it takes is not followed"};
}

void Tracer::CopyBox(const Site& site, const action::EngineCopy& copy) {
  if (copy.mode != TmaMode::kTiled || !copy.gathered_rows.empty())
    throw Unfollowed{site.pc, "im2col, gather4 and scatter4 are followed at one size only"};
  const Address& where = copy.is_store ? copy.to : copy.from;
  AddVisits(site, where, site.guards,
            {.size_bytes = kTensorMapBytes, .align_bytes = kStoredMapAlignBytes});
  const Column maps = Read(where.base, site.guards);
  for (const size_t thread : ThreadsOf(site.guards)) {
    Held address = (*maps)[thread];
    address.value = address.value + where.offset_bytes;
    Visit visit{.thread = thread,
                .effect = copy.reduction  ? Effect::kReduce
                          : copy.is_store ? Effect::kWrite
                                          : Effect::kRead,
                .guard = (*site.guards)[thread],
                .moves = (*site.guards)[thread],
                .map = MapAt(site, address)};
    Locate(site, {visit.map->address, address.provisos}, visit);
    for (const Reg reg : copy.coords) {
      const Held given = (*Read(reg, site.guards))[thread];
      const Held coord =
          outline_.IsClosed(given.value) ? AsNumber(site, reg, given, PtxType::kS32, true) : given;
      visit.coords.push_back(coord.value);
      visit.provisos = outline_.provisos.Both(visit.provisos, coord.provisos);
    }
    outline_.visits.push_back(std::move(visit));
  }
  std::vector<Reg> followed = copy.coords;
  followed.push_back(where.base);
  NoteOnChip(site, {}, followed);
}

void Tracer::Copy(const Site& site, const action::EngineCopy& copy) {
  if (!copy.coords.empty()) return CopyBox(site, copy);
  const Address& address = copy.is_store ? copy.to : copy.from;
  const Column sizes = Read(*copy.size_bytes, site.guards);
  const Effect effect = copy.reduction  ? Effect::kReduce
                        : copy.is_store ? Effect::kWrite
                                        : Effect::kRead;
  if (copy.byte_mask) throw Unfollowed{site.pc, "a mask of bytes is followed at one size only"};
  for (Visit& visit :
       AddVisits(site, address, site.guards, {.effect = effect, .align_bytes = kChunkBytes}))
    visit.size_bytes = (*sizes)[visit.thread].value;
  NoteOnChip(site, {}, {address.base});
}

// A rehearsal compares each map that a copy finds with the one made here, so this need not know
// what else has written the bytes.
void Tracer::Replace(const Site& site, const action::ReplaceInMap& replace) {
  using enum action::MapPart;
  const Column addresses = Read(replace.map.base, site.guards);
  const Column values = Read(replace.value, site.guards);
  for (const size_t thread : ThreadsOf(site.guards)) {
    const Formula address = (*addresses)[thread].value + replace.map.offset_bytes;
    Held field = (*values)[thread];
    const bool may_be_open =
        replace.part == kAddress || replace.part == kDim || replace.part == kStride;
    const bool is_followed = address.constant() && replace.map.window == Window::kShared &&
                             (*site.guards)[thread].Is(1) && !site.passage->outer &&
                             outline_.IsClosed(field.value) &&
                             (may_be_open || field.value.constant());
    if (!is_followed)
      throw Unfollowed{site.pc, "this change of a map is followed at one size only"};
    State::Draft& draft = state.drafts[address.offset()];
    draft.bytes = WithReplacedField(draft.bytes, replace,
                                    static_cast<uint64_t>(field.value.constant().value_or(0)));
    if (!may_be_open) continue;
    field = AsNumber(site, replace.value, field,
                     replace.part == kDim ? PtxType::kU32 : PtxType::kU64, true);
    const size_t dimension = replace.part == kAddress ? 0 : replace.dimension;
    if (!draft.open_fields.try_emplace({replace.part, dimension}, field).second)
      throw Unfollowed{site.pc, "it changes a field of a map for the second time"};
  }
  NoteOnChip(site, {}, {replace.value});
}

void Tracer::Publish(const Site& site, const action::PublishMap& publish) {
  const Column from = Read(publish.from.base, site.guards), to = Read(publish.to.base, site.guards);
  std::vector<Formula> first_lanes(threads_);
  for (size_t last_warp = SIZE_MAX; const size_t thread : ThreadsOf(site.guards)) {
    if (std::exchange(last_warp, thread / kLanes) == thread / kLanes) {
      if ((*to)[thread].value == (*to)[thread - 1].value) continue;
      throw Unfollowed{site.pc, "its lanes may give different addresses"};
    }
    first_lanes[thread] = (*site.guards)[thread];
    const Formula source = (*from)[thread].value + publish.from.offset_bytes;
    const auto draft = source.constant() ? state.drafts.find(source.offset()) : state.drafts.end();
    const bool is_followed =
        draft != state.drafts.end() && first_lanes[thread].Is(1) && !site.passage->outer &&
        state.published.try_emplace((*to)[thread].value + publish.to.offset_bytes, draft->second)
            .second;
    if (!is_followed) throw Unfollowed{site.pc, "this copy of a map is followed at one size only"};
    state.drafts.erase(draft);
  }
  AddVisits(site, publish.to, GuardsOf(std::move(first_lanes)),
            {.effect = Effect::kWrite,
             .size_bytes = kTensorMapBytes,
             .align_bytes = kStoredMapAlignBytes});
  NoteOnChip(site, {}, {publish.to.base});
}

}  // namespace atomcheck
