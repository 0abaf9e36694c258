// Triton's and Gluon's layouts: MLIR attributes, Python objects, and LinearLayout's own listing.
#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "src/base/scanner.h"
#include "src/notation/linear_layout.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestNumber = 1 << 24;
constexpr size_t kMostDimensions = 8;

// MLIR writes `warpsPerCTA` and Python `warps_per_cta`.
std::string Plain(std::string_view name) { return ReplaceAll(Lowercase(Trim(name)), "_", ""); }

int64_t ReadNumber(std::string_view text) {
  Scanner scanner(text);
  const int64_t number = scanner.Number();
  scanner.ExpectEnd();
  if (number > kLargestNumber) ThrowOverflow(number, BitLength(kLargestNumber) - 1);
  return number;
}

std::vector<std::string_view> Items(std::string_view list) {
  if (list.size() < 2 || !std::string_view("[(").contains(list[0]))
    throw InputError(Cat("expected a list, found `", list.substr(0, 24), '`'));
  std::vector<std::string_view> items = SplitOutsideBrackets(list.substr(1, list.size() - 2));
  std::erase(items, "");
  return items;
}

std::vector<int64_t> ReadNumbers(std::string_view list) {
  std::vector<int64_t> numbers;
  for (const std::string_view item : Items(list)) numbers.push_back(ReadNumber(item));
  if (numbers.size() > kMostDimensions)
    throw InputError(Cat("a layout may have at most ", kMostDimensions, " dimensions"));
  return numbers;
}

// "vec = 8, order = [1, 0]".
class Fields {
 public:
  explicit Fields(std::string_view text) {
    for (const std::string_view field : SplitOutsideBrackets(text)) {
      if (field.contains('='))
        values_[Plain(field.substr(0, field.find('=')))] = Trim(field.substr(field.find('=') + 1));
    }
  }

  bool Has(const std::string& name) const { return values_.contains(Plain(name)); }
  bool Flag(const std::string& name) const { return Has(name) && Plain(Get(name)) == "true"; }
  int64_t PowerOfTwo(const std::string& name) const {
    return Checked(name, {ReadNumber(Get(name))})[0];
  }
  int64_t Number(const std::string& name) const { return ReadNumber(Get(name)); }
  std::vector<int64_t> Numbers(const std::string& name) const { return ReadNumbers(Get(name)); }

  std::vector<int64_t> PowersOfTwo(const std::string& name, size_t length) const {
    const std::vector<int64_t> numbers = Checked(name, Numbers(name));
    if (numbers.size() != length) throw InputError(Cat('`', name, "` needs ", length, " entries"));
    return numbers;
  }

  std::vector<int64_t> Order() const {
    const std::vector<int64_t> order = Numbers("order");
    std::vector<int64_t> dimensions(order.size());
    std::iota(dimensions.begin(), dimensions.end(), 0);
    if (order.empty() || !std::ranges::is_permutation(order, dimensions))
      throw InputError("`order` must name each dimension once");
    return order;
  }

  // Under either of its names; none if it is absent.
  Bases BasesOf(const std::string& mlir, const std::string& python) const {
    Bases bases;
    for (const std::string_view item : Items(Has(mlir)     ? Get(mlir)
                                             : Has(python) ? Get(python)
                                                           : "[]"))
      bases.push_back(ReadNumbers(item));
    return bases;
  }

 private:
  std::string_view Get(const std::string& name) const {
    if (!Has(name)) throw InputError(Cat("this layout has no `", name, '`'));
    return values_.at(Plain(name));
  }

  static std::vector<int64_t> Checked(const std::string& name, std::vector<int64_t> numbers) {
    if (!std::ranges::all_of(numbers, IsPowerOfTwo))
      throw InputError(Cat('`', name, "` must be powers of two"));
    return numbers;
  }

  std::map<std::string, std::string_view> values_;
};

// Hands out the next bits of each dimension. Those beyond the shape repeat what there is.
class Spreader {
 public:
  Spreader(size_t rank, std::vector<int64_t> shape) : covered_(rank, 1), shape_(std::move(shape)) {
    if (!shape_.empty() && shape_.size() != rank)
      throw InputError(Cat("this layout needs a shape of ", rank, " dimensions"));
  }

  void Add(Bases& bases, int64_t dimension, int64_t count) {
    for (; count > 1; count /= 2) {
      int64_t& covered = covered_[dimension];
      bases.emplace_back(covered_.size())[dimension] =
          shape_.empty() || covered < shape_[dimension] ? covered : 0;
      covered = CheckedMul<int64_t>(covered, 2);
    }
  }

