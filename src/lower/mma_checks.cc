#include "src/lower/mma_checks.h"

#include <algorithm>

#include "src/catalogue/mma_forms.h"
#include "src/semantics/instructions.h"

namespace atomcheck {

void RequireMma(const Document& document, const TensorDecl& decl, Program& program, Part& part) {
  std::vector<const MmaForm*> forms = decl.MmaForms();
  if (forms.empty()) return;
  const Architecture& target = *program.architecture;
  const Node& name = decl.source.Get("mma");
  const auto on_target = [&](const MmaForm* form) {
    return std::ranges::contains(form->architectures, &target);
  };
  for (const MmaForm* form : forms) {
    if (form->fragments || !on_target(form)) continue;
    name.Fail(Cat("on ", target.name, ", `", name.text, "` is ", form->no_fragments,
                  "; give the layout as `tv`, or set the `arch` that is meant"));
  }
  std::erase_if(forms, [](const MmaForm* form) { return !form->fragments; });
  const Architectures available = ArchitecturesOf(forms);
  const bool exists = std::ranges::any_of(forms, on_target);
  // Here the copies chose the target, as when tcgen05.ld fills registers in wgmma's order.
  const bool borrows_layout =
      !exists && !document.architecture && available[0]->family == target.family;
  if (borrows_layout) {
    program.Assume(Cat(decl.name, " only borrows the layout of ", name.text, ", which ",
                       target.name, " lacks"));
  } else {
    RequireArchitecture(Cat("the MMA ", name.text, " of ", decl.name), available, name.location,
                        program, part);
  }
  for (const MmaForm* form : forms) {
    if (!exists || on_target(form)) program.RestOn(form->evidence);
  }
}

}  // namespace atomcheck
