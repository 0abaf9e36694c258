#include "src/kernel/accesses.h"

#include <algorithm>
#include <charconv>

#include "sim/arithmetic.h"
#include "sim/bits.h"
#include "src/ir/tensor_memory.h"
#include "src/kernel/guide.h"
#include "src/kernel/idle_reads.h"

namespace atomcheck {
namespace {

constexpr uint64_t kTmemLaneBytes = kTmemLaneBits / kByteBits;
constexpr uint64_t kTmemCellBytes = kTmemCellBits / kByteBits;
constexpr int kTmemLaneShift = 16;
// An address further than this from every buffer is not said to have missed one.
constexpr Int kNearBytes = Int{1} << 39;

// Bytes within one chunk.
struct Spot {
  Data data;                    // Null where global memory is as it was at the launch.
  Footprints* chunk = nullptr;  // Null where accesses cannot race.
  Space space = Space::kGlobal;
  Allocation* allocation = nullptr;
};

[[noreturn]] void Stray(Turn& turn, const Accessor& accessor, const std::string& where) {
  turn.run.findings.Fault(Rule::kOutOfBounds, Consequence::kIllegalAddress, turn.pc,
                          Cat(turn.run.Who(accessor.instant),
                              accessor.manner.writes() ? " would write " : " would read ", where));
}

Spot LocateGlobal(Turn& turn, const Accessor& accessor, uint64_t address, uint64_t count) {
  Allocation* const allocation = turn.run.global.Nearest(address);
  const Int offset = allocation ? Int{address} - allocation->buffer.address : kNearBytes;
  if (!allocation || offset < 0 || offset + count > allocation->buffer.size_bytes) {
    if (!allocation || Abs(offset) >= kNearBytes)
      Stray(turn, accessor, Cat("address 0x", Hex(address, 16), ", which is in no tensor"));
    Stray(turn, accessor,
          Cat("bytes ", offset, " to ", offset + count - 1, " of ", allocation->buffer.name,
              ", which has ", allocation->buffer.size_bytes));
  }
  if (accessor.manner.writes()) {
    if (!allocation->elements.AreElements(Narrow(offset), static_cast<int64_t>(count)) &&
        turn.run.findings.IsNew(Rule::kOutOfBounds, Severity::kError, turn.pc)) {
      turn.run.findings.Add(Rule::kOutOfBounds, turn.pc, kNoPc,
                            Cat("the store by ", turn.run.Who(accessor.instant), " to bytes ",
                                offset, " to ", offset + count - 1, " of ", allocation->buffer.name,
                                " reaches the padding between its elements"));
    }
    if (allocation->has_untracked_reads) {
      turn.run.lessons.read_and_written.insert(allocation->buffer.address);
      throw Restart{};
    }
    allocation->tracks_reads = true;
  } else if (!allocation->tracks_reads) {
    allocation->has_untracked_reads = true;
    return {.allocation = allocation};
  }
  Allocation::Page& page = allocation->PageAt(address);
  const uint64_t at = address % kPageBytes;
  return {{&page.bytes[at], &page.tags[at]},
          &page.chunks[at / kChunkBytes],
          Space::kGlobal,
          allocation};
}

// Another CTA must be known to have started, and must outlive the access. So must one's own, for
// the copy engine.
void NoteVisit(Turn& turn, const Accessor& accessor, Cta& owner) {
  const Instant& instant = accessor.instant;
  const auto earlier = std::ranges::find_if(owner.visits, [&](const ChunkFootprint& visit) {
    return visit.instant.place == instant.place && visit.instant.slot == instant.slot &&
           visit.instant.lanes == instant.lanes;
  });
  if (earlier != owner.visits.end() && earlier->instant == instant) return;
  if (earlier == owner.visits.end()) {
    owner.visits.push_back({instant, accessor.manner});
  } else {
    earlier->instant = instant;
  }
  if (owner.has_exited) CheckVisitsAreOver(turn.run, turn.cluster, owner);
  if (accessor.view.TimeOf(Track::kPhases, owner.rank) == 0 &&
      turn.run.findings.IsNew(Rule::kDataRace, Severity::kError, turn.pc)) {
    turn.run.findings
        .Add(Rule::kDataRace, turn.pc, kNoPc,
             Cat("CTA ", owner.rank, " of the cluster may not have started when it is reached by ",
                 turn.run.Who(instant), "; a cluster barrier must come first"))
        .missing = MissingOrder::kClusterBarrier;
  }
}

void RequireAllocated(Turn& turn, const Accessor& accessor, const Pointer& pointer,
                      uint64_t count) {
  const std::vector<TensorColumnsHeld>& columns = turn.cluster.ctas[pointer.cta].columns;
  const auto held = std::ranges::find_if(columns, [&](const TensorColumnsHeld& some) {
    return pointer.address % kTmemLaneBytes / kTmemCellBytes - some.first <
           static_cast<uint64_t>(some.count);
  });
  if (pointer.address >= kTmemImageBytes || held == columns.end())
    Stray(turn, accessor, Cat(DescribePlace(turn.run, pointer, count), ", which is not allocated"));
  const Instant& allocation = held->allocation;
  if (pointer.cta != turn.cta.rank || allocation.warp == turn.warp.number ||
      accessor.view.Knows(allocation) ||
      !turn.run.findings.IsNew(Rule::kDataRace, Severity::kError, turn.pc, allocation.place)) {
    return;
  }
  turn.run.findings
      .Add(Rule::kDataRace, turn.pc, allocation.place,
           Cat(turn.run.Who(accessor.instant), " may use tensor memory before line ",
               turn.run.findings.LineOf(allocation.place),
               " has allocated it: no barrier lies between them"))
      .missing = MissingOrder::kBlockBarrier;
}

Spot LocateOnChip(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count) {
  const Code& code = turn.run.code;
  Cta& owner = turn.cluster.ctas[pointer.cta];
  const bool is_shared = pointer.window == Window::kShared;
  if (is_shared && (std::cmp_less(pointer.address, code.first_shared_byte) ||
                    std::cmp_greater(pointer.address + count, code.end_shared_byte))) {
    Stray(turn, accessor,
          Cat(DescribePlace(turn.run, pointer, count), ", but the block's ",
              Count(code.end_shared_byte - code.first_shared_byte, "byte"), " start at ",
              code.first_shared_byte));
  }
  if (!is_shared) RequireAllocated(turn, accessor, pointer, count);
  const Completion completion = accessor.manner.completion;
  if (&owner != &turn.cta || completion == Completion::kBulkGroup ||
      completion == Completion::kMbarrier)
    NoteVisit(turn, accessor, owner);
  BlockMemory& memory = is_shared ? turn.cluster.shared : turn.cluster.tensor;
  const uint64_t at = pointer.cluster_byte();
  if (turn.run.tells_steps && is_shared)
    (accessor.manner.writes() ? turn.shared_written : turn.shared_read)
        .Add(pointer.address, pointer.address + count);
  return {{memory.bytes() + at, memory.tags() + at},
          &memory.ChunkAt(at),
          is_shared ? Space::kShared : Space::kTensorMemory};
}

Spot LocateLocal(Turn& turn, const Accessor& accessor, uint64_t address, uint64_t count) {
  const uint64_t size_bytes = turn.run.code.local_bytes, offset = address - kFirstLocalAddress;
  if (offset >= size_bytes || offset + count > size_bytes)
    Stray(turn, accessor,
          Cat("byte ", static_cast<int64_t>(offset), " of local memory, which has ", size_bytes));
  const uint64_t at = FirstLane(accessor.instant.lanes) * size_bytes + offset;
  return {{&turn.warp.local_bytes[at], &turn.warp.local_tags[at]}};
}

Spot Locate(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count) {
  if (pointer.window == Window::kGlobal)
    return LocateGlobal(turn, accessor, pointer.address, count);
  if (pointer.window == Window::kLocal) return LocateLocal(turn, accessor, pointer.address, count);
  if (pointer.window == Window::kParam || pointer.window == Window::kConst)
    Stray(turn, accessor,
          "a parameter of the kernel or constant memory, which is only for reading");
  return LocateOnChip(turn, accessor, pointer, count);
}

void ReadConstant(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                  const Data* into) {
  const bool is_parameter = pointer.window == Window::kParam;
  const std::string& bytes = is_parameter ? turn.run.code.parameters : turn.run.code.constants;
  if (pointer.address >= bytes.size() || count > bytes.size() - pointer.address) {
    Stray(
        turn, accessor,
        Cat("byte ", static_cast<int64_t>(pointer.address), " of ",
            is_parameter ? "the parameters" : "constant memory", ", of ", bytes.size(), " in all"));
  }
  if (!into) return;
  std::memcpy(into->bytes, &bytes[pointer.address], count);
  std::fill_n(into->tags, count, Tag{});
}

void Leave(Turn& turn, const Accessor& accessor, const Spot& spot, const Pointer& pointer,
           uint64_t count, uint32_t changed) {
  if (!spot.chunk) return;
  const uint64_t shift = pointer.address % kChunkBytes;
  RaceDetector& detector = turn.run.detector;
  std::optional<Accessor> remote;
  if (spot.space == Space::kShared && pointer.cta != turn.cta.rank)
    remote.emplace(accessor).manner.is_remote = true;
  detector.Visit(*spot.chunk, spot.space, remote ? *remote : accessor,
                 static_cast<ByteMask>(((1U << count) - 1) << shift),
                 static_cast<ByteMask>(changed << shift));
  if (detector.clashes.size() > turn.told_clashes) ReportClashes(turn, pointer);
}

// Bytes are the same only if they are for all data and under every schedule.
uint32_t ChangedBytes(const Data& old, const Data& incoming, uint64_t count) {
  uint32_t changed = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const Tag tag = incoming.tags[i];
    const bool is_garbage = tag.kind() == Tag::Kind::kUnwritten && old.tags[i].kind() == tag.kind();
    const bool is_same = tag == old.tags[i] && tag.kind() <= Tag::Kind::kDerived &&
                         (!tag.is_plain() || incoming.bytes[i] == old.bytes[i]);
    changed |= uint32_t{!is_same && !is_garbage} << i;
  }
  return changed;
}

void ForgetFlags(Turn& turn, const Pointer& pointer, uint64_t count) {
  const auto [flags, first] = FlagsAt(turn, pointer);
  if (flags.empty() || (pointer.window != Window::kGlobal && pointer.window != Window::kShared))
    return;
  for (auto flag = flags.lower_bound(first - std::min(first, sizeof(uint64_t)));
       flag != flags.end() && flag->first < first + count;)
    flag = flag->first + flag->second.size_bytes > first ? flags.erase(flag) : std::next(flag);
}

void TellLanding(Turn& turn, const Spot& spot, const Pointer& pointer, uint64_t count) {
  if (!turn.run.tells_landings || !spot.chunk) return;
  turn.run.options.observer->OnLanding(turn.executed(),
                                       {.space = spot.space,
                                        .block = turn.cluster.ctas[pointer.cta].number,
                                        .address = AddressAsGiven(pointer),
                                        .tags = {spot.data.tags, count}});
}

uint64_t BytesInChunk(const Pointer& pointer, uint64_t left) {
  return std::min(left, kChunkBytes - pointer.address % kChunkBytes);
}

// nvcc loads three floats as four where their address is aligned for that. Such a load may pass the
// end of shared memory, and what it gets from there is unwritten. This gives the bytes before.
uint64_t WithoutOverhang(const Turn& turn, const Accessor& accessor, const Pointer& pointer,
                         uint64_t count, const Data& into) {
  const auto end = static_cast<uint64_t>(turn.run.code.end_shared_byte);
  const bool overhangs =
      pointer.window == Window::kShared && pointer.address < end && end < pointer.address + count;
  if (!overhangs || accessor.manner.channel != Channel::kGeneric ||
      BytesInChunk(pointer, count) != count)
    return count;
  const uint64_t within = end - pointer.address;
  for (uint64_t i = within; i < count; ++i) {
    into.bytes[i] = 0;
    into.tags[i] = Birthplace{Birthplace::Kind::kShared, pointer.cluster_byte() + i}.tag();
  }
  return within;
}

// "_ZZ9transposePKfPfiE4tile" -> "tile": a function's own variable ends with its length and name.
std::string_view PlainName(std::string_view name) {
  for (size_t at = name.starts_with("_ZZ") ? name.find('E') : name.npos; at != name.npos;
       at = name.find('E', at + 1)) {
    size_t length = 0;
    const char* const first = std::from_chars(name.begin() + at + 1, name.end(), length).ptr;
    if (length > 0 && std::cmp_equal(length, name.end() - first)) return {first, length};
  }
  return name;
}

}  // namespace

