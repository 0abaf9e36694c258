#include <array>
#include <vector>

#include "src/base/random.h"
#include "src/base/text.h"
#include "tests/support/random_documents.h"

namespace atomcheck {
namespace {

constexpr int64_t kOne = 1;

class ChainDraw {
 public:
  ChainDraw(uint64_t seed, int64_t number)
      : random_(seed, number), bytes_(random_.Pick({1, 2, 2, 4, 8})), chunk_(16 / bytes_) {}

  std::string Chain() {
    const int64_t span = random_.Pick({0, 32, 64, 128});
    const int64_t box_columns = (span == 0 ? 16 * random_.Between(1, 4) : span) / bytes_;
    const int64_t box_rows = random_.Pick({1, 2, 3, 8, 8, 16});
    const int64_t boxes = box_rows % 8 == 0 ? random_.Between(1, 2) : 1;
    rows_ = box_rows * boxes;
    columns_ = box_columns;
    // A wrong layout moves fill about too, and no run could show that. So edges go with the other
    // slips.
    at_edges_ = random_.OneIn(2);
    DeclareShared(span);
    const auto transfers = [&](const std::string& tensor, bool loads) {
      const std::array<std::string, 2> corner = DeclareGlobal(tensor, loads);
      head_ +=
          Cat("tensor_map.of_", tensor, " = { tensor = '", tensor, "', tile = [", box_rows, ", ",
              box_columns, "], swizzle = '", span == 0 ? "none" : Cat(span, 'B'), "' }\n");
      for (int64_t box = 0; box < boxes && (box == 0 || !SlipsInside()); ++box) {
        const int64_t offset = box * box_rows * box_columns * bytes_ +
                               (box > 0 && SlipsInside() ? random_.Pick({-128, 16, 128}) : 0);
        steps_ += Cat(loads ? "{ tma_load" : "{ tma_store", " = 'of_", tensor, "', at = ['",
                      corner[0], " + ", box * box_rows, "', '", corner[1], "'], ",
                      loads ? "to" : "from", " = 's', offset = ", offset, " },\n");
      }
    };
    transfers("A", true);
    if (!Slips())
      steps_ +=
          Cat("{ expect_tx = ", rows_ * columns_ * bytes_ + (Slips() ? random_.Pick({-16, 16}) : 0),
              " },\n");
    if (random_.OneIn(2)) {
      transfers("B", false);
    } else if (random_.OneIn(2)) {
      head_ += Cat("registers.r = { threads = '(", rows_, ",1)', values = '(1,", chunk_, ")' }\n");
      steps_ += "{ from = 's', to = 'r', atom = 'UniversalCopy<uint128_t>' },\n";
    }
    return Cat("type = 'u", 8 * bytes_, "'\n", head_, "assume = [", Join(assumed_, ", "),
               "]\nstep = [\n", steps_, "]\n");
  }

  std::string Map() {
    const int64_t rank = random_.Between(1, 5);
    const int64_t span = random_.Pick({0, 32, 64, 128});
    std::vector<std::string> dims, strides, box;
    const auto quoted = [](const std::string& text) { return Cat('\'', text, '\''); };
    for (int64_t i = 0; i < rank; ++i) {
      dims.push_back(quoted(UpTo(1, random_.Between(1, 999), kOne << 32, 1)));
      if (i > 0)
        strides.push_back(quoted(UpTo(16, 16 * random_.Between(1, 999), (kOne << 40) - 16, 16)));
      box.push_back(quoted(i == 0   ? UpTo(chunk_, chunk_, span == 0 ? 256 : span / bytes_, chunk_)
                           : i == 1 ? UpTo(1, 8, 256, 1)
                                    : ToString(random_.Between(1, 2))));
    }
    const std::string address = UpTo(16, 256, kOne << 40, 16);
    return Cat(head_, "assume = [", Join(assumed_, ", "), "]\n[tensor_map.m]\ndtype = 'u",
               8 * bytes_, "'\naddress = '", address, "'\ndims = [", Join(dims, ", "),
               "]\nstrides = [", Join(strides, ", "), "]\nbox = [", Join(box, ", "),
               "]\nswizzle = '", span == 0 ? "none" : Cat(span, 'B'), "'\n");
  }

