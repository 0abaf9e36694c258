// A user's program: it mends a document with the library, and runs the result.
#include <atomcheck/atomcheck.h>

#include <iostream>

int main() {
  namespace api = atomcheck::api;
  const api::Report report = api::Verify(R"toml(type = "u8"
global.g = "(2,16):(16,1)"
shared.s = "(2,16):(20,1)"
step = [{ from = "g", to = "s", atom = "cp.async.cg.shared.global", threads = "(2,1)", values = "(1,16)" }])toml");
  std::cout << report.text;
  if (report.verdict != api::Verdict::kRefuted || report.findings.at(0).rule != "misaligned")
    return 1;

  api::SimulateOptions options;
  options.loads["g"] = "thirty-two bytes, in two rows...";
  options.saves = {"s"};
  const api::Simulated result = api::Simulate(report.findings[0].fixes.at(0).document, options);
  return result.error.empty() && result.saved.at("s") == options.loads["g"] ? 0 : 1;
}