uint64_t ValueOf(Turn& turn, const Address& address, int lane) {
  const uint64_t value = turn.Steering(address.base, lane, "an address") + address.offset_bytes;
  return turn.warp.registers.info(address.base).bits > kRegisterBits ? value
                                                                     : static_cast<uint32_t>(value);
}

Pointer Resolve(Turn& turn, const Address& address, int lane) {
  Guide* const guide = turn.run.options.guide;
  if (const auto other = guide ? guide->Redirect(turn, address, lane) : std::nullopt)
    return {Window::kGlobal, *other, turn.cta.rank};
  const Pointer pointer = Resolve(turn, address.window, ValueOf(turn, address, lane));
  if (guide && pointer.window == Window::kGlobal) guide->OnOwnAddress(turn, pointer.address);
  return pointer;
}

Pointer Resolve(const Turn& turn, Window window, uint64_t address) {
  Pointer pointer{window, address, turn.cta.rank};
  if (pointer.window == Window::kGeneric) {
    pointer.window = WindowOfGeneric(address);
    pointer.address -= BaseOf(pointer.window);
    if (pointer.window == Window::kShared) pointer.window = Window::kCluster;
  }
  if (pointer.window == Window::kParam && pointer.address >= kFirstLocalAddress)
    pointer.window = Window::kLocal;
  if (pointer.window == Window::kTensor) {
    const auto word = static_cast<uint32_t>(pointer.address);
    const uint64_t column = word % (1U << kTmemLaneShift);
    pointer.address = column >= kTmemColumns
                          ? kTmemImageBytes
                          : (word >> kTmemLaneShift) * kTmemLaneBytes + column * kTmemCellBytes;
  } else if (pointer.window == Window::kShared || pointer.window == Window::kCluster) {
    const auto word = static_cast<uint32_t>(pointer.address);
    const int64_t rank = word >> kRankBit;
    const bool is_valid = pointer.window == Window::kCluster ? rank < turn.run.target.cluster_ctas
                                                             : rank == turn.cta.rank || rank == 0;
    if (is_valid && pointer.window == Window::kCluster) pointer.cta = rank;
    // With a rank that does not fit, it is far beyond the end.
    pointer.address = is_valid ? word % (1U << kRankBit) : word;
    pointer.window = Window::kShared;
  }
  return pointer;
}