 private:
  bool Slips() { return random_.OneIn(14); }
  bool SlipsInside() { return !at_edges_ && random_.OneIn(8); }

  // A usual number, or a symbol for multiples of `step` that reaches `least` or `most`, or one step
  // beyond.
  std::string UpTo(int64_t least, int64_t usual, int64_t most, int64_t step) {
    if (symbols_ == 3 || !random_.OneIn(3)) return ToString(usual + (random_.OneIn(60) ? 1 : 0));
    const std::string name = Cat('n', ++symbols_);
    if (Slips()) step = std::max<int64_t>(step / 2, 1);
    most += random_.OneIn(5) ? step : 0;
    if (random_.OneIn(2)) {
      head_ += Cat("symbols.", name, " = '0..2'\n");
      return Cat('(', random_.OneIn(2) ? least - (Slips() ? step : 0) : most - 2 * step, '+', step,
                 '*', name, ')');
    }
    // A symbol starts at its divisor.
    head_ += Cat("symbols.", name, " = '?{div=", step, "}'\n");
    assumed_.push_back(Cat('\'', name, " <= ", most - least + step, '\''));
    return Cat('(', name, '+', least - step, ')');
  }

  void DeclareShared(int64_t span) {
    int64_t bits = BitLength(span / 32);
    if (SlipsInside()) bits = random_.Between(0, 3);
    const bool on_pointer = random_.OneIn(2);
    const std::string swizzle =
        bits == 0    ? ""
        : on_pointer ? Cat("Sw<", bits, ",4,3> o smem_ptr[", 8 * bytes_, "b](unset) o ")
                     : Cat("Sw<", bits, ',', BitLength(chunk_) - 1, ",3> o ");
    const int64_t pitch = columns_ + (SlipsInside() ? chunk_ : 0);
    const int64_t align = SlipsInside() ? random_.Pick({64, 128, 256}) : 1024;
    head_ += Cat("shared.s = { layout = '", swizzle, '(', rows_, ',', columns_, "):(", pitch,
                 ",1)', align = ", align, " }\n");
  }

  // Gives the tile's corner. Rows never overlap.
  std::array<std::string, 2> DeclareGlobal(const std::string& name, bool loads) {
    const int64_t least_rows = at_edges_ ? 1 : rows_ + 8;
    const std::string rows =
        UpTo(least_rows + 1, least_rows + random_.Between(0, 20), kOne << 32, 1);
    const int64_t columns = at_edges_ ? random_.Between(1, 12) * (random_.OneIn(4) ? 1 : chunk_)
                                      : columns_ + chunk_ * random_.Between(2, 5);
    const int64_t least_pitch = RoundUp(columns, chunk_) + chunk_;
    const std::string pitch =
        UpTo(least_pitch, least_pitch + chunk_ * random_.Between(0, 9), kOne << 20, chunk_);
    head_ += Cat("global.", name, " = '(", rows, ',', columns, "):(", pitch, ",1)'\n");
    if (!at_edges_)
      return {ToString(random_.Between(0, 7)),
              ToString(chunk_ * random_.Between(0, 2) + (Slips() ? 1 : 0))};
    const int64_t lowest = loads ? -2 : 0;
    const std::string row = UpTo(lowest, random_.Between(lowest, 9), INT32_MAX - rows_, 1);
    return {row, UpTo(lowest * chunk_, 0, INT32_MAX / chunk_ * chunk_, chunk_)};
  }

  Random random_;
  int64_t bytes_, chunk_;  // Of an element; and the elements of 16 bytes.
  int64_t rows_ = 0, columns_ = 0;
  bool at_edges_ = false;
  int symbols_ = 0;
  std::string head_, steps_;
  std::vector<std::string> assumed_;
};

}  // namespace

std::string DrawChain(uint64_t seed, int64_t number) { return ChainDraw(seed, number).Chain(); }
std::string DrawSymbolicMap(uint64_t seed, int64_t number) { return ChainDraw(seed, number).Map(); }

}  // namespace atomcheck
