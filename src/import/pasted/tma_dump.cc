#include "src/import/pasted/tma_dump.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>
#include <map>
#include <utility>

#include "src/catalogue/tma_tables.h"
#include "src/toml/quoted.h"

namespace atomcheck {
namespace {

enum Field : uint8_t {
  kDescriptor,
  kFormat,
  kRank,
  kAddress,
  kDims,
  kStrides,
  kBox,
  kElementStrides,
  kInterleave,
  kSwizzle,
  kPromotion,
  kFill,
  kError,
  kFields
};
constexpr std::array<std::string_view, kFields> kLabels = {
    "TMA Desc Addr:",
    "format",
    "dim",
    "gmem_address",
    "globalDim",
    "globalStrides",
    "boxDim",
    "elementStrides",
    "interleave",
    "swizzle",
    "l2Promotion",
    "oobFill",
    "Failed to initialize the TMA descriptor"};
// CUTLASS pads each label to this width, which tells its lines from a log's other ones.
constexpr size_t kLabelColumns = 15;
constexpr size_t kMostDumps = 64;
constexpr size_t kMostPrefixWords = 16;
constexpr int64_t kDescriptorAlignBytes = 64;

struct Entry {
  Field field;
  int line;
  std::string_view prefix;
  std::vector<uint64_t> values;  // None if the line is garbled.

