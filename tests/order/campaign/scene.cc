#include "tests/order/campaign/scene.h"

#include "src/base/text.h"

namespace atomcheck::campaign {
namespace {

// A tile whose rows are this many elements apart takes a little more than that much.
constexpr int64_t kThirdOfSharedPitch = 2832, kHalfOfSharedPitch = 4368;

const Spread& SpreadOverHalf() {
  static const Spread spread = {"(4,8):(8,1)"};
  return spread;
}

const std::vector<Spread>& SpreadsOverSquare() {
  static const std::vector<Spread> spreads = {
      {"(8,8):(8,1)", 1, "thread / 8", "thread % 8"},
      {"(8,8):(1,8)", 1, "thread % 8", "thread / 8"},
      {"(8,(4,2)):(4,(1,32))", 1, "lane / 4", "lane % 4 + 4 * warp", true},
      {"(8,(4,2)):(1,(8,32))", 1, "thread % 8", "thread / 8"},
      {"((4,2),8):((1,32),4)", 1, "lane % 4 + 4 * warp", "lane / 4"},
      {"(8,4):(4,1)", 2},
      {"(4,2):(2,1)", 4}};
  return spreads;
}

// The first is what tcgen05.ld and tcgen05.st give.
const std::vector<Spread>& SpreadsOverTall() {
  static const std::vector<Spread> spreads = {{"(128,1)", 4}, {"(64,2):(2,1)", 2}};
  return spreads;
}

}  // namespace

std::string Spread::Keys() const {
  return Cat("threads = '", threads, "', values = '(1,", values, ")'");
}

bool Buffer::Spans(const Buffer& other) const {
  return rows >= other.rows && columns >= other.columns &&
         (!has_symbolic_rows || other.has_symbolic_rows);
}

std::string Buffer::ByteOf(const std::string& row, const std::string& column) const {
  if (!has_whole_rows())
    return Cat("4 * (", row, ") + ", kElementBytes * rows, " * (", column, ')');
  const std::string plain = Cat(kElementBytes * pitch(), " * (", row, ") + 4 * (", column, ')');
  return arrangement == Arrangement::kSwizzled ? Cat('(', plain, ") ^ (", row, ") / 4 * 16")
                                               : plain;
}

std::string Buffer::Declaration() const {
  const std::string head = Cat(space, '.', name, " = { ");
  if (spread) return Cat(head, spread->Keys(), ", shape = [", rows, ", ", columns, "] }\n");
  const std::string strides = space == Space::kTensorMemory ? "65536,1"
                              : has_whole_rows()            ? Cat(pitch(), ",1")
                                                            : Cat("1,", rows);
  const bool is_swizzled = arrangement == Arrangement::kSwizzled;
  return Cat(head, "layout = '", is_swizzled ? "Sw<1,2,3> o (" : "(",
             has_symbolic_rows ? Cat(rows, " - 3 * m") : Cat(rows), ',', columns,
             stages > 1 ? Cat(',', stages) : "", "):(", strides,
             stages > 1 ? Cat(',', stage_bytes / kElementBytes) : "", ")'",
             address       ? Cat(", address = ", *address)
             : is_swizzled ? ", align = 256"
                           : "",
             " }\n");
}

Scene::Scene(Random& random)
    : has_tmem(random.OneIn(16)),
      rows(has_tmem ? 128 : 8),
      columns(has_tmem ? 4 : 8),
      is_crowded(!has_tmem && random.OneIn(20)),
      ctas(is_crowded ? 1 : random.Pick({1, 1, 1, 1, 1, 2, 2, 4})),
      signals_pairs(ctas > 1 && random.OneIn(6)),
      has_aliases(!is_crowded && random.OneIn(2)),
      has_stages(!is_crowded && random.OneIn(3)),
      has_bare_addresses(has_aliases && random.OneIn(3)),
      spreads(has_tmem ? SpreadsOverTall() : SpreadsOverSquare()) {
  AddGlobal(random);
  AddShared(random);
  for (const char* name : {"r0", "r1"}) {
    buffers[Space::kRegisters].push_back(
        {.name = name,
         .space = Space::kRegisters,
         .rows = rows,
         .columns = columns,
         .spread = has_tmem ? spreads.data() : &random.Among(spreads)});
  }
  for (const char* name : {"t0", "t1"}) {
    Buffer buffer{.name = name, .space = Space::kTensorMemory, .rows = rows, .columns = columns};
    if (has_aliases) buffer.address = random.Pick({0, 0, 2, 4});
    buffers[Space::kTensorMemory].push_back(buffer);
  }
  if (has_tmem || is_crowded) return;
  if (random.OneIn(40)) {
    OpenWithHalfTiles();
  } else if (has_aliases && buffers[Space::kShared].size() > 1 && random.OneIn(8)) {
    OpenWithView(random);
  }
}

void Scene::OpenWithHalfTiles() {
  std::vector<Buffer>& global = buffers[Space::kGlobal];
  global[0].rows = 2 * rows;
  Buffer& half = buffers[Space::kRegisters].back();
  half.rows /= 2;
  half.spread = &SpreadOverHalf();
  const Buffer* const shared = buffers[Space::kShared].data();
  opening = {{global.data(), shared}, {shared, &half}, {&half, &global[1]}};
}

void Scene::OpenWithView(Random& random) {
  const Buffer& written = buffers[Space::kShared].front();
  Buffer& view = buffers[Space::kShared].back();
  view.address = written.address;
  view.arrangement = random.OneIn(3) ? Arrangement::kColumns : Arrangement::kRows;
  view.padding = random.Pick({0, 4});
  opening = {{buffers[Space::kGlobal].data(), &written},
             {&view, buffers[Space::kRegisters].data()}};
}

void Scene::AddGlobal(Random& random) {
  const bool share_bytes = has_aliases && random.OneIn(2);
  const bool differ = !is_crowded && random.OneIn(3);
  const auto draw_extents = [&](Buffer& buffer) {
    buffer.rows = rows * random.Pick({1, 1, 2});
    buffer.rows -= random.Pick({0, 0, 0, 2, 5});
    buffer.columns = columns + random.Pick({0, 0, 0, 0, 0, 0, columns, 4 - columns, 4});
    buffer.has_symbolic_rows = buffer.rows > 6 && random.OneIn(10);
  };
  Buffer buffer{.rows = rows, .columns = columns};
  if (!is_crowded && random.OneIn(3)) draw_extents(buffer);
  for (const char* name : {"gA", "gB", "gC"}) {
    buffer.name = name;
    if (differ) draw_extents(buffer);
    buffer.arrangement = random.OneIn(12) ? Arrangement::kColumns : Arrangement::kRows;
    buffer.padding = random.OneIn(12) ? 4 : 0;
    if (share_bytes) buffer.address = tile_bytes() / 8 * random.Pick({0, 0, 0, 1, 4, 8, 16});
    buffers[Space::kGlobal].push_back(buffer);
  }
}

void Scene::AddShared(Random& random) {
  const int64_t stages = random.Between(2, 3);
  for (int64_t i = is_crowded ? 3 : random.Between(1, 3); i-- > 0;) {
    Buffer buffer{.name = Cat('s', i), .space = Space::kShared, .rows = rows, .columns = columns};
    if (is_crowded) {
      buffer.padding = random.Pick({kThirdOfSharedPitch, kHalfOfSharedPitch}) - columns;
    } else if (!has_tmem && random.OneIn(4)) {
      buffer.arrangement = random.OneIn(3) ? Arrangement::kSwizzled : Arrangement::kColumns;
    } else if (!has_tmem && random.OneIn(10)) {
      buffer.padding = 4;
    }
    // A swizzle's pattern starts afresh only after a whole tile.
    const int64_t least_shift_bytes =
        buffer.arrangement == Arrangement::kSwizzled ? tile_bytes() : tile_bytes() / 2;
    if (has_stages && !random.OneIn(3)) {
      buffer.stages = stages;
      buffer.stage_bytes =
          random.OneIn(6) ? least_shift_bytes : rows * buffer.pitch() * kElementBytes;
    }
    if (has_aliases && !random.OneIn(8))
      buffer.address = least_shift_bytes * random.Pick({0, 0, 0, 1, 2, 4});
    buffers[Space::kShared].push_back(buffer);
  }
}

}  // namespace atomcheck::campaign