uint64_t AddressAsGiven(const Pointer& pointer) {
  if (pointer.window != Window::kTensor) return pointer.address;
  return pointer.address / kTmemLaneBytes << kTmemLaneShift |
         pointer.address % kTmemLaneBytes / kTmemCellBytes;
}

std::pair<std::map<uint64_t, Flag>&, uint64_t> FlagsAt(Turn& turn, const Pointer& pointer) {
  if (pointer.window == Window::kGlobal) return {turn.run.flags, pointer.address};
  return {turn.cluster.flags, pointer.cluster_byte()};
}

void RequireAligned(Turn& turn, const Pointer& pointer, int64_t align_bytes, int lane) {
  if ((pointer.address & (align_bytes - 1)) == 0) return;
  turn.run.findings.Fault(
      Rule::kMisaligned, Consequence::kMisalignedAddress, turn.pc,
      Cat(turn.Who(OneLane(lane)), " gives the address of ", DescribePlace(turn.run, pointer, 1),
          ", which is not a multiple of ", align_bytes,
          pointer.window == Window::kShared ? Cat(": it is shared address ", pointer.address)
                                            : ""));
}

void CopyDataBits(const Data& to, int64_t to_bit, const Data& from, int64_t from_bit,
                  int64_t bits) {
  if ((to_bit | from_bit | bits) % kByteBits == 0)
    return (to + to_bit / kByteBits).CopyFrom(from + from_bit / kByteBits, bits / kByteBits);
  CopyBits(reinterpret_cast<char*>(to.bytes), to_bit, reinterpret_cast<const char*>(from.bytes),
           from_bit, bits);
  for (int64_t i = 0; i < bits; ++i) {
    const int64_t source = (from_bit + i) / kByteBits;
    Tag& tag = to.tags[(to_bit + i) / kByteBits];
    Lineage lineage = Lineage::Of(&from.tags[source], 1, from.bytes[source]);
    lineage.Add({static_cast<uint64_t>((from_bit + i) % kByteBits)});
    if ((to_bit + i) % kByteBits != 0) lineage.Add(Lineage::Of(&tag, 1, 0));
    tag = TagOf(lineage);
  }
}

