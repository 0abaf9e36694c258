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
  // The findings' conditions are over the variables of another reading, so they go by way of their
  // text.
  Expr mended = program.assumed;
  for (const Finding& finding : Verify(text, options, solver).findings) {
    for (const Expr& condition : finding.conditions) {
      const std::string words = ToString(condition);
      if (!words.contains('.')) mended = mended && ParseExpr(words, document.scope);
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
