#include "src/import/pasted/pasted.h"

#include <algorithm>
#include <ranges>

#include "src/catalogue/tables.h"
#include "src/import/pasted/ck_transpose.h"
#include "src/import/pasted/items.h"
#include "src/import/pasted/log_lines.h"
#include "src/import/pasted/mlir_lines.h"
#include "src/import/pasted/pasted_copy.h"
#include "src/import/pasted/tma_dump.h"
#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"
#include "src/notation/thread_layout.h"

namespace atomcheck {
namespace {

using Kind = PastedItem::Kind;

constexpr int64_t kGuessedElementBits = 16;

// With what the options add to it.
PrintedLayout ReadItem(const PastedItem& item, const ImportOptions& options) {
  std::string_view text = item.text;
  if (text.ends_with(':')) text.remove_suffix(1);
  const int64_t bits = options.type.empty() ? kGuessedElementBits : FindType(options.type).bits;
  PrintedLayout printed = ReadPrintedLayout(text, {options.shape, bits});
  if (!options.type.empty()) printed.type = options.type;
  if (!printed.swizzle_unit) printed.swizzle_unit = options.swizzle_unit;
  return printed;
}

// 8 for "?{div=8}" or "?{i32 div=8}", and 1 for "?".
int64_t DivisorOf(std::string_view unknown) {
  if (!unknown.contains("div")) return 1;
  Scanner scanner(unknown);
  scanner.SkipPast("div");
  scanner.Expect("=");
  const int64_t divisor = scanner.Number();
  if (divisor < 1 || divisor > kLargestSymbol) throw InputError("a divisor must be from 1 to 2^40");
  return divisor;
}

// That each unknown stride steps past the modes before it. The text says nothing of how its
// unknowns are related, and almost any tensor has this.
std::vector<Expr> StridesApart(const TensorLayout& layout) {
  std::vector<SymbolicLeaf> leaves = layout.leaves();
  std::ranges::stable_partition(
      leaves, [](const SymbolicLeaf& leaf) { return leaf.stride.constant().has_value(); });
  std::vector<Expr> conditions;
  Expr reach = 0;
  for (const SymbolicLeaf& leaf : leaves) {
    const std::optional<Int> known = leaf.stride.constant();
    if (!known && !(reach < leaf.stride).Is(1)) conditions.push_back(reach < leaf.stride);
    reach = reach + (leaf.extent - 1) * (known ? Expr(Abs(*known)) : leaf.stride);
  }
  return conditions;
}

class Paste {
 public:
  Paste(const std::vector<PastedItem>& items, const ImportOptions& options, ImportDraft& out)
      : items_(items), options_(options), out_(out) {}

  // Empty unless a layout is for another family than NVIDIA's.
  const std::string& architecture() const { return architecture_; }

  void Run() {
    ForEach(Kind::kLayout, [&](const PastedItem& item, const std::string&) { ImportLayout(item); });
    if (!assumptions_.empty()) {
      out_.Ask(
          "The text does not say how its `?` are related, so each unknown stride is taken to step "
          "past the other modes. Is that so?");
      out_.document().Assume(assumptions_);
    }
    bool has_step = false;
    ForEach(Kind::kBlock, [&](const PastedItem& item, const std::string& suffix) {
      has_step |= ImportPrintedBlock(item.text, {item.origin, suffix, tensors_, options_}, out_);
    });
    if (tensors_.empty() || has_step) return;
    out_.Ask(
        "A layout alone is checked only for giving each element a place of its own, or a thread. "
        "Which copy uses it? Add it as a step, for alignment, bounds and banks.");
  }

 private:
  // The suffix numbers the items of this kind, if there are several.
  void ForEach(Kind kind,
               const std::function<void(const PastedItem&, const std::string& suffix)>& import) {
    const bool are_several = std::ranges::count(items_, kind, &PastedItem::kind) > 1;
    int64_t number = 0;
    for (const PastedItem& item : items_) {
      if (item.kind == kind)
        At(item.origin, [&] { import(item, are_several ? ToString(++number) : ""); });
    }
  }

