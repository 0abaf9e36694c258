#include "src/simulate/choose_settings.h"

#include "src/lower/lower.h"
#include "src/verify/verify.h"

namespace atomcheck {

Settings ChooseSettings(std::string_view text, const Settings& given) {
  const VerifyOptions options{.read = {.symbol_values = SymbolValues(given)}};
  const Document document = ReadDocument(text, options.read);
  if (document.symbols.empty()) return given;
  const Program program = Lower(document);
  Solver solver;
  StartClock(options, solver);
  Expr mended = program.assumed;
  for (const Finding& finding : Verify(document, program, options, solver).findings) {
    for (const Expr& condition : finding.conditions) {
      // One on a base address is not for the sizes to meet.
      if (!Mentioned(document.symbols, {condition}).empty()) mended = mended && condition;
    }
  }
  for (const Expr& wanted : {mended, program.assumed}) {
    const Answer answer = solver.Solve(wanted, document.symbols);
    const auto* values = std::get_if<Assignment>(&answer);
    if (!values) continue;
    Settings settings = given;
    for (const Expr& symbol : document.symbols)
      settings[symbol.variable().name] = Narrow((*values)(symbol));
    return settings;
  }
  throw InputError("no values were found that meet the assumptions; give some with --set");
}

}  // namespace atomcheck
