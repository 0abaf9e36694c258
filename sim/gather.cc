#include "sim/gather.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

namespace atomcheck {
namespace {

// Small enough that fetching, shuffling and writing overlap in the processor.
constexpr size_t kPacketLines = 16;
// More than these could push each other out of the cache, at a pitch that is a power of two.
constexpr size_t kMostUnstagedLines = 16;
constexpr int64_t kAheadBytes = 3072;
constexpr int64_t kAheadRepeats = 3;

// A place among the source's lines: 64 * the line's number + the byte within it.
using Place = int32_t;

// Where the 16 bytes of an output chunk come from.
struct Recipe {
  int64_t to;
  int place_in_line;
  int order = 0;
  std::array<Place, kChunkBytes> inputs{};  // That many chunks, in order of first use.
  Packet::Shuffle input_of_byte, byte_in_input;

  std::span<const Place> used() const { return std::span(inputs).first(order); }
};

using OutputLine = std::array<Recipe, kCacheLineChunks>;

// Lines start where a stretch of the source does, and none reaches past the last byte that is read.
class SourceLines {
 public:
  explicit SourceLines(std::vector<ByteRun> runs) {
    std::ranges::stable_sort(runs, {}, &ByteRun::from);
    int64_t end = runs.front().from;
    int64_t covered = end;
    for (const ByteRun& run : runs) {
      end = std::max(end, run.from + run.bytes);
      for (covered = std::max(covered, run.from); covered < end; covered += kCacheLineBytes)
        starts_.push_back(covered);
    }
    if (covered > end) starts_.pop_back();
  }

  size_t size() const { return starts_.size(); }
  int64_t start(size_t line) const { return starts_[line]; }

  std::optional<Place> Find(int64_t from) {
    const auto holds = [&] {
      return from >= starts_[last_] && from < starts_[last_] + kCacheLineBytes;
    };
    if (starts_.empty()) return std::nullopt;
    if (!holds()) last_ = std::ranges::upper_bound(starts_, from) - starts_.begin() - 1;
    if (!holds()) return std::nullopt;
    return static_cast<Place>(static_cast<int64_t>(last_) * kCacheLineBytes + from -
                              starts_[last_]);
  }