  std::string Unique(const std::string& wanted) const {
    std::string name = wanted;
    for (int i = 2; std::ranges::contains(Spellings(Space{}), name) ||
                    std::ranges::contains(tensors_, name, &PastedTensor::name);
         ++i)
      name = Cat(wanted, '_', i);
    return name;
  }

  void ImportLayout(const PastedItem& item) {
    PrintedLayout printed;
    try {
      printed = ReadItem(item, options_);
      TypeOf(printed);
    } catch (const InputError& error) {
      // A module has many attributes, and one that is not known should not hide the rest.
      if (items_.size() == 1 || !LooksLikeMlir(item.text)) throw;
      return out_.Miss({Rule::kNotBijective, Subject::OfLine(item.origin.line), error.what()});
    }
    if (architecture_.empty()) architecture_ = printed.architecture;
    const bool is_over_threads =
        IsFormulaLayout(printed.text) && ParseFormula(printed.text).results.size() > 1;
    if (is_over_threads) printed.space = Space::kRegisters;
    const Space space =
        printed.space.value_or(printed.swizzle.bits != 0 ? Space::kShared : Space::kGlobal);
    const char* usual_name = space == Space::kRegisters ? "fragment" : "tensor";
    TensorDecl tensor{.name = Unique(item.name.empty() ? usual_name : item.name),
                      .space = space,
                      .type = TypeOf(printed),
                      .align_bytes = space == Space::kTensorMemory ? 0 : printed.align_bytes};
    if (space == Space::kRegisters) {
      const Tiling tiling = ThreadLayoutOf(printed, options_.shape);
      tensor.tiling = TvAndTiler{tiling.tv, tiling.tiler, tiling.map};
    } else {
      tensor.layout = WithSymbols(printed, tensor, item.origin);
    }
    AskAboutGuesses(printed, tensor);
    out_.document().Add(tensor, {item.origin});
    if (printed.linear) out_.KeepLinear(tensor.name, *printed.linear);
    tensors_.push_back({tensor.name, space});
  }

  static const ElementType& TypeOf(const PrintedLayout& printed) {
    const int64_t bits = printed.element_bits;
    const ElementType& type = FindType(
        printed.type.empty() ? UsualTypeOf(bits == 0 ? kGuessedElementBits : bits) : printed.type);
    if (bits != 0 && type.pitch_bits != bits)
      throw InputError(
          Cat("the text has ", bits, "-bit elements, and ", type.name, " has ", type.bits));
    return type;
  }

  // Declares a symbol for each `?`.
  TensorLayout WithSymbols(PrintedLayout printed, const TensorDecl& tensor, Location origin) {
    const NamedUnknowns named = NameUnknowns(printed.text, tensor.name);
    printed.text = named.text;
    Scope scope;
    for (const auto& [name, unknown] : named.symbols) {
      scope[name] = SizeSymbol(name, DivisorOf(unknown));
      out_.document().AddSymbol(scope[name], origin);
    }
    TensorLayout layout = ParseTensorLayout(printed.CuteText(tensor.type.pitch_bits), scope);
    std::ranges::copy(StridesApart(layout), std::back_inserter(assumptions_));
    return layout;
  }

  void AskAboutGuesses(const PrintedLayout& printed, const TensorDecl& tensor) {
    if (!printed.space) {
      out_.Ask(Cat("Which space is ", tensor.name, " in? The text does not tell, and ",
                   tensor.space, " is a guess."));
    }
    for (const std::string& question : printed.questions) out_.Ask(question);
    for (const std::string& remark : printed.remarks) out_.Remark(Cat(tensor.name, ": ", remark));
    if (printed.type.empty() && printed.element_bits == 0) {
      out_.Ask(Cat("What is the element type? The text does not tell, and ", tensor.type.name,
                   " is a guess. Give --type."));
    }
    const Swizzle& swizzle = printed.swizzle;
    if (swizzle.bits != 0 && !printed.swizzle_unit) {
      out_.Ask(Cat("Does S<", swizzle.bits, ',', swizzle.base, ',', swizzle.shift,
                   "> count elements or bytes? The text does not tell, and elements is a guess. "
                   "Give --swizzle-unit."));
    }
  }

