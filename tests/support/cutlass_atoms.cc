#include "tests/support/cutlass_atoms.h"

#include <nlohmann/json.hpp>

#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "tests/support/commands.h"

namespace atomcheck {

std::string CutlassAtom::Document(const std::string& mnemonic) const {
  return Cat("[atom.A]\nsrc = '", traits.src, "'\ndst = '", traits.dst, "'\nref = '", traits.ref,
             "'\nthreads = '", traits.threads, "'\n",
             traits.val_id ? Cat("val_id = '", *traits.val_id, "'\n") : "",
             mnemonic.empty() ? "" : Cat("instruction = '", mnemonic, "'\n"));
}

std::vector<CutlassAtom> CutlassAtoms() {
  std::vector<CutlassAtom> atoms;
  for (const auto& entry : nlohmann::json::parse(Contents("tests/data/cutlass_traits.json"))) {
    const auto layout = [&](const char* key) { return ParseLayout(entry[key].get<std::string>()); };
    atoms.push_back({entry["name"],
                     entry["ptx"],
                     entry["family"],
                     {layout("src"), layout("dst"), layout("ref"), layout("thr_id")}});
    if (entry.contains("val_id")) atoms.back().traits.val_id = layout("val_id");
  }
  return atoms;
}

bool AreSame(const Traits& a, const Traits& b) {
  const auto plain = [](const Traits& traits) {
    return std::tuple(CoalesceModes(traits.src), CoalesceModes(traits.dst),
                      CoalesceModes(traits.ref), Coalesce(traits.threads),
                      Coalesce(traits.val_id.value_or(Layout())));
  };
  return plain(a) == plain(b);
}

}  // namespace atomcheck