  Location location() const { return {line, 1, line + 1, 1}; }
};

using Dump = std::array<const Entry*, kFields>;

// Unsigned, since a negative stride prints as a huge one.
std::vector<uint64_t> ReadValues(std::string_view text) {
  if (text.starts_with("(nil)")) return {0};
  const bool is_tuple = text.starts_with('(');
  const size_t end = is_tuple ? text.find(')') : std::min(text.find_first_of(" \""), text.size());
  if (end == std::string_view::npos) return {};
  std::vector<uint64_t> values;
  for (std::string_view item : Split(text.substr(is_tuple, end - is_tuple), ',')) {
    item = Trim(item);
    const bool is_hex = item.starts_with("0x");
    const auto read = std::from_chars(item.begin() + (is_hex ? 2 : 0), item.end(),
                                      values.emplace_back(), is_hex ? 16 : 10);
    if (read.ec != std::errc() || read.ptr != item.end()) return {};
  }
  return values;
}

std::optional<Entry> ReadEntry(std::string_view line, int number, bool is_padded) {
  std::optional<Entry> found;
  for (size_t field = 0; field < kFields; ++field) {
    std::string label(kLabels[field]);
    label.resize(std::max(label.size() + 1, is_padded ? kLabelColumns : 0), ' ');
    const size_t at = line.find(label);
    if (at == std::string_view::npos) continue;
    // These three are everyday words, and the others appear nowhere else.
    const bool is_common = field == kFormat || field == kRank || field == kSwizzle;
    Entry entry{static_cast<Field>(field), number, line.substr(0, at),
                ReadValues(Trim(line.substr(at + label.size())))};
    if (is_common && !is_padded &&
        (entry.values.empty() || (at > 0 && IsNameCharacter(line[at - 1]))))
      continue;
    if (found || line.substr(at + 1).contains(label)) entry.values.clear();
    if (field == kError && entry.prefix.ends_with("Error: "))
      entry.prefix.remove_suffix(std::string_view("Error: ").size());
    found = entry;
  }
  return found;
}

// Whole dumps, one after another. Nothing if the entries are in any other order.
std::optional<std::vector<Dump>> InOrder(const std::vector<const Entry*>& stream) {
  std::vector<Dump> dumps;
  size_t next = kFields;
  for (const Entry* entry : stream) {
    const bool is_between = next >= kError;
    if (is_between && entry->field <= kFormat) {
      dumps.emplace_back();
    } else if (entry->field != next) {
      if (is_between &&
          (entry->field == kRank || entry->field == kSwizzle || entry->field == kError))
        continue;
      return std::nullopt;
    }
    dumps.back()[entry->field] = entry;
    next = entry->field + 1;
  }
  return next >= kError ? std::optional(dumps) : std::nullopt;
}

std::optional<std::vector<Dump>> Untangle(
    const std::vector<Entry>& entries,
    const std::function<std::string_view(std::string_view)>& writer_of) {
  std::map<std::string_view, std::vector<const Entry*>> streams;
  for (const Entry& entry : entries) streams[writer_of(entry.prefix)].push_back(&entry);
  std::vector<Dump> dumps;
  for (const auto& [writer, stream] : streams) {
    const std::optional<std::vector<Dump>> own = InOrder(stream);
    if (!own) return std::nullopt;
    dumps.insert(dumps.end(), own->begin(), own->end());
  }
  std::ranges::sort(dumps, {}, [](const Dump& dump) { return dump[kFormat]->line; });
  return dumps;
}

std::string_view WordOf(std::string_view prefix, size_t number) {
  constexpr std::string_view kSeparators = " \t[]()|";
  for (size_t i = 0;; ++i) {
    prefix.remove_prefix(std::min(prefix.find_first_not_of(kSeparators), prefix.size()));
    const std::string_view word = prefix.substr(0, prefix.find_first_of(kSeparators));
    if (i == number) return word;
    prefix.remove_prefix(word.size());
  }
}

// Addresses differ from rank to rank, and only their low bits matter.
bool AreAlike(const Entry& a, const Entry& b) {
  if (a.field == kDescriptor || a.field == kAddress)
    return a.values[0] % kDescriptorAlignBytes == b.values[0] % kDescriptorAlignBytes;
  return a.values == b.values;
}

std::vector<Dump> FindDumps(const std::vector<Entry>& entries) {
  constexpr const char* kAdvice =
      "\ngive each rank a log of its own, or a prefix on each line (torchrun --tee 3, mpirun "
      "--tag-output, srun --label)";
  Dump first{};
  bool are_all_alike = true;
  for (const Entry& entry : entries) {
    if (entry.values.empty())
      throw InputError(Cat("this line of a TMA dump is garbled; several ranks' dumps seem "
                           "interleaved beyond repair",
                           kAdvice),
                       entry.location());
    if (!first[entry.field]) first[entry.field] = &entry;
    are_all_alike &= AreAlike(entry, *first[entry.field]);
  }
  for (size_t field = kFormat; field < kError; ++field) {
    if (!first[field])
      throw InputError(Cat("this TMA dump has no `", kLabels[field], "` line"),
                       entries.empty() ? Location{} : entries[0].location());
  }
  if (are_all_alike) return {first};
  // A prefix may hold a time as well as a rank, so each of its words is tried too.
  if (auto dumps = Untangle(entries, [](std::string_view prefix) { return prefix; })) return *dumps;
  for (size_t word = 0; word <= kMostPrefixWords; ++word) {
    if (auto dumps = Untangle(entries, [&](std::string_view prefix) {
          return word == kMostPrefixWords ? "" : WordOf(prefix, word);
        }))
      return *dumps;
  }
  throw InputError(Cat("several ranks' TMA dumps are interleaved beyond repair, or one is cut "
                       "short: nothing tells which line is whose",
                       kAdvice),
                   entries[0].location());
}

template <typename Row>
const Row& WithCode(const std::vector<Row>& table, const Entry& entry) {
  const auto found = std::ranges::find_if(
      table, [&](const Row& row) { return std::cmp_equal(row.code, entry.values[0]); });
  if (found == table.end())
    throw InputError(Cat("the driver has no ", kLabels[entry.field], ' ', entry.values[0]),
                     entry.location());
  return *found;
}

uint64_t AtMost(const Entry& entry, uint64_t most) {
  if (entry.values[0] > most)
    throw InputError(Cat('`', kLabels[entry.field], "` cannot be ", entry.values[0]),
                     entry.location());
  return entry.values[0];
}

// TOML's integers are signed, and anything so large is refused all the same.
std::string Number(uint64_t value) { return ToString(std::min<uint64_t>(value, INT64_MAX)); }

std::string AdviceFor(const Dump& dump) {
  static const std::map<uint64_t, std::string_view> kMeanings = {
      {1,
       "CUDA_ERROR_INVALID_VALUE: check that the GPU is of the generation that this was checked "
       "for, and that gmem_address is device memory"},
      {3,
       "CUDA_ERROR_NOT_INITIALIZED: nothing had initialised the driver in this process, or the "
       "process was forked after it was"},
      {4, "CUDA_ERROR_DEINITIALIZED: the driver was shutting down"},
      {34,
       "CUDA_ERROR_STUB_LIBRARY: the toolkit's stub of libcuda was loaded instead of the driver"},
      {100, "CUDA_ERROR_NO_DEVICE: the process sees no GPU"},
      {201,
       "CUDA_ERROR_INVALID_CONTEXT: this thread has no current context; call cudaSetDevice in it "
       "first"},
      {801, "CUDA_ERROR_NOT_SUPPORTED: this GPU or driver has no TMA"},
      {999,
       "CUDA_ERROR_UNKNOWN: CUTLASS gives it when it cannot reach cuTensorMapEncodeTiled, as with "
       "no driver or one older than CUDA 12"}};
  std::string advice = "The driver accepts these arguments, so the fault lies elsewhere.";
  if (dump[kDescriptor] && dump[kDescriptor]->values[0] % kDescriptorAlignBytes != 0)
    advice += " The CUtensorMap itself is not 64-byte aligned, as the driver asks it to be.";
  if (!dump[kError])
    return advice + " The line with the error code, which would say more, is missing.";
  const uint64_t code = dump[kError]->values[0];
  if (kMeanings.contains(code))
    return Cat(advice, " Error ", code, " is ", kMeanings.at(code), '.');
  const bool is_sticky = code >= 700 && code <= 719;
  return Cat(advice, " Error ", code,
             is_sticky ? " is left over from an earlier kernel that faulted; find it with "
                         "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer."
                       : " is not about these arguments; cuGetErrorName will name it.");
}

void WriteDump(const Dump& dump, const std::string& name, Imported& out) {
  const size_t rank = AtMost(
      *dump[kRank], std::min({dump[kDims]->values.size(), dump[kStrides]->values.size(),
                              dump[kBox]->values.size(), dump[kElementStrides]->values.size()}));
  AtMost(*dump[kPromotion], 3);
  const auto write = [&](std::string_view key, Field field, const std::string& value) {
    out.Line(Cat(key, " = ", value), dump[field]->location());
  };
  // There are always five entries, and the first stride is the element's size, which the driver is
  // not given.
  const auto list = [&](std::string_view key, Field field, size_t first) {
    std::vector<std::string> entries;
    for (size_t i = first; i < rank; ++i) entries.push_back(Number(dump[field]->values[i]));
    write(key, field, Cat('[', Join(entries, ", "), ']'));
  };
  out.Line(Cat("[tensor_map.", name, ']'), dump[kFormat]->location());
  write("dtype", kFormat, Quoted(WithCode(AllTmaTypes(), *dump[kFormat]).name));
  write("address", kAddress,
        "0x" + Hex(std::min<uint64_t>(dump[kAddress]->values[0], INT64_MAX),
                   dump[kAddress]->values[0] >> 48 == 0 ? 12 : 16));
  list("dims", kDims, 0);
  list("strides", kStrides, 1);
  list("box", kBox, 0);
  list("element_strides", kElementStrides, 0);
  write("interleave", kInterleave,
        Quoted(ToString(static_cast<Interleave>(AtMost(*dump[kInterleave], 2)))));
  write("swizzle", kSwizzle, Quoted(WithCode(AllTmaSwizzles(), *dump[kSwizzle]).name));
  write("oob_fill", kFill, Quoted(ToString(static_cast<Fill>(AtMost(*dump[kFill], 1)))));
  out.advice_if_sound.emplace_back(Subject::OfMap(name), AdviceFor(dump));
}

}  // namespace

bool HasTmaDump(std::string_view text) {
  return text.contains(kLabels[kDescriptor]) ||
         (text.contains("globalDim ") && text.contains("boxDim "));
}

void ImportTmaDumps(std::string_view text, const ImportOptions& options, Imported& out) {
  const bool is_padded = text.contains("boxDim         ");
  std::vector<Entry> entries;
  int number = 0;
  for (std::string_view rest : Split(text, '\n')) {
    ++number;
    // A log in JSON keeps a whole dump on one line.
    for (size_t end = 0; end != std::string_view::npos;
         rest.remove_prefix(std::min(end + 2, rest.size()))) {
      end = rest.find("\\n");
      if (const std::optional<Entry> entry = ReadEntry(rest.substr(0, end), number, is_padded))
        entries.push_back(*entry);
    }
  }
  std::vector<Dump> dumps;
  for (const Dump& dump : FindDumps(entries)) {
    const auto is_same = [&](const Dump& known) {
      return std::ranges::equal(
          known, dump, [](const Entry* a, const Entry* b) { return !a || !b || AreAlike(*a, *b); });
    };
    if (std::ranges::none_of(dumps, is_same)) dumps.push_back(dump);
    if (dumps.size() > kMostDumps)
      throw InputError(
          Cat("this log has more than ", kMostDumps, " different TMA dumps; paste fewer"));
  }
  const bool needs_blackwell = std::ranges::any_of(dumps, [](const Dump& dump) {
    return WithCode(AllTmaSwizzles(), *dump[kSwizzle]).code > FindTmaSwizzle("128B").code;
  });
  if (options.architecture.empty())
    out.Ask(
        "A dump does not name its GPU, so the first that has its type and swizzle is taken. For "
        "another, give --arch.");
  if (options.architecture.empty() && needs_blackwell) out.Line("arch = \"sm_100\"");
  out.Ask(
      "A dump holds only the descriptor. What are the transfers' coordinates, shared tensor and "
      "expect_tx? Add them as steps.");
  for (const Dump& dump : dumps)
    WriteDump(dump, dumps.size() == 1 ? "map" : Cat("map", &dump - dumps.data() + 1), out);
}

}  // namespace atomcheck