void CheckWritten(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                  const Tag* tags) {
  const Tag* const unwritten =
      std::ranges::find(tags, tags + count, Tag::Kind::kUnwritten, &Tag::kind);
  if (unwritten == tags + count ||
      !turn.run.findings.IsNew(Rule::kUninitializedRead, Severity::kError, turn.pc))
    return;
  turn.run.findings.Add(Rule::kUninitializedRead, turn.pc, kNoPc,
                        Cat(DescribePlace(turn.run, pointer + (unwritten - tags), 1),
                            " gets, from ", turn.run.Who(accessor.instant),
                            ", bits that come from ", DescribeUnwritten(turn.run, *unwritten)));
}

void ReadMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                const Data* into) {
  if (pointer.window == Window::kParam || pointer.window == Window::kConst)
    return ReadConstant(turn, accessor, pointer, count, into);
  if (into) count = WithoutOverhang(turn, accessor, pointer, count, *into);
  const bool is_idle = !turn.run.lessons.idle_reads.empty() && pointer.window == Window::kGlobal &&
                       IsIdleRead(turn.run, accessor);
  for (uint64_t done = 0, part = 0; done < count; done += part) {
    const Pointer at = pointer + done;
    part = BytesInChunk(at, count - done);
    const Spot spot = Locate(turn, accessor, at, part);
    if (!is_idle) Leave(turn, accessor, spot, at, part, 0);
    if (!into) continue;
    if (spot.data.bytes) {
      (*into + done).CopyFrom(spot.data, part);
    } else {
      spot.allocation->ReadInitial(at.address, into->bytes + done, into->tags + done, part);
    }
  }
  if (is_idle && into) std::fill_n(into->tags, count, ScheduledBy(turn.pc));
}

void WriteMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                 const Data& from) {
  for (uint64_t done = 0, part = 0; done < count; done += part) {
    const Pointer at = pointer + done;
    part = BytesInChunk(at, count - done);
    const Spot spot = Locate(turn, accessor, at, part);
    Leave(turn, accessor, spot, at, part, ChangedBytes(spot.data, from + done, part));
    if (spot.allocation) CheckWritten(turn, accessor, at, part, from.tags + done);
    spot.data.CopyFrom(from + done, part);
    TellLanding(turn, spot, at, part);
  }
  if (accessor.manner.scope == SyncScope::kWeak) ForgetFlags(turn, pointer, count);
}

void TouchMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count) {
  for (uint64_t done = 0, part = 0; done < count; done += part) {
    const Pointer at = pointer + done;
    part = BytesInChunk(at, count - done);
    Leave(turn, accessor, LocateOnChip(turn, accessor, at, part), at, part,
          accessor.manner.writes() ? (1U << part) - 1 : 0);
  }
}

Data MemoryAt(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count) {
  return Locate(turn, accessor, pointer, count).data;
}

Data UpdateMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count) {
  const Spot spot = Locate(turn, accessor, pointer, count);
  Leave(turn, accessor, spot, pointer, count, (1U << count) - 1);
  return spot.data;
}

void ReduceMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                  const Data& from, Reduction reduction, NumberFormat format,
                  int64_t element_bytes) {
  const Data memory = UpdateMemory(turn, accessor, pointer, count);
  if (pointer.window == Window::kGlobal) CheckWritten(turn, accessor, pointer, count, from.tags);
  for (uint64_t at = 0; at < count; at += element_bytes) {
    const uint64_t old = (memory + at).Value(element_bytes),
                   operand = (from + at).Value(element_bytes);
    turn.run.tracker.Reduce(*turn.operation.text, reduction, format, old,
                            {memory.tags + at, static_cast<size_t>(element_bytes)}, operand,
                            from.tags + at);
    const uint64_t result = Reduce(reduction, format, element_bytes * kByteBits, old, operand);
    std::memcpy(memory.bytes + at, &result, element_bytes);
  }
  if (turn.is_contended) std::fill_n(memory.tags, count, ScheduledBy(turn.pc));
  if (accessor.manner.channel != Channel::kGeneric ||
      accessor.manner.completion != Completion::kAtOnce)
    ForgetFlags(turn, pointer, count);
}

Accessor AccessorOf(Turn& turn, int lane, AccessManner manner) {
  return {turn.warp.order.ViewOf(lane), turn.Now(OneLane(lane)), manner};
}

const Footprints* GlobalFootprints(Run& run, uint64_t address) {
  const Allocation* const allocation = run.global.Nearest(address);
  if (!allocation ||
      address - allocation->buffer.address >= static_cast<uint64_t>(allocation->buffer.size_bytes))
    return nullptr;
  const Allocation::Page* const page = allocation->FindPage(address);
  return page ? &page->chunks[address % kPageBytes / kChunkBytes] : nullptr;
}

std::string DescribePlace(Run& run, const Pointer& pointer, uint64_t count) {
  const SharedVariable* const variable =
      pointer.window == Window::kShared ? run.code.SharedVariableAt(pointer.address) : nullptr;
  const uint64_t first = pointer.address - (variable ? variable->first_byte : 0);
  const std::string bytes =
      count == 1 ? Cat("byte ", first) : Cat("bytes ", first, '-', first + count - 1);
  const std::string owner = run.target.cluster_ctas > 1 ? Cat(" of CTA ", pointer.cta) : "";
  if (variable) return Cat(bytes, " of ", PlainName(variable->declared->name), owner);
  if (pointer.window == Window::kShared) return Cat("shared ", bytes, owner);
  if (pointer.window == Window::kTensor) {
    if (pointer.address >= kTmemImageBytes) return "a place beyond tensor memory";
    return Cat("tensor memory's lane ", pointer.address / kTmemLaneBytes, ", column ",
               pointer.address % kTmemLaneBytes / kTmemCellBytes, owner);
  }
  if (pointer.window != Window::kGlobal)
    return Cat(bytes, " of its parameters, constants or local memory");
  const Allocation* const allocation = run.global.Nearest(pointer.address);
  const uint64_t offset = allocation ? pointer.address - allocation->buffer.address : 0;
  if (!allocation || std::cmp_greater_equal(offset, allocation->buffer.size_bytes))
    return Cat("global address 0x", Hex(pointer.address, 16));
  return allocation->elements.NameOf(static_cast<int64_t>(offset));
}

}  // namespace atomcheck
