#include "tests/order/campaign/copies.h"

#include "src/base/text.h"

namespace atomcheck::campaign {
namespace {

class CopyDraw {
 public:
  CopyDraw(const Scene& scene, Random& random) : scene_(scene), random_(random) {}

  Copy Between(const Spot& from, const Spot& to) {
    from_ = from;
    to_ = to;
    copy_.declarations = {from.buffer->Declaration(), to.buffer->Declaration()};
    const bool needs_engine = from.cta != 0 || to.cta != 0;
    if (On(Space::kTensorMemory)) {
      if (!needs_engine) ThroughTensorMemory();
    } else if (Goes(Space::kShared, Space::kShared) && needs_engine) {
      if (from.cta != to.cta) BetweenCtas();
    } else if (On(Space::kGlobal) && On(Space::kShared) && (needs_engine || random_.OneIn(2))) {
      random_.OneIn(3) ? Bulk() : Tma();
    } else if (!needs_engine) {
      random_.OneIn(4) ? Raw() : Tiled();
    }
    return copy_;
  }

  Copy Bare() {
    const int64_t half_bytes = scene_.tile_bytes() / 2;
    const int64_t address = half_bytes * random_.Between(0, 3);
    const bool loads = random_.OneIn(2);
    const int64_t cta = random_.Between(0, scene_.ctas - 1);
    const Buffer& global = random_.Among(scene_.buffers[Space::kGlobal]);
    if (random_.OneIn(2) || !global.has_whole_rows()) {
      const char* const own_register = random_.OneIn(3) ? "" : ", register = 16";
      const Space space = random_.OneIn(4) ? Space::kGlobal : Space::kShared;
      copy_.steps = {Cat("instruction = '", loads ? "ld." : "st.", space, ".b32', addresses = '",
                         address, " + 4 * thread'", own_register,
                         ", launched_threads = ", random_.Pick({1, 32, 64}))};
      return copy_;
    }
    if (global.address && random_.OneIn(2)) {
      const std::string map = Cat("at_", *global.address);
      copy_.declarations.insert(
          Cat("tensor_map.", map, " = { dtype = 'u32', address = ", *global.address, ", dims = [",
              scene_.columns, ", ", scene_.rows, "], strides = [", scene_.columns * kElementBytes,
              "], box = [", scene_.columns, ", ", scene_.rows / 2, "] }\n"));
      copy_.steps = {Cat(loads ? "tma_load" : "tma_store", " = '", map,
                         "', coords = [0, 0], smem = ", address)};
    } else if (!global.address && random_.OneIn(2)) {
      copy_.declarations.insert(global.Declaration());
      copy_.steps = {Cat(loads ? "tma_load" : "tma_store", " = '",
                         Map(global, scene_.rows / 2, false), "', at = [0, 0], smem = ", address)};
    } else {
      copy_.steps = {Cat("bulk_copy = ", half_bytes,
                         loads ? ", from = 'global', to = 'shared', to_offset = "
                               : ", from = 'shared', to = 'global', from_offset = ",
                         address)};
    }
    copy_.steps[0] += loads ? Receivers(cta, false) : "";
    copy_.steps[0] += Issuer(cta);
    copy_.signalled_bytes = half_bytes;
    return copy_;
  }

 private:
  bool Goes(Space from, Space to) const {
    return from_.buffer->space == from && to_.buffer->space == to;
  }
  const Spot* On(Space space) const {
    return from_.buffer->space == space ? &from_ : to_.buffer->space == space ? &to_ : nullptr;
  }
  bool StagesOverlap(const Buffer& buffer) const {
    return buffer.stages > 1 && buffer.stage_bytes < buffer.rows * buffer.pitch() * kElementBytes;
  }
  bool IsRagged(const Spot& spot) const {
    const Buffer& buffer = *spot.buffer;
    return buffer.has_symbolic_rows || buffer.rows % scene_.rows != 0 ||
           buffer.columns % scene_.columns != 0;
  }
  // An offset could not tell overlapping stages apart.
  bool SuitsEngine(const Buffer& shared) const {
    return shared.has_whole_rows() && shared.padding == 0 && !StagesOverlap(shared);
  }