  void Fill(Bases& bases, int64_t dimension) {
    if (!shape_.empty()) Add(bases, dimension, shape_[dimension] / covered_[dimension]);
  }

 private:
  std::vector<int64_t> covered_, shape_;
};

PrintedLayout Blocked(const Fields& fields, const std::vector<int64_t>& shape) {
  const std::vector<int64_t> order = fields.Order();
  Spreader spreader(order.size(), shape);
  Bases registers, threads;
  for (const std::string name : {"sizePerThread", "threadsPerWarp", "warpsPerCTA"}) {
    for (const int64_t d : order)
      spreader.Add(name == "sizePerThread" ? registers : threads, d,
                   fields.PowersOfTwo(name, order.size())[d]);
  }
  for (const int64_t d : order) spreader.Fill(registers, d);
  return DistributedLayout(registers, threads, shape);
}

// The accumulator's. mma.sync numbers its warps along N first, and wgmma along M.
PrintedLayout NvidiaMma(const Fields& fields, const std::vector<int64_t>& shape) {
  const std::vector<int64_t> versions = fields.Has("version")
                                            ? fields.Numbers("version")
                                            : std::vector{fields.Number("versionMajor")};
  const int64_t version = versions.empty() ? 0 : versions[0];
  if (version != 2 && version != 3)
    throw InputError("only versions 2 and 3 of nvidia_mma are known");
  const std::vector<int64_t> warps = fields.PowersOfTwo("warpsPerCTA", 2);
  Spreader spreader(2, shape);
  Bases registers, threads;
  spreader.Add(registers, 1, 2);
  spreader.Add(threads, 1, 4);
  spreader.Add(threads, 0, 8);
  spreader.Add(registers, 0, 2);
  spreader.Add(registers, 1, fields.PowersOfTwo("instrShape", version)[1] / 8);
  for (const int64_t d : version == 2 ? std::array{1, 0} : std::array{0, 1})
    spreader.Add(threads, d, warps[d]);
  spreader.Fill(registers, 1);
  spreader.Fill(registers, 0);
  return DistributedLayout(registers, threads, shape);
}

struct Phasing {
  int64_t vector, rows_per_phase, phases;
  int64_t row_elements;  // A wider tensor is cut into columns of this width, one after another.
};

PrintedLayout Phased(const Phasing& phasing, const std::vector<int64_t>& order,
                     const std::vector<int64_t>& shape) {
  if (shape.size() != order.size())
    throw InputError(Cat("this layout needs a shape of ", order.size(), " dimensions"));
  Spreader spreader(order.size(), shape);
  Bases offsets;
  const int64_t columns = std::min(phasing.row_elements, shape[order[0]]);
  spreader.Add(offsets, order[0], columns);
  const size_t first_row = offsets.size();
  for (size_t i = 1; i < order.size(); ++i) spreader.Fill(offsets, order[i]);
  for (size_t i = first_row; i < offsets.size(); ++i) {
    offsets[i][order[0]] =
        offsets[i][order[1]] / phasing.rows_per_phase % phasing.phases * phasing.vector % columns;
  }
  spreader.Fill(offsets, order[0]);
  return SharedLayout(offsets, shape);
}

PrintedLayout SwizzledShared(const Fields& fields, std::vector<int64_t> shape) {
  const std::vector<int64_t> order = fields.Order();
  const Phasing phasing{fields.PowerOfTwo("vec"), fields.PowerOfTwo("perPhase"),
                        fields.PowerOfTwo("maxPhase"), INT64_MAX};
  if (shape.empty()) {
    shape.assign(order.size(), 1);
    shape[order[0]] = std::max<int64_t>(phasing.vector * phasing.phases, 2);
    if (order.size() > 1) shape[order[1]] = phasing.rows_per_phase * phasing.phases;
  }
  return Phased(phasing, order, shape);
}

PrintedLayout NvmmaShared(const Fields& fields, std::vector<int64_t> shape) {
  constexpr int64_t kLineBytes = kLineBits / kByteBits;
  constexpr int64_t kLargestBox = 256;
  const int64_t span_bytes =
      fields.Number(fields.Has("swizzleByteWidth") ? "swizzleByteWidth" : "swizzlingByteWidth");
  const int64_t bits = fields.PowerOfTwo("elementBitWidth");
  if (fields.Flag("fp4Padded") || bits > 64 ||
      !std::ranges::contains(std::array{0, 32, 64, 128}, span_bytes)) {
    throw InputError(
        "nvmma_shared is known for swizzles of 0, 32, 64 and 128 bytes, and not for fp4Padded");
  }
  const int64_t row_bytes = std::max(span_bytes, kChunkBytes);
  const std::vector<int64_t> order =
      fields.Flag("transposed") ? std::vector<int64_t>{0, 1} : std::vector<int64_t>{1, 0};
  if (shape.empty()) {
    shape = {8, 8};
    shape[order[0]] = row_bytes * kByteBits / bits;
  }
  if (shape.size() == 2 && shape[order[1]] > kLargestBox)
    throw InputError(
        "nvmma_shared is known only for tiles of up to 256 rows, which one TMA box holds");
  PrintedLayout printed =
      Phased({kChunkBytes * kByteBits / bits, kLineBytes / row_bytes, row_bytes / kChunkBytes,
              span_bytes == 0 ? kLargestBox : span_bytes * kByteBits / bits},
             order, shape);
  printed.element_bits = bits;
  printed.align_bytes = std::max(kLineBytes, span_bytes * 8);
  return printed;
}

