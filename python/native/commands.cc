// verify, sim, show and suggest. The package gives them their friendly form.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.h"
#include "src/generate/subject_text.h"
#include "src/launch/simulate_document.h"
#include "src/picture/draw.h"
#include "src/picture/render.h"
#include "src/report/suggestions.h"
#include "src/report/verdicts.h"
#include "src/review/review.h"

namespace atomcheck {
namespace {

std::string BytesOf(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

// What atomcheck._request.Request holds.
struct Request {
  explicit Request(nb::handle request)
      : name(BytesOf(request.attr("name"))),
        text(BytesOf(request.attr("text"))),
        symbols(nb::cast<Settings>(request.attr("symbols"))),
        input{.architecture = nb::cast<std::string>(request.attr("arch")),
              .type = nb::cast<std::string>(request.attr("type")),
              .instruction = nb::cast<std::string>(request.attr("instruction")),
              .shape = nb::cast<std::vector<int64_t>>(request.attr("shape")),
              .include_folders = nb::cast<std::vector<std::string>>(request.attr("include")),
              .definitions = nb::cast<std::vector<std::string>>(request.attr("define"))},
        is_strict(nb::cast<bool>(request.attr("strict"))),
        time_limit(nb::cast<int64_t>(request.attr("time_limit"))) {
    for (const auto& [tensor, contents] : nb::cast<nb::dict>(request.attr("loads")))
      loads[nb::cast<std::string>(tensor)] = BytesOf(contents);
  }

  VerifyOptions verify_options() const {
    return {.read = {input.architecture, symbols}, .time_limit = time_limit};
  }

  std::string name, text;
  Settings symbols;
  ImportOptions input;
  bool is_strict;
  std::chrono::seconds time_limit;
  std::map<std::string, std::string> loads;
};

nb::tuple VerifyRequest(nb::handle given, bool deny_warnings, bool finds_fixes) {
  const Request request(given);
  ReviewOptions options{
      .verify = request.verify_options(),
      .finds_fixes = finds_fixes,
      .kernel = {
          .document_path = request.name, .is_strict = request.is_strict, .compile = request.input}};
  options.verify.deny_warnings = deny_warnings;
  for (const auto& load : request.loads) {
    options.kernel.loads.emplace_back(
        load.first, [&load] { return Reader::OfContents("the array given", load.second); });
  }
  const Report report = Interruptibly([&] {
    Solver solver;
    return ReviewInput(request.name, request.text, request.input, options, solver);
  });
  return nb::make_tuple(Decoded(ReportJson(request.name, report)),
                        Decoded(ReportText({request.name, request.text}, report, false)));
}

nb::tuple SimulateRequest(nb::handle given, const std::vector<std::string>& saves, bool as_npy) {
  Request request(given);
  const SimulationResult result = Interruptibly([&] {
    return SimulateDocument(request.text,
                            {request.name, request.input.architecture, request.symbols,
                             std::move(request.loads), saves, as_npy, request.is_strict});
  });
  const nb::dict saved;
  for (const auto& [name, bytes] : result.saved)
    saved[name.c_str()] = nb::bytes(bytes.data(), bytes.size());
  return nb::make_tuple(Decoded(result.cause), result.warnings, saved, result.types);
}

nb::object DrawRequest(nb::handle given, bool as_page) {
  const Request request(given);
  return Decoded(Interruptibly([&] {
    const Picture picture = Draw(request.name, Import(request.name, request.text, request.input),
                                 request.input.architecture, request.symbols);
    return as_page ? ToHtml(picture) : ToSvg(picture);
  }));
}

nb::tuple SuggestRequest(nb::handle given) {
  const Request request(given);
  const Suggestions found = Interruptibly([&] {
    Solver solver;
    return Suggest(request.text, request.verify_options(), solver);
  });
  return nb::make_tuple(Decoded(SuggestionsJson(found)), Decoded(SuggestionsText(found)));
}

}  // namespace

void BindCommands(nb::module_& module) {
  module.def("verify", VerifyRequest, nb::arg("request"), nb::arg("deny_warnings"),
             nb::arg("fixes"));
  module.def("simulate", SimulateRequest, nb::arg("request"), nb::arg("saves"), nb::arg("as_npy"));
  module.def("draw", DrawRequest, nb::arg("request"), nb::arg("as_page"));
  module.def("suggest", SuggestRequest, nb::arg("request"));
  module.def(
      "text_of_subject", [](const std::string& subject) { return TextOfSubject(subject, "", ""); },
      nb::arg("subject"));
}

}  // namespace atomcheck