  std::string Ends() const {
    return Cat("from = '", from_.buffer->name, "', to = '", to_.buffer->name, '\'');
  }
  std::string EndsAndStage() const {
    const std::string& stage = to_.buffer->stages > 1 ? to_.stage : from_.stage;
    return stage.empty() ? Ends() : Cat(Ends(), ", stage = '", stage, '\'');
  }
  static std::string Offset(const Spot& spot, int64_t bytes) {
    if (spot.stage.empty()) return Cat(bytes);
    return Cat('\'', spot.buffer->stage_bytes, " * (", spot.stage, ") + ", bytes, '\'');
  }
  // Any CTA may start any box of a multicast.
  std::string Issuer(int64_t cta) {
    if (scene_.ctas == 1) return "";
    return Cat(", cta = ", multicasts_ ? random_.Between(0, scene_.ctas - 1) : cta);
  }
  std::string Reduction() {
    return random_.OneIn(4) ? Cat(", reduce = '", random_.OneIn(4) ? "min" : "add", '\'') : "";
  }

  // The keys of a load that reaches `cta`, and perhaps others.
  std::string Receivers(int64_t cta, bool may_signal_pairs) {
    multicasts_ = scene_.ctas > 1 && random_.OneIn(2);
    const bool signals_pairs = may_signal_pairs && scene_.signals_pairs;
    const int64_t mask = 1 << cta | (multicasts_ ? random_.Between(0, (1 << scene_.ctas) - 1) : 0);
    for (int64_t receiver = 0; receiver < scene_.ctas; ++receiver) {
      if (mask >> receiver & 1) copy_.signalled_ctas.insert(receiver & (signals_pairs ? ~1 : ~0));
    }
    copy_.signalled_bytes = scene_.tile_bytes();
    return Cat(multicasts_ ? Cat(", multicast = ", mask) : "",
               signals_pairs ? ", cta_group = 2" : "");
  }

  std::string Map(const Buffer& global, int64_t box_rows, bool is_swizzled) {
    const std::string name = Cat("of_", global.name, '_', box_rows, is_swizzled ? "_sw" : "");
    copy_.declarations.insert(Cat("tensor_map.", name, " = { tensor = '", global.name,
                                  "', tile = [", box_rows, ", ", scene_.columns, ']',
                                  is_swizzled ? ", swizzle = '32B'" : "", " }\n"));
    return name;
  }

  void Tiled() {
    const Spot* const registers = On(Space::kRegisters);
    if (Goes(Space::kRegisters, Space::kRegisters) && from_.buffer->spread != to_.buffer->spread)
      return;
    if (Goes(Space::kRegisters, Space::kShared) && !from_.buffer->Spans(*to_.buffer)) return;
    const Spread& spread = registers ? *registers->buffer->spread : random_.Among(scene_.spreads);
    // With stages at both ends, a copy takes them all.
    if (from_.buffer->stages > 1 && to_.buffer->stages > 1) {
      if (from_.buffer->stages != to_.buffer->stages || StagesOverlap(*from_.buffer) ||
          StagesOverlap(*to_.buffer))
        return;
      from_.stage = to_.stage = "";
    }
    const bool has_rows = from_.buffer->has_whole_rows() && to_.buffer->has_whole_rows();
    if (Goes(Space::kGlobal, Space::kGlobal) && !from_.buffer->Spans(*to_.buffer)) return;
    const bool is_predicated = IsRagged(from_) || IsRagged(to_);
    std::string atom = "UniversalCopy";
    if (Goes(Space::kGlobal, Space::kShared) && !random_.OneIn(3))
      atom = Cat("SM80_CP_ASYNC_CACHEALWAYS", is_predicated && random_.OneIn(3) ? "_ZFILL" : "");
    atom += Cat("<uint", 32 * (has_rows ? spread.values : 1), "_t>");
    if (registers && On(Space::kShared) && spread.fits_ldmatrix && has_rows && !random_.OneIn(3))
      atom = registers == &to_ ? "SM75_U32x1_LDSM_N" : "SM90_U32x1_STSM_N";
    copy_.steps = {Cat(EndsAndStage(), ", atom = '", atom, '\'',
                       registers ? "" : ", " + spread.Keys(),
                       is_predicated ? ", predicated = true" : "")};
  }

  // Two steps, each of which moves half of the tile.
  void Raw() {
    const Spot* const registers = On(Space::kRegisters);
    const Spread& spread = registers ? *registers->buffer->spread : random_.Among(scene_.spreads);
    const bool is_async = Goes(Space::kGlobal, Space::kShared);
    if (spread.row.empty() || IsRagged(from_) || IsRagged(to_) || (!registers && !is_async) ||
        Goes(Space::kRegisters, Space::kRegisters))
      return Tiled();
    const auto addresses = [&](const Spot& spot) {
      return Cat("addresses = '", spot.buffer->ByteOf(spread.row, spread.column), '\'');
    };
    const Spot& memory = registers == &to_ ? from_ : to_;
    const std::string instruction =
        is_async ? Cat("cp.async.ca.shared.global 4', launched_threads = 64, from_",
                       addresses(from_), ", to_", addresses(to_))
                 : Cat(registers == &to_ ? "ld." : "st.", memory.buffer->space, ".b32', ",
                       addresses(memory));
    const std::string half = random_.OneIn(2) ? Cat('(', spread.row, ") / 4") : "warp";
    for (const int which : {0, 1}) {
      copy_.steps.push_back(Cat(EndsAndStage(), ", instruction = '", instruction, ", active = '",
                                half, " == ", which, '\''));
    }
  }

