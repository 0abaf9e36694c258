// Reading "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16" and
// "tcgen05.mma.cta_group::1.kind::f16".
#include <algorithm>
#include <regex>

#include "src/catalogue/matrix_readers.h"

namespace atomcheck {
namespace {

class MnemonicReader {
 public:
  explicit MnemonicReader(std::string_view mnemonic)
      : instruction_{.name = std::string(Trim(mnemonic))} {
    const std::string lower = Lowercase(instruction_.name);
    for (const std::string_view word : Split(lower, '.')) words_.emplace_back(word);
  }

  std::optional<MatrixInstruction> Read() {
    if (Take("wgmma")) {
      ReadWgmma();
    } else if (Take("tcgen05") && Take("mma")) {
      ReadTcgen05();
    } else {
      return std::nullopt;
    }
    if (!words_.empty()) Fail(Cat("it takes no qualifier `.", words_.front(), '`'));
    return instruction_;
  }

 private:
  [[noreturn]] void Fail(const std::string& reason) const {
    throw InputError(Cat("there is no instruction `", instruction_.name, "`: ", reason));
  }

  // Takes out the first word that matches, and gives the pattern's groups.
  std::optional<std::vector<std::string>> Take(const char* pattern) {
    const std::regex regex(pattern);
    constexpr size_t kLongestWord = 64;
    for (auto word = words_.begin(); word != words_.end(); ++word) {
      std::smatch match;
      if (word->size() > kLongestWord || !std::regex_match(*word, match, regex)) continue;
      std::vector<std::string> groups(match.begin() + 1, match.end());
      words_.erase(word);
      return groups;
    }
    return std::nullopt;
  }

  void SetKind(const MatrixKind& kind) {
    instruction_.kind = &kind;
    instruction_.architectures =
        instruction_.is_sparse ? kind.sparse_architectures : kind.architectures;
  }

  // Whether there is one.
  bool TakeShape() {
    const auto shape = Take(R"(m(\d{1,4})n(\d{1,4})k(\d{1,4}))");
    if (!shape) return false;
    instruction_.m = std::stoi((*shape)[0]);
    instruction_.n = std::stoi((*shape)[1]);
    const int64_t k = instruction_.kind->dense_k() * (instruction_.is_sparse ? 2 : 1);
    if (std::stoi((*shape)[2]) != k) Fail(Cat("K is ", k, " for these types"));
    return true;
  }

  const ElementType* TakeType(const std::vector<const ElementType*>& types) {
    const auto name = Take(R"(((?:b?f|tf|[su]|b)\d+|e\dm\d))");
    const auto found = std::ranges::find(types,
                                         !name                ? ""
                                         : (*name)[0] == "b1" ? "u1"
                                                              : (*name)[0],
                                         &ElementType::name);
    return found == types.end() ? nullptr : *found;
  }

  void ReadWgmma() {
    for (const char* plain : {"mma_async", "sync", "aligned"}) Take(plain);
    instruction_.is_sparse = Take("sp").has_value();
    const std::vector<std::string> untyped = words_;
    for (const MatrixKind& kind : AllMatrixKinds()) {
      if (kind.family != MatrixFamily::kWgmma) continue;
      words_ = untyped;
      instruction_.d = TakeType(kind.accumulators);
      instruction_.a = TakeType(kind.inputs);
      instruction_.b = TakeType(kind.inputs);
      if (!instruction_.d || !instruction_.a || !instruction_.b) continue;
      SetKind(kind);
      break;
    }
    if (!instruction_.kind)
      Fail("it needs the types of D, A and B, which go together as in m64n32k16.f32.f16.f16");
    if (!TakeShape()) Fail("it needs a shape, such as m64n32k16");
    const bool is_integer = instruction_.d->name == "s32";
    if (instruction_.a->bits == 1) {
      Take("and");
      Take("popc");
    } else if (is_integer) {
      Take("satfinite");
    }
  }

  void ReadScales(const MatrixKind& kind) {
    Take("block_scale");
    const auto count = Take(R"(scale_vec::(\d)x)");
    if (count) instruction_.architectures = kind.scale_vec_architectures;
    const auto block = count ? std::nullopt : Take("block(16|32)");
    if (!count && !block && kind.scales.size() > 1)
      Fail("it needs .block16 or .block32, or a .scale_vec");
    instruction_.scales = count   ? std::stoi((*count)[0])
                          : block ? kind.dense_k() / std::stoi((*block)[0])
                                  : kind.scales[0];
    if (!std::ranges::contains(kind.scales, instruction_.scales))
      Fail(Cat("this kind has ", Join(kind.scales, " or "), " scale factors for each row"));
  }

  void ReadTcgen05() {
    instruction_.is_sparse = Take("sp").has_value();
    instruction_.is_weight_stationary = Take("ws").has_value();
    if (const auto group = Take("cta_group::([12])")) instruction_.ctas = std::stoi((*group)[0]);
    // A collector only saves reading the same bytes again.
    Take(R"(collector::(?:a|b[0-3])::(?:fill|use|lastuse|discard))");
    const auto name = Take(R"(kind::(\w+))");
    const auto kind =
        std::ranges::find(AllMatrixKinds(), name ? "tcgen05 " + (*name)[0] : "", &MatrixKind::name);
    if (kind == AllMatrixKinds().end())
      Fail("it needs .kind::f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4 or mxf4nvf4");
    SetKind(*kind);
    if (!kind->scales.empty()) ReadScales(*kind);
    TakeShape();
  }

  MatrixInstruction instruction_;
  std::vector<std::string> words_;
};

}  // namespace

std::optional<MatrixInstruction> FindMatrixInstruction(std::string_view mnemonic) {
  const std::string lower = Lowercase(Trim(mnemonic));
  if (!lower.starts_with("wgmma") && !lower.starts_with("tcgen05.mma")) return std::nullopt;
  return MnemonicReader(mnemonic).Read();
}

}  // namespace atomcheck