 private:
  std::vector<int64_t> starts_;
  size_t last_ = 0;
};

// Nothing unless every chunk takes equal parts from its inputs.
std::optional<OutputLine> ReadLine(int64_t to, const int64_t* froms, SourceLines& sources) {
  OutputLine line;
  for (Recipe& recipe : line) {
    recipe.place_in_line = static_cast<int>(&recipe - line.data());
    recipe.to = to + recipe.place_in_line * kChunkBytes;
    std::array<int, kChunkBytes> taken{};
    int input = 0;
    int64_t chunk_from = 0;
    for (int byte = 0; byte < kChunkBytes; ++byte, ++froms) {
      if (byte == 0 || *froms < chunk_from || *froms >= chunk_from + kChunkBytes) {
        const std::optional<Place> place = sources.Find(*froms);
        if (!place) return std::nullopt;
        const Place within = *place % Place{kChunkBytes};
        chunk_from = *froms - within;
        input = static_cast<int>(std::ranges::find(recipe.used(), *place - within) -
                                 recipe.used().begin());
        if (input == recipe.order) recipe.inputs[recipe.order++] = *place - within;
      }
      ++taken[input];
      recipe.input_of_byte[byte] = input;
      recipe.byte_in_input[byte] = *froms - chunk_from;
    }
    if (std::ranges::max(taken) * recipe.order != int{kChunkBytes}) return std::nullopt;
  }
  return line;
}

// Output lines that share a source line go together. Memory serves lines in pairs, so those count
// as one.
std::vector<std::vector<const OutputLine*>> GroupLines(const std::vector<OutputLine>& lines,
                                                       const SourceLines& sources) {
  std::vector<size_t> parent(sources.size());
  for (size_t i = 0; i < parent.size(); ++i) {
    const bool is_second_of_pair = i > 0 && parent[i - 1] == i - 1 &&
                                   sources.start(i) == sources.start(i - 1) + kCacheLineBytes;
    parent[i] = is_second_of_pair ? i - 1 : i;
  }
  const auto root = [&](Place place) {
    size_t line = place / kCacheLineBytes;
    while (parent[line] != line) line = parent[line] = parent[parent[line]];
    return line;
  };
  for (const OutputLine& line : lines) {
    for (const Recipe& recipe : line) {
      for (const Place input : recipe.used()) parent[root(input)] = root(line[0].inputs[0]);
    }
  }
  std::vector<std::vector<const OutputLine*>> groups;
  std::map<size_t, size_t> group_of_root;
  for (const OutputLine& line : lines) {
    const auto [entry, is_new] = group_of_root.try_emplace(root(line[0].inputs[0]));
    if (is_new && (groups.empty() || groups.back().size() >= kPacketLines)) groups.emplace_back();
    if (is_new) entry->second = groups.size() - 1;
    groups[entry->second].push_back(&line);
  }
  return groups;
}

// Outputs with the same inputs, and as many of them.
struct Matrix {
  std::array<const Recipe*, kChunkBytes> outputs{};
  int order() const { return outputs[0]->order; }
};

struct Shuffles {
  int order;
  std::array<Packet::Shuffle, kChunkBytes> before{}, after{};
  bool operator==(const Shuffles&) const = default;
};

Shuffles ShufflesOf(const Matrix& matrix) {
  Shuffles shuffles{matrix.order()};
  const int64_t part_bytes = kChunkBytes / matrix.order();
  for (int output = 0; output < matrix.order(); ++output) {
    const Recipe& recipe = *matrix.outputs[output];
    std::array<uint8_t, kChunkBytes> taken{};
    for (int byte = 0; byte < kChunkBytes; ++byte) {
      const int input = recipe.input_of_byte[byte];
      shuffles.before[input][output * part_bytes + taken[input]] = recipe.byte_in_input[byte];
      shuffles.after[output][byte] = input * part_bytes + taken[input]++;
    }
  }
  return shuffles;
}

std::vector<Packet::Shuffle> UnlessIdle(std::span<const Packet::Shuffle> shuffles) {
  Packet::Shuffle identity;
  std::iota(identity.begin(), identity.end(), 0);
  if (std::ranges::count(shuffles, identity) == std::ssize(shuffles)) return {};
  return {shuffles.begin(), shuffles.end()};
}

// In the order of the destination. A matrix that is short of outputs repeats its last.
std::vector<Matrix> FormMatrices(std::vector<const Recipe*> recipes) {
  std::ranges::stable_sort(recipes, {}, [](const Recipe* r) {
    return std::tie(r->order, r->inputs, r->byte_in_input[0]);
  });
  std::vector<Matrix> matrices;
  int filled = 0;
  for (const Recipe* recipe : recipes) {
    if (matrices.empty() || filled == matrices.back().order() ||
        !std::ranges::equal(recipe->used(), matrices.back().outputs[0]->used())) {
      matrices.emplace_back();
      filled = 0;
    }
    std::fill(matrices.back().outputs.begin() + filled++, matrices.back().outputs.end(), recipe);
  }
  std::ranges::sort(matrices, {}, [](const Matrix& matrix) { return matrix.outputs[0]->to; });
  return matrices;
}

using Four = std::array<const Matrix*, kCacheLineChunks>;

Packet::Join JoinOf(const Four& four) {
  const int order = four[0]->order();
  bool across = true, along = order >= kCacheLineChunks;
  for (int i = 0; i < kCacheLineChunks; ++i) {
    for (int j = 0; j < order; ++j) {
      const Recipe* const output = four[i]->outputs[j];
      across = across && output->place_in_line == i &&
               output->to == four[0]->outputs[j]->to + i * kChunkBytes;
      const int k = j % kCacheLineChunks;
      along = along && output->place_in_line == k &&
              output->to == four[i]->outputs[j - k]->to + k * kChunkBytes;
    }
  }
  return across ? Packet::Join::kAcross : along ? Packet::Join::kAlong : Packet::Join::kNone;
}

Packet MakePacket(const std::vector<const OutputLine*>& outputs, const SourceLines& sources) {
  std::vector<const Recipe*> recipes;
  std::vector<int64_t> lines;
  for (const OutputLine* line : outputs) {
    for (const Recipe& recipe : *line) {
      recipes.push_back(&recipe);
      for (const Place input : recipe.used())
        lines.push_back(sources.start(input / kCacheLineBytes));
    }
  }
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  Packet packet;
  if (lines.size() > kMostUnstagedLines && lines.back() - lines.front() > kAheadBytes)
    packet.staged = lines;
  const auto offset_of = [&](Place place) {
    const int64_t line = sources.start(place / kCacheLineBytes);
    return place % kCacheLineBytes +
           (packet.staged.empty()
                ? line
                : (std::ranges::lower_bound(lines, line) - lines.begin()) * kCacheLineBytes);
  };

  const std::vector<Matrix> matrices = FormMatrices(recipes);
  std::optional<Shuffles> last;
  size_t fetched = 0;
  for (size_t next = 0; next < matrices.size();) {
    Four four;
    four.fill(&matrices[next++]);
    const Shuffles shuffles = ShufflesOf(*four[0]);
    for (int i = 1;
         i < kCacheLineChunks && next < matrices.size() && ShufflesOf(matrices[next]) == shuffles;
         ++i)
      four[i] = &matrices[next++];
    const Packet::Join join = JoinOf(four);
    if (std::exchange(last, shuffles) != shuffles || packet.transposes.back().join != join) {
      packet.transposes.push_back({shuffles.order, join,
                                   UnlessIdle(std::span(shuffles.before).first(shuffles.order)),
                                   UnlessIdle(std::span(shuffles.after).first(shuffles.order))});
    }
    for (int j = 0; j < shuffles.order; ++j) {
      Packet::Row& row = packet.transposes.back().rows.emplace_back(
          Packet::Row{.fetch = lines[fetched++ % lines.size()]});
      for (int i = 0; i < kCacheLineChunks; ++i) {
        row.inputs[i] = offset_of(four[i]->outputs[0]->inputs[j]);
        row.outputs[i] = four[i]->outputs[j]->to;
      }
    }
  }
  return packet;
}

}  // namespace

Gather::Gather(const std::vector<ByteRun>& runs) {
  const auto [lowest, highest] = std::ranges::minmax(runs, {}, &ByteRun::from);
  source_span_bytes_ = highest.from + highest.bytes - lowest.from;
  SourceLines sources(runs);
  std::vector<OutputLine> lines;
  for (size_t next = 0; next < runs.size();) {
    const int64_t start = runs[next].to;
    std::vector<int64_t> froms;
    for (; next < runs.size() && runs[next].to == start + std::ssize(froms); ++next) {
      for (int64_t i = 0; i < runs[next].bytes; ++i) froms.push_back(runs[next].from + i);
    }
    for (int64_t at = 0; at < std::ssize(froms); at += kCacheLineBytes) {
      const int64_t end = std::min(at + kCacheLineBytes, std::ssize(froms));
      std::optional<OutputLine> line =
          end - at == kCacheLineBytes ? ReadLine(start + at, &froms[at], sources) : std::nullopt;
      for (int64_t i = at; i < end && !line; ++i) AppendRun(leftovers_, {start + i, froms[i], 1});
      if (line) lines.push_back(*line);
      if (line && (start + at) % kCacheLineBytes != 0) has_aligned_lines_ = false;
    }
  }
  for (const std::vector<const OutputLine*>& group : GroupLines(lines, sources)) {
    packets_.push_back(MakePacket(group, sources));
    buffer_.resize(std::max(buffer_.size(), packets_.back().staged.size() * kCacheLineBytes));
  }
}

void Gather::Run(Repeats repeats) {
  repeats.streams &=
      has_aligned_lines_ &&
      (reinterpret_cast<intptr_t>(repeats.to) | repeats.to_step) % kCacheLineBytes == 0;
  // Tiles that lie side by side are read a few rows at a time, right across, which makes those rows
  // long streams.
  const bool interleaves = repeats.count > 1 && std::abs(repeats.from_step) < source_span_bytes_;
  if (repeats.streams)
    repeats.ahead = interleaves ? kAheadRepeats * repeats.from_step : kAheadBytes;
  if (interleaves) RunPackets(packets_, repeats, buffer_.data());
  for (int64_t left = std::exchange(repeats.count, 1); left > 0; --left) {
    if (!interleaves) RunPackets(packets_, repeats, buffer_.data());
    for (const ByteRun& run : leftovers_)
      std::memcpy(repeats.to + run.to, repeats.from + run.from, run.bytes);
    repeats.from += repeats.from_step;
    repeats.to += repeats.to_step;
  }
}

}  // namespace atomcheck
