#include "src/simulate/simulate.h"

#include <algorithm>

#include "src/base/npy.h"
#include "src/ir/tensor_memory.h"
#include "src/lower/lower.h"
#include "src/simulate/tensor_files.h"
#include "src/verify/decide.h"
#include "src/verify/verify.h"

namespace atomcheck {
namespace {

constexpr Int kMostTrackedBits = Int{32} << 20;
// Each takes 32 bytes.
constexpr Int kMostOriginRecords = 1 << 20;
constexpr Int kMostMovedBits = Int{1} << 40;
// Beyond this, asking Z3 is quicker than trying every point.
constexpr Int kMostEnumeratedPoints = 1 << 18;

Int MovedBits(const Program& program) {
  Int bits = 0;
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) {
      const Int points = std::min(CountPoints(move.index), kMostMovedBits);
      bits += points * move.run_bits * std::min<Int>(Product(program.Grid()), kMostMovedBits);
    }
  }
  return bits;
}

bool CanTrackOrigins(const Program& program) {
  BySpace<Bounds> written;
  for (const Step& step : program.steps) {
    for (const Move& move : step.moves) {
      const Bounds& bits = move.to_bit.bounds();
      Bounds& all = written[move.to];
      all = {all.high == 0 ? bits.low : std::min(all.low, bits.low),
             std::max(all.high, bits.high + move.run_bits)};
    }
  }
  const auto is_small = [&](Int bits) { return bits / GranuleBits(program) <= kMostOriginRecords; };
  Int span_bits = 0;
  for (const Space space : kSpaces) span_bits += written[space].high - written[space].low;
  return MovedBits(program) <= kMostTrackedBits &&
         (is_small(span_bits) || is_small(MovedBits(program)));
}

// Turns the symbols into the modes of a grid, whose blocks do nothing where an assumption is
// broken.
void RunForEachValue(Program& program) {
  if (Product(program.Grid()) > 1)
    throw InputError("--each cannot go with a tensor that is already cut into tiles");
  std::vector<Expr> block;
  Substitution values;
  for (const Expr& symbol : std::exchange(program.symbols, {})) {
    block.push_back(Expr::Index("block", CountPoints({symbol})));
    values.emplace_back(symbol, symbol.bounds().low + block.back() * symbol.variable().step);
  }
  for (Step& step : program.steps) {
    step.block = block;
    step.stays_on_chip = false;
    for (Move& move : step.moves) {
      move.guard = move.guard && program.assumed;
      for (Expr* part : {&move.guard, &move.reads, &move.defined, &move.from_bit, &move.to_bit,
                         &move.reader, &move.writer})
        *part = Substitute(*part, values);
    }
  }
}

template <typename Load>
decltype(auto) Loading(const Input& input, Load load) {
  try {
    return load();
  } catch (const InputError& error) {
    throw InputError(Cat("cannot load ", input.file.name(), ": ", error.what()));
  }
}

// Read by some step before any step writes it.
bool IsSource(const Program& program, const Tensor& tensor) {
  const auto first = std::ranges::find_if(program.steps, [&](const Step& step) {
    return step.from == tensor.name || step.to == tensor.name;
  });
  return first != program.steps.end() && first->from == tensor.name;
}

std::optional<Assignment> Counterexample(const Requirement& requirement, const Domain& domain,
                                         Solver& solver) {
  const bool is_small =
      CountPoints(VariablesIn(ExpressionsOf(requirement.claim))) <= kMostEnumeratedPoints;
  if (is_small && CanEnumerate(requirement.claim, domain))
    return Enumerate(requirement.claim, domain);
  const Decision decision = Decider{solver, domain}.Decide(requirement);
  if (decision.proved()) return std::nullopt;
  if (decision.refuted()) return decision.refuted()->smallest;
  throw InputError(Cat("this is too large to check for `", requirement.rule, "` before running it"),
                   requirement.location);
}

}  // namespace

Settings SymbolValues(Settings settings) {
  std::erase_if(settings, [](const auto& entry) {
    return entry.first == "shared.stage" || entry.first.ends_with(".address");
  });
  return settings;
}

Document ReadConcrete(std::string_view text, const std::string& architecture,
                      const Settings& settings, const std::vector<std::string>& swept) {
  Document document = ReadDocument(text, {architecture, SymbolValues(settings)});
  std::vector<std::string> flags;
  for (const std::string& name : swept) {
    if (!document.scope.contains(name)) throw InputError(Cat("there is no symbol `", name, '`'));
  }
  for (const Expr& symbol : document.symbols) {
    if (!std::ranges::contains(swept, symbol.variable().name))
      flags.push_back(Cat("--set ", symbol, "=N"));
  }
  if (!flags.empty()) {
    throw InputError("a run needs a value for each symbol: " + Join(flags, " "),
                     document.source.LocationOf("symbols"));
  }
  for (const Located<Expr>& assumption : document.assumptions) {
    if (assumption.value.Is(0))
      throw InputError("the values given break this assumption", assumption.location);
  }
  return document;
}

Program Place(const Document& document, const Settings& settings,
              int64_t least_register_file_bytes) {
  for (const auto& [name, value] : settings) {
    const bool names_tensor = std::ranges::any_of(document.tensors, [&](const TensorDecl& tensor) {
      return tensor.space != Space::kRegisters && name == tensor.name + ".address";
    });
    if (name.ends_with(".address") && (!names_tensor || value < 0)) {
      throw InputError(Cat('`', name, "` must name a tensor in memory, and be 0 or more"));
    }
  }
  return Lower(document, {true, settings, least_register_file_bytes});
}