  void Tma() {
    const Spot& shared = *On(Space::kShared);
    const Buffer& global = *On(Space::kGlobal)->buffer;
    if (!SuitsEngine(*shared.buffer) || !global.has_whole_rows()) return;
    const bool loads = &shared == &to_;
    const int64_t boxes = random_.Pick({1, 1, 2});
    const std::string map =
        Map(global, scene_.rows / boxes, shared.buffer->arrangement == Arrangement::kSwizzled);
    const std::string corner =
        random_.OneIn(12) ? "4 * k + " : Cat(random_.Pick({0, 0, 0, 0, 4, scene_.rows}), " + ");
    const std::string delivery = loads ? Receivers(shared.cta, true) : Reduction();
    for (int64_t box = 0; box < boxes; ++box) {
      copy_.steps.push_back(Cat(loads ? "tma_load = '" : "tma_store = '", map, "', at = ['", corner,
                                box * scene_.rows / boxes, "', 0], ", loads ? "to" : "from", " = '",
                                shared.buffer->name,
                                "', offset = ", Offset(shared, box * scene_.tile_bytes() / boxes),
                                delivery, Issuer(shared.cta)));
    }
  }

  void Bulk() {
    const Spot& shared = *On(Space::kShared);
    const Spot& global = *On(Space::kGlobal);
    if (!IsDense(shared) || !IsDense(global) || IsRagged(global)) return Tma();
    const int64_t row = random_.Between(0, global.buffer->rows / scene_.rows - 1) * scene_.rows;
    const bool loads = &shared == &to_;
    const int64_t pieces = random_.Pick({1, 1, 2});
    const std::string delivery = loads ? Receivers(shared.cta, false) : Reduction();
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t bytes = scene_.tile_bytes() / pieces;
      copy_.steps.push_back(Cat("bulk_copy = ", bytes, ", ", Ends(), ", at = [",
                                row + piece * scene_.rows / pieces, ", 0], ", loads ? "to" : "from",
                                "_offset = ", Offset(shared, piece * bytes), delivery,
                                Issuer(shared.cta)));
    }
  }

  bool IsDense(const Spot& spot) const {
    return spot.buffer->arrangement == Arrangement::kRows && spot.buffer->padding == 0 &&
           spot.buffer->columns == scene_.columns && !StagesOverlap(*spot.buffer);
  }

  void BetweenCtas() {
    if (!IsDense(from_) || !IsDense(to_) || (from_.buffer->stages > 1 && to_.buffer->stages > 1))
      return;
    copy_.steps = {Cat("bulk_copy = ", scene_.tile_bytes(), ", ", Ends(),
                       ", from_offset = ", Offset(from_, 0), ", to_offset = ", Offset(to_, 0),
                       Issuer(from_.cta), ", to_cta = ", to_.cta)};
    copy_.signalled_ctas = {to_.cta};
    copy_.signalled_bytes = scene_.tile_bytes();
  }

  void ThroughTensorMemory() {
    const char* const atom =
        Goes(Space::kRegisters, Space::kTensorMemory)   ? "SM100_TMEM_STORE_32dp32b4x"
        : Goes(Space::kTensorMemory, Space::kRegisters) ? "SM100_TMEM_LOAD_32dp32b4x"
        : Goes(Space::kShared, Space::kTensorMemory)    ? "SM100_UTCCP_128dp128bit_1cta"
                                                        : nullptr;
    if (atom) copy_.steps = {Cat(EndsAndStage(), ", atom = '", atom, '\'')};
  }

  const Scene& scene_;
  Random& random_;
  Spot from_, to_;
  bool multicasts_ = false;
  Copy copy_;
};

}  // namespace

Copy DrawCopy(const Scene& scene, const Spot& from, const Spot& to, Random& random) {
  return CopyDraw(scene, random).Between(from, to);
}

Copy DrawBareCopy(const Scene& scene, Random& random) { return CopyDraw(scene, random).Bare(); }

}  // namespace atomcheck::campaign
