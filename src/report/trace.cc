#include <algorithm>
#include <map>

#include "src/report/holdings.h"
#include "src/report/places.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {
namespace {

constexpr size_t kMostHops = 200;

struct Spot {
  Space space;
  int64_t bit;
  auto operator<=>(const Spot&) const = default;
};

const Tensor& TensorOf(const Program& program, std::string_view name) {
  if (const Tensor* tensor = program.FindTensor(name)) return *tensor;
  for (const Step& step : program.steps) {
    if (name.empty() && !step.from.empty()) return *program.FindTensor(step.from);
  }
  throw InputError(
      Cat("--trace takes an element such as sA(8,0) or a byte such as shared+32, and there is no "
          "tensor `",
          name, '`'));
}

// "sA(8,0)", "sA[8,0]", "8,0" for the first source tensor, or "shared+32".
Spot ParseElement(const Program& program, std::string_view text) {
  Scanner scanner(text);
  const std::string_view name = scanner.Name();
  if (!program.FindTensor(name) && scanner.Accept("+")) {
    const Spot spot{ParseSpelling<Space>(name, "space"), CheckedMul(scanner.Number(), kByteBits)};
    scanner.ExpectEnd();
    return spot;
  }
  const Tensor& tensor = TensorOf(program, name);
  const std::string_view closing = scanner.Accept("(") ? ")" : scanner.Accept("[") ? "]" : "";
  std::vector<Expr> coordinate;
  do {
    coordinate.emplace_back(scanner.Number());
  } while (scanner.Accept(","));
  scanner.Expect(closing);
  scanner.ExpectEnd();
  if (coordinate.size() != tensor.shape().size() || !AllBelow(coordinate, tensor.shape()).Is(1)) {
    throw InputError(Cat(text, " is outside ", tensor.name, ", whose shape is (",
                         Join(tensor.shape(), ","), ')'));
  }
  if (tensor.in_memory())
    return {tensor.space, ConcreteValue(tensor.BitAddress(coordinate), "an address")};
  const ElementWalk walk = WalkElements(program, tensor);
  const auto table =
      Tabulate(walk.variables, {AllEqual(walk.coordinate, coordinate), walk.address_bits});
  const auto holder = std::ranges::find(table[0], 1);
  if (holder == table[0].end()) throw InputError(Cat("no thread holds ", text));
  return {tensor.space, table[1][holder - table[0].begin()]};
}

// Follows copies of one bit. A step's reads all see what was there before it.
class Follower {
 public:
  Follower(const Program& program, Spot start)
      : program_(program), start_(start), places_(program) {
    since_[start] = {-1, 0};
  }

  void See(const MovedRun& run) {
    if (run.block != block_) StartBlock(run.block);
    const Move& move = run.move;
    const auto last = since_.lower_bound({move.from, run.from_bit + move.run_bits});
    std::vector<Spot> arrivals;
    for (auto held = since_.lower_bound({move.from, run.from_bit}); run.reads && held != last;
         ++held) {
      const auto [written_step, lost_step] = held->second;
      const auto step = static_cast<int64_t>(run.step);
      if (written_step == step || (lost_step != 0 && lost_step - 1 < step)) continue;
      arrivals.push_back({move.to, run.to_bit + held->first.bit - run.from_bit});
      if (hops_.size() == kMostHops) continue;
      hops_.push_back(Cat("  step ", run.step + 1, " (", program_.steps[run.step].title, ")",
                          run.block == 0 ? "" : Cat(", block ", run.block), ": ",
                          places_.Full(move.from, held->first.bit), " -> ",
                          places_.Full(move.to, arrivals.back().bit), '\n'));
    }
    const auto end = since_.lower_bound({move.to, run.to_bit + move.run_bits});
    for (auto lost = since_.lower_bound({move.to, run.to_bit}); lost != end; ++lost) {
      if (lost->second.second == 0) lost->second.second = static_cast<int64_t>(run.step) + 1;
    }
    for (const Spot& spot : arrivals) since_[spot] = {run.step, 0};
  }

  std::string Text() {
    return Cat("starts at ", places_.Full(start_.space, start_.bit), '\n',
               hops_.empty() ? "  no step moves it\n" : Join(hops_, ""));
  }

 private:
  void StartBlock(int64_t block) {
    block_ = block;
    since_ = {{start_, {-1, 0}}};
  }

  const Program& program_;
  Spot start_;
  Places places_;
  int64_t block_ = -1;
  // The step that put the bit there, and one more than the step that overwrote it, or 0.
  std::map<Spot, std::pair<int64_t, int64_t>> since_;
  std::vector<std::string> hops_;
};

}  // namespace

uint64_t GlobalAddressOf(const Program& program, std::string_view element) {
  if (!program.FindTensor(Scanner(element).Name()))
    throw InputError(Cat(
        "in a kernel, --trace takes an element of a global tensor, such as A(3,8), not ", element));
  return ParseElement(program, element).bit / kByteBits;
}

std::string TraceText(const Simulation& simulation, std::string_view element) {
  Spot start = ParseElement(simulation.program(), element);
  if (simulation.tracks_origins()) {
    const Origin origin = simulation.machine().origins().Of(start.space, start.bit);
    if (origin.kind != Origin::Kind::kCopied) {
      return Cat(element,
                 " is not a copy of anything: ", Places(simulation.program()).Brief(origin), '\n');
    }
    start = {origin.space, origin.bit};
  }
  Follower follower(simulation.program(), start);
  std::vector<CompiledMove> moves = CompiledMove::AllOf(simulation.program());
  for (int64_t block = Product(simulation.program().Grid()); block-- > 0;) {
    for (CompiledMove& move : moves)
      move.ForEachRun(block, [&](const MovedRun& run) { follower.See(run); });
  }
  return Cat(element, ' ', follower.Text());
}

}  // namespace atomcheck
