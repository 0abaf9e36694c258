// The history of a document's steps: each access in its region, with its elements, over one set of
// block variables.
#include "src/contents/history.h"

#include <algorithm>

#include "src/lower/context.h"
#include "src/lower/tensors.h"

namespace atomcheck {
namespace {

// Waiving any other rule may let a step reach other bytes than those of its elements.
bool StepsKeepToTheirElements(const Document& document) {
  static constexpr std::array kHarmless = {
      Rule::kBankConflict,    Rule::kCuteRefuses, Rule::kTmaUnwise,
      Rule::kTmaRounding,     Rule::kStaleRead,   Rule::kMissingBarrier,
      Rule::kUnsupportedArch, Rule::kNotCovered,  Rule::kExpectTx};
  return std::ranges::all_of(document.allowed,
                             [](Rule rule) { return std::ranges::contains(kHarmless, rule); });
}

std::optional<Subject> AnchorOfTensor(const Document& document, const std::string& name) {
  const TensorDecl& decl = *std::ranges::find(document.tensors, name, &TensorDecl::name);
  if (decl.address_bytes || decl.space == Space::kRegisters) return std::nullopt;
  return Subject::OfTensor(name);
}

// The symbols that stand for a pointer, and not for an index.
std::vector<Expr> PointersIn(const Expr& address) {
  std::vector<Expr> symbols = VariablesIn({address});
  std::erase_if(symbols,
                [](const Expr& symbol) { return symbol.bounds().high < kLargestSymbol / 2; });
  return symbols;
}

// The first map, as declared or as replaced, whose address has one of the pointers.
Subject FirstUserOf(const Document& document, const std::vector<Expr>& pointers) {
  const auto uses = [&](const MapDecl& decl) {
    return decl.tensor.empty() && !Mentioned(pointers, {decl.map.address_bytes}).empty();
  };
  if (const auto first = std::ranges::find_if(document.maps, uses); first != document.maps.end())
    return Subject::OfMap(first->map.name);
  const auto first = std::ranges::find_if(document.steps, [&](const StepDecl& step) {
    const auto* replace = std::get_if<ReplaceStep>(&step.action);
    return replace && uses(replace->result);
  });
  return Subject::OfStep(first - document.steps.begin());
}

std::optional<Subject> AnchorOfMap(const Document& document, const MapDecl& decl) {
  if (!decl.tensor.empty()) return AnchorOfTensor(document, decl.tensor);
  if (!decl.source.Find("address")) return Subject::OfMap(decl.map.name);
  const std::vector<Expr> pointers = PointersIn(decl.map.address_bytes);
  if (pointers.empty()) return std::nullopt;
  return FirstUserOf(document, pointers);
}

Region RegionOf(const Document& document, size_t step, const Access& access) {
  const StepDecl& decl = document.steps[step];
  Region region{access.space, access.cta};
  const auto* tma = std::get_if<TmaStep>(&decl.action);
  if (tma && access.space == Space::kGlobal) {
    region.anchor = AnchorOfMap(document, document.MapBefore(step, tma->map));
  } else if (const std::string& name = decl.tensor(access.side()); !name.empty()) {
    region.anchor = AnchorOfTensor(document, name);
  }
  return region;
}

std::vector<Expr> BlockVariables(const Program& program) {
  std::vector<Expr> block;
  for (const int64_t extent : program.Grid())
    block.push_back(Expr::Index(Cat("block", block.size()), extent));
  return block;
}

// A step's own block variables as the grid's, and which blocks of the grid run the step.
struct InGrid {
  Substitution block;
  Expr runs = true;

  InGrid(const Step& step, const std::vector<Expr>& grid) {
    for (size_t i = 0; i < grid.size() && !step.stays_on_chip; ++i) {
      const int64_t extent = i < step.block.size() ? ExtentOf(step.block[i]) : 1;
      if (i < step.block.size()) block.emplace_back(step.block[i], grid[i]);
      if (extent < ExtentOf(grid[i])) runs = runs && grid[i] < extent;
    }
  }

  void Move(Access& access) const {
    access.guard = runs && Substitute(access.guard, block);
    access.bit = Substitute(access.bit, block);
  }