  const std::vector<PastedItem>& items_;
  const ImportOptions& options_;
  ImportDraft& out_;
  std::vector<PastedTensor> tensors_;
  std::vector<Expr> assumptions_;
  std::string architecture_;
};

// A module is no more than its layouts and maps here, which says little of what it does with them.
void MissOperations(const std::vector<Located<std::string>>& operations, ImportDraft& out) {
  constexpr size_t kMostNamed = 4;
  if (operations.empty()) return;
  std::vector<std::string> names;
  for (const auto& operation : operations | std::views::take(kMostNamed))
    names.push_back(operation.value);
  out.Miss({Rule::kWrongElement, Subject::OfLine(operations[0].location.line),
            Cat("operations are not read (", Join(names, ", "),
                operations.size() > kMostNamed ? ", ..." : "",
                "), so no copy was checked; atomcheck.triton checks a kernel, and a document takes "
                "its PTX")});
}

// The target that the text names, or else the one that its layouts are for.
void SetTarget(const Located<std::string>& named, const std::string& implied, ImportDraft& out) {
  const bool is_known = std::ranges::contains(AllArchitectures(), named.value, &Architecture::name);
  if (!named.value.empty() && !is_known) {
    out.Miss({Rule::kUnsupportedArch, Subject::OfLine(named.location.line),
              Cat("its target, ", named.value, ", is not known; give --arch for one like it")});
    out.RestOn(Evidence::kManual);
  }
  if (is_known) return out.document().SetArchitecture(FindArchitecture(named.value));
  if (implied.empty()) return;
  out.Ask(Cat("These layouts are for AMD, and ", implied,
              " is a guess. Which GPU is it? Give --arch."));
  out.document().SetArchitecture(FindArchitecture(implied));
}

void ImportPrinted(std::string_view plain, const ImportOptions& options, ImportDraft& out) {
  if (Trim(plain).empty()) throw InputError("there is nothing to verify: this is empty");
  const PastedMlir mlir = FindMlir(plain, options.shape);
  auto [items, skipped_lines] = FindItems(mlir.rest);
  items.append_range(mlir.layouts);
  if (items.empty() && mlir.maps.empty() && mlir.unread_operations.empty()) {
    throw InputError(
        "this is no document, and holds no layout, atom, tensor map or TMA dump that atomcheck "
        "knows");
  }
  if (!skipped_lines.empty()) {
    out.Ask(Cat("Nothing known was found on ", Count(std::ssize(skipped_lines), "line"),
                ", the first being line ", skipped_lines[0],
                ". Was something there meant to be checked?"));
  }
  MissOperations(mlir.unread_operations, out);
  Paste paste(items, options, out);
  paste.Run();
  mlir.maps.Import(out);
  if (options.architecture.empty()) SetTarget(mlir.target, paste.architecture(), out);
}

// A log with a dump is long, and a line of it that only looks like a layout must not hide the dump.
void ImportLogWithDumps(std::string_view plain, const ImportOptions& options, ImportDraft& out) {
  ImportTmaDumps(plain, options, out);
  int first_print = 0;
  ForEachLine(plain, [&](std::string_view line, int number) {
    if (first_print == 0 && line.contains(':') && LooksPrinted(line)) first_print = number;
  });
  if (first_print == 0) return;
  out.LeaveUnchecked(Cat("Only the TMA dumps of this log are checked. Line ", first_print,
                         " seems to hold a layout; paste it by itself."));
}

}  // namespace

Imported ImportPasted(std::string_view text, const ImportOptions& options) {
  const std::string plain = PlainText(text);
  const bool has_dump = HasTmaDump(plain);
  if (const std::optional<CkTranspose> problem = has_dump ? std::nullopt : FindCkTranspose(plain))
    return ImportCkTranspose(*problem);
  ImportDraft out;
  if (!options.architecture.empty())
    out.document().SetArchitecture(FindArchitecture(options.architecture));
  (has_dump ? ImportLogWithDumps : ImportPrinted)(plain, options, out);
  return out.Finish();
}

}  // namespace atomcheck