std::vector<Fault> FindFaults(const Program& program) {
  Solver solver;
  std::vector<Fault> faults;
  for (const Part& part : program.parts) {
    for (const Requirement& requirement : part.requirements) {
      if (requirement.consequence == Consequence::kWrongResult) continue;
      if (const std::optional<Assignment> found = At(requirement.location, [&] {
            return Counterexample(requirement, {program.symbols, program.assumed}, solver);
          })) {
        faults.push_back(
            {requirement.consequence, FindingOf(part, requirement, program.symbols, *found)});
      }
    }
  }
  for (const Tensor& tensor : program.tensors) {
    if (!faults.empty() || !tensor.in_memory() || ConcreteValue(tensor.FirstBit(), "a layout") >= 0)
      continue;
    throw InputError(Cat(tensor.name, " reaches below address 0"), tensor.location);
  }
  return faults;
}

Simulation::Simulation(const Document& document, const Settings& settings,
                       std::vector<Input> inputs)
    : inputs_(std::move(inputs)), program_(Place(document, settings)) {
  for (const Input& input : inputs_) {
    CheckName(input.name);
    if (&input != InputFor(input.name)) throw InputError(Cat('`', input.name, "` is loaded twice"));
  }
  if (Input* registers = InputFor("registers")) {
    const int64_t bytes =
        Loading(*registers, [&] { return LoadImage(registers->file, loaded_registers_); });
    if (bytes % program_.threads != 0 || bytes / program_.threads < program_.register_file_bytes) {
      throw InputError(
          Cat(registers->file.name(), " has ", bytes, " bytes, which do not split evenly into ",
              Count(program_.threads, "thread"), " of at least ", program_.register_file_bytes));
    }
    program_ = Place(document, settings, bytes / program_.threads);
  }
  faults_ = FindFaults(program_);
  if (!faults_.empty()) return;
  if (!program_.symbols.empty()) RunForEachValue(program_);
  if (MovedBits(program_) > kMostMovedBits)
    throw InputError("this moves more than 128 GiB, which is too much to simulate");
  tracks_origins_ = CanTrackOrigins(program_);
}

Input* Simulation::InputFor(std::string_view name) {
  const auto found = std::ranges::find(inputs_, name, &Input::name);
  return found == inputs_.end() ? nullptr : &*found;
}

void Simulation::CheckName(const std::string& name) const {
  const auto spaces = Spellings(Space{});
  std::vector<std::string> names(spaces.begin(), spaces.end());
  for (const Tensor& tensor : program_.tensors) names.push_back(tensor.name);
  if (!std::ranges::contains(names, name)) {
    throw InputError(
        Cat("there is no tensor or space `", name, "`; there are ", Join(names, ", ")));
  }
}

void Simulation::DoubtShortImage(const Tensor& source) {
  const std::optional<int64_t> loaded_bytes = loaded_bytes_[source.space];
  if (!loaded_bytes) return;
  const Int end_bytes =
      CeilDiv<Int>(ImageBit(source.space, source.EndBit() - 1).bounds().high + 1, kByteBits);
  if (end_bytes <= *loaded_bytes) return;
  doubts_.push_back(Cat(InputFor(ToString(source.space))->file.name(), ": it has ",
                        Count(*loaded_bytes, "byte"), ", but ", source.name, " ends at byte ",
                        end_bytes, ": the rest is taken as zeros"));
}

Images Simulation::InitialImages() {
  const BySpace<int64_t> bytes = ImageBytes(program_);
  Images images;
  for (const Space space : kSpaces) {
    Input* const input = InputFor(ToString(space));
    const int64_t file_bytes =
        input ? std::min(input->file.BytesLeft().value_or(0), kLargestImageBytes) : 0;
    images[space] = ZeroBytes(std::max(bytes[space], file_bytes));
    if (input && space == Space::kRegisters) {
      images[space] = loaded_registers_;
    } else if (input) {
      loaded_bytes_[space] = Loading(*input, [&] { return LoadImage(input->file, images[space]); });
    }
  }
  for (const Tensor& tensor : program_.tensors) {
    if (InputFor(tensor.name) || !IsSource(program_, tensor)) continue;
    InputFor(ToString(tensor.space)) ? DoubtShortImage(tensor)
                                     : FillWithIndexes(program_, tensor, images[tensor.space]);
  }
  for (Input& input : inputs_) {
    const Tensor* tensor = program_.FindTensor(input.name);
    if (!tensor) continue;
    const auto load = [&] {
      return LoadTensor(program_, *tensor, input.file, images[tensor->space]);
    };
    for (const std::string& doubt : Loading(input, load))
      doubts_.push_back(Cat(input.file.name(), ": ", doubt));
  }
  inputs_.clear();
  return images;
}

void Simulation::Run(const std::function<void(int64_t blocks_done)>& on_progress) {
  machine_.emplace(program_, InitialImages(), tracks_origins_);
  machine_->on_progress = on_progress;
  machine_->Run();
}

void Simulation::Save(const std::string& name, bool as_npy, const ByteSink& write) const {
  if (const Tensor* tensor = program_.FindTensor(name))
    return SaveTensor(program_, *tensor, machine().images()[tensor->space], as_npy, write);
  const auto space = ParseSpelling<Space>(name, "space");
  const std::string_view image = machine().images()[space];
  const int64_t bytes = loaded_bytes_[space].value_or(std::ssize(image));
  if (as_npy) write(NpyHeader("|u1", {bytes}));
  write(image.substr(0, bytes));
}

}  // namespace atomcheck