PrintedLayout Linear(const Bases& registers, Bases lanes, const Bases& warps, const Bases& offsets,
                     const std::vector<int64_t>& shape) {
  if (!offsets.empty()) return SharedLayout(offsets, shape);
  lanes.insert(lanes.end(), warps.begin(), warps.end());
  return DistributedLayout(registers, lanes, shape);
}

void RefuseBlocks(bool has_blocks) {
  if (has_blocks) throw InputError("this layout spreads over several CTAs; paste one CTA's");
}

// " - register=1 -> (0, 1)" for each basis, then "where out dims are: [dim0 (size 128), ...]".
PrintedLayout ReadListing(std::string_view text) {
  std::map<std::string, Bases> bases;
  std::vector<int64_t> shape;
  for (const std::string_view line : Split(text, '\n')) {
    Scanner scanner(line);
    scanner.Accept("-");
    if (line.contains("->"))
      bases[std::string(scanner.Name())].push_back(
          ReadNumbers(Trim(line.substr(line.find("->") + 2))));
    while (line.contains("out dims") && line.substr(scanner.position()).contains("(size")) {
      scanner.SkipPast("(size");
      shape.push_back(scanner.Number());
    }
  }
  RefuseBlocks(bases.contains("block"));
  for (const auto& [name, list] : bases) {
    if (name != "register" && name != "lane" && name != "warp" && name != "offset")
      throw InputError(Cat("a linear layout from `", name, "` is not known"));
  }
  return Linear(bases["register"], bases["lane"], bases["warp"], bases["offset"], shape);
}

}  // namespace

std::optional<PrintedLayout> ReadTritonLayout(std::string_view text,
                                              const std::vector<int64_t>& shape) {
  if (text.contains("out dims are")) return ReadListing(text);
  const bool is_mlir = text.starts_with('#') && text.contains("<{");
  const size_t open = is_mlir ? text.find("<{") : text.find("Layout(");
  if (open == std::string_view::npos || !text.contains('=')) return std::nullopt;
  const std::string kind = Plain(Split(Split(text.substr(0, open), '.').back(), ' ').back());
  const size_t first = text.find_first_of("{(", open) + 1;
  const Fields fields(text.substr(first, std::max(text.rfind(is_mlir ? '}' : ')'), first) - first));
  RefuseBlocks(!fields.BasesOf("block", "block_bases").empty() ||
               !fields.BasesOf("CGALayout", "cga_layout").empty() ||
               (fields.Has("CTAsPerCGA") && Product(fields.Numbers("CTAsPerCGA")) > 1));
  if (kind.ends_with("linear")) {
    return Linear(fields.BasesOf("register", "reg_bases"), fields.BasesOf("lane", "lane_bases"),
                  fields.BasesOf("warp", "warp_bases"), fields.BasesOf("offset", "offset_bases"),
                  fields.Has("shape") ? fields.Numbers("shape") : shape);
  }
  static const std::map<std::string,
                        std::function<PrintedLayout(const Fields&, const std::vector<int64_t>&)>>
      kPatterns = {{"blocked", Blocked},
                   {"nvidiamma", NvidiaMma},
                   {"nvmmadistributed", NvidiaMma},
                   {"swizzledshared", SwizzledShared},
                   {"nvmmashared", NvmmaShared}};
  const auto pattern = kPatterns.find(kind);
  if (pattern == kPatterns.end())
    throw InputError(Cat("Triton's `", kind,
                         "` layout is not known; paste its linear form, as triton-tensor-layout or "
                         "to_linear_layout gives it"));
  PrintedLayout printed = pattern->second(fields, shape);
  if (shape.empty())
    printed.questions.emplace_back(
        "This layout is a pattern, and is taken at the least shape that holds it. What is the "
        "tensor's shape? Give --shape, or `shape` in a document.");
  return printed;
}

}  // namespace atomcheck
