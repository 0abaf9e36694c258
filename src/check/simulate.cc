#include "src/check/simulate.h"

#include <algorithm>

#include "src/base/npy.h"
#include "src/check/decide.h"
#include "src/check/tensor_files.h"
#include "src/check/verify.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr Int kMostTrackedBits = Int{32} << 20;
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

// Read by some step before any step writes it.
bool IsSource(const Program& program, const Tensor& tensor) {
  const auto first = std::ranges::find_if(program.steps, [&](const Step& step) {
    return step.from == tensor.name || step.to == tensor.name;
  });
  return first != program.steps.end() && first->from == tensor.name;
}

std::optional<Assignment> Counterexample(const Requirement& requirement, Solver& solver) {
  const bool is_small =
      CountPoints(VariablesIn(ExpressionsOf(requirement.claim))) <= kMostEnumeratedPoints;
  if (is_small && CanEnumerate(requirement.claim, {})) return Enumerate(requirement.claim, {});
  const Decision decision = Decider{solver}.Decide(requirement);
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
                      const Settings& settings) {
  Document document = ReadDocument(text, {architecture, SymbolValues(settings)});
  std::vector<std::string> flags;
  flags.reserve(document.symbols.size());
  for (const Expr& symbol : document.symbols) flags.push_back(Cat("--set ", symbol, "=N"));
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
      if (const std::optional<Assignment> found =
              At(requirement.location, [&] { return Counterexample(requirement, solver); })) {
        faults.push_back({requirement.consequence, FindingOf(part, requirement, {}, *found)});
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
  for (Input& input : inputs_) {
    CheckName(input.name);
    if (&input != InputFor(input.name)) throw InputError(Cat('`', input.name, "` is loaded twice"));
    const bool is_space = !program_.FindTensor(input.name);
    if (is_space && input.path.ends_with(".npy") && IsNpy(input.contents)) {
      input.contents = std::string(ParseNpy(input.contents).data);
    }
  }
  if (const Input* registers = InputFor("registers")) {
    const int64_t bytes = std::ssize(registers->contents);
    if (bytes % program_.threads != 0 || bytes / program_.threads < program_.register_file_bytes) {
      throw InputError(
          Cat(registers->path, " has ", bytes, " bytes, which do not split evenly into ",
              Count(program_.threads, "thread"), " of at least ", program_.register_file_bytes));
    }
    program_ = Place(document, settings, bytes / program_.threads);
  }
  faults_ = FindFaults(program_);
  if (!faults_.empty()) return;
  if (MovedBits(program_) > kMostMovedBits)
    throw InputError("this moves more than 128 GiB, which is too much to simulate");
  tracks_origins_ = MovedBits(program_) <= kMostTrackedBits;
}

const Input* Simulation::InputFor(std::string_view name) const {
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

Images Simulation::InitialImages() const {
  const BySpace<int64_t> bytes = ImageBytes(program_);
  Images images;
  for (const Space space : kSpaces) {
    if (const Input* input = InputFor(ToString(space))) images[space] = input->contents;
    images[space].resize(std::max(bytes[space], std::ssize(images[space])));
  }
  for (const Tensor& tensor : program_.tensors) {
    if (!InputFor(tensor.name) && !InputFor(ToString(tensor.space)) && IsSource(program_, tensor)) {
      FillWithIndexes(program_, tensor, images[tensor.space]);
    }
  }
  for (const Input& input : inputs_) {
    const Tensor* tensor = program_.FindTensor(input.name);
    try {
      if (tensor) LoadTensor(program_, *tensor, input.contents, images[tensor->space]);
    } catch (const InputError& error) {
      throw InputError(Cat("cannot load ", input.path, ": ", error.what()));
    }
  }
  return images;
}

void Simulation::Run(const std::function<void(const MovedRun&)>& on_run) {
  machine_.emplace(program_, InitialImages(), tracks_origins_);
  machine_->on_run = on_run;
  machine_->Run();
  machine_->on_run = {};
}

std::string Simulation::Save(const std::string& name, bool as_npy) const {
  if (const Tensor* tensor = program_.FindTensor(name)) {
    return SaveTensor(program_, *tensor, machine().images()[tensor->space], as_npy);
  }
  const Input* loaded = InputFor(name);
  const std::string& image = machine().images()[ParseSpelling<Space>(name, "space")];
  const int64_t bytes = std::ssize(loaded ? loaded->contents : image);
  return (as_npy ? NpyHeader("|u1", {bytes}) : "").append(image, 0, bytes);
}

}  // namespace atomcheck