  void Move(Transfer& transfer, const std::vector<Expr>& grid) const {
    transfer.block = grid;
    transfer.block_exists = runs && Substitute(transfer.block_exists, block);
    transfer.coordinate = Substitute(transfer.coordinate, block);
    for (Expr* expr : {&transfer.guard, &transfer.reads, &transfer.defined,
                       &transfer.bit_in_element, &transfer.from.bit, &transfer.to.bit})
      *expr = Substitute(*expr, block);
    for (View* view : {&transfer.from.view, &transfer.to.view})
      view->origin = Substitute(view->origin, block);
  }
};

class HistoryBuilder {
 public:
  explicit HistoryBuilder(const Context& context)
      : context_(context),
        program_(context.program),
        labels_are_proved_(StepsKeepToTheirElements(context.document)),
        history_{.grid = {program_, BlockVariables(program_)}, .fills = context.fills.all()},
        placed_(program_.steps.size()) {}

  History Run() && {
    for (TileFill& fill : history_.fills) {
      for (PlacedTransfer& placed : fill.parts) {
        InGrid(program_.steps[placed.step], history_.grid.block)
            .Move(placed.transfer, history_.grid.block);
        placed_[placed.step].emplace_back(&fill, &placed);
      }
    }
    for (size_t step = 0; step < program_.steps.size(); ++step) AddUses(step);
    for (const Tensor& tensor : program_.tensors) AddFootprint(tensor);
    return std::move(history_);
  }

 private:
  void AddUses(size_t number) {
    const Step& step = program_.steps[number];
    const InGrid in_grid(step, history_.grid.block);
    const size_t first = history_.uses.size();
    for (size_t i = 0; i < step.accesses.size(); ++i) {
      const Access& access = step.accesses[i];
      Use& use =
          history_.uses.emplace_back(Touch{.access = access,
                                           .region = RegionOf(context_.document, number, access),
                                           .moment = context_.moments.at(number)[i],
                                           .location = step.location});
      if (access.writes() && !step.moves.empty()) use.treatment = Treatment::Of(step.moves[0]);
      use.named = program_.FindTensor(step.tensor(access.side()));
      in_grid.Move(use.access);
    }
    // A step has a transfer for each receiver, and its accesses start with a read and a write for
    // each.
    for (const auto& [fill, placed] : placed_[number]) {
      size_t read = first;
      while (history_.uses.at(read + 1).access.cta != placed->contribution.to_cta) read += 2;
      for (const size_t i : {read, read + 1}) Attach(*fill, placed->transfer, history_.uses[i]);
    }
  }

  void Attach(const TileFill& fill, const Transfer& transfer, Use& use) const {
    use.fill = &fill;
    use.transfer = &transfer;
    use.location = transfer.location;
    if (transfer.has_stand_in && use.access.space == Space::kGlobal) return;
    const View& view = transfer.end(use.access.side()).view;
    use.label = Label{view.tensor, transfer.index.back(), view.Locate(transfer.coordinate),
                      transfer.bit_in_element, labels_are_proved_};
  }

  void AddFootprint(const Tensor& tensor) {
    if (!IsBlockMemory(tensor.space) || !tensor.layout.Concrete() ||
        !tensor.layout.offset.constant())
      return;
    const bool is_fixed = !AnchorOfTensor(context_.document, tensor.name);
    Tensor placed = tensor;
    if (!is_fixed) placed.base_bytes = 0;
    const auto [first_byte, end_byte] = At(tensor.location, [&] { return BytesTaken(placed); });
    history_.footprints[&tensor] = {first_byte, end_byte, is_fixed};
  }

  const Context& context_;
  const Program& program_;
  bool labels_are_proved_;
  History history_;
  std::vector<std::vector<std::pair<const TileFill*, const PlacedTransfer*>>> placed_;  // By step.
};

}  // namespace

void RequireBetweenSteps(Context& context, std::vector<Part>& step_parts) {
  const History history = HistoryBuilder(context).Run();
  RequireFillsComplete(history, step_parts);
  RequireStoresLoaded(history, step_parts);
  RequireNoRaces(history, step_parts);
  RequireReadOnlyWhereCached(history, step_parts);
  RequireNoClobbering(history, step_parts);
  RequireRoom(history, step_parts);
  for (const std::string& words : WarnOfStaleReads(history, step_parts))
    context.program.Assume(words);
  StateWhatIsGranted(context, history.uses);
}

}  // namespace atomcheck
