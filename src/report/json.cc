#include <nlohmann/json.hpp>

#include "src/expr/syntax.h"
#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

// JSON readers cannot be trusted beyond 64 bits.
Json Number(Int value) {
  if (value < INT64_MIN || value > INT64_MAX) return ToString(value);
  return static_cast<int64_t>(value);
}

template <typename Item, typename Convert>
Json List(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Json CheckJson(const Check& check) {
  Json json = {{"rule", ToString(check.rule)},
               {"verdict", ToString(check.verdict)},
               {"method", ToString(check.method)},
               {"subject", ToString(check.subject)}};
  if (!check.reason.empty()) json["reason"] = check.reason;
  if (check.waived) json["waived"] = true;
  return json;
}

Json CostJson(const Cost& cost) { return {{"kind", ToString(cost.kind)}, {"message", cost.words}}; }

Json SourceLineJson(const SourceLine& line) {
  return {{"file", line.file}, {"line", line.line}, {"column", line.column}};
}

// Adds the keys that every place in a kernel has.
Json WithCode(Json json, const CodePlace& place) {
  json["ptx"] = {{"file", place.file},
                 {"line", place.location.line},
                 {"column", place.location.column},
                 {"text", Trim(place.text)}};
  json["source"] = place.source ? SourceLineJson(*place.source) : Json();
  if (place.source) json["source"]["inlined"] = List(place.inlined, SourceLineJson);
  return json;
}

Json OtherPlaceJson(const CodePlace& place) {
  const SourceLine in_ptx{place.file, place.location.line, place.location.column};
  return WithCode(SourceLineJson(place.source.value_or(in_ptx)), place);
}

Json EditJson(const CodeEdit& edit) {
  return WithCode({{"kind", ToString(edit.kind)},
                   {"line", edit.place.location.line},
                   {"text", edit.ptx},
                   {"advice", edit.advice}},
                  edit.place);
}

Json FixJson(const Fix& fix) {
  Json json = {{"summary", fix.summary},
               {"costs", List(fix.costs, CostJson)},
               {"document", fix.document},
               {"calls", fix.calls}};
  if (fix.edits.empty()) return json;
  json["edits"] = List(fix.edits, EditJson);
  json["ptx"] = fix.ptx;
  return json;
}

Json DoubtJson(const Doubt& doubt) {
  const Json json = {{"rule", doubt.rule ? Json(ToString(*doubt.rule)) : Json()},
                     {"reason", doubt.reason},
                     {"line", doubt.code ? doubt.code->location.line : 0}};
  return doubt.code ? WithCode(json, *doubt.code) : json;
}

Json FindingJson(const Finding& finding) {
  Json witness = Json::object();
  for (const auto& [name, value] : finding.witness) witness[name] = Number(value);
  Json json = {{"rule", ToString(finding.rule)},
               {"severity", ToString(finding.severity)},
               {"line", finding.location.line},
               {"column", finding.location.column},
               {"subject", ToString(finding.subject)},
               {"message", finding.message},
               {"witness", witness},
               {"holds_if", List(finding.conditions,
                                 [](const Expr& condition) { return ToString(condition); })},
               {"fixes", List(finding.fixes, FixJson)}};
  if (finding.code) json = WithCode(json, *finding.code);
  if (finding.other) json["other"] = OtherPlaceJson(*finding.other);
  return json;
}

Json DescriptorJson(uint64_t bits) { return "0x" + Hex(bits, 16); }

Json StepJson(const StepReport& step) {
  const BankUse banks = step.traffic.banks.value_or(BankUse{});
  const SectorUse sectors = step.traffic.sectors.value_or(SectorUse{});
  const auto count = [&](int64_t value) {
    return step.traffic.has_unknown_phases ? Json() : Json(value);
  };
  return {{"wavefronts", count(banks.wavefronts)},
          {"ideal_wavefronts", count(banks.ideal_wavefronts)},
          {"tx_bytes", step.tx_bytes},
          {"sectors", sectors.sectors},
          {"ideal_sectors", sectors.ideal_sectors},
          {"line", step.line},
          {"instruction", step.title},
          {"descriptors", List(step.descriptors, DescriptorJson)}};
}

Json CopyJson(const CopyReport& copy) {
  const auto layout = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json json =
      WithCode({{"kind", ToString(copy.kind)},
                {"instruction", copy.instruction},
                {"line", copy.place.location.line},
                {"from", ToString(copy.from)},
                {"to", ToString(copy.to)},
                {"count", copy.count},
                {"bytes", copy.moved_bytes},
                {"element_bits", copy.element_bits},
                {"layouts", {{"src", layout(copy.from_layout)}, {"dst", layout(copy.to_layout)}}}},
               copy.place);
  const auto add_cost = [&](const std::string& unit, const std::optional<CopyCost>& cost) {
    json[unit] = cost ? Json(cost->worst) : Json();
    json["ideal_" + unit] = cost ? Json(cost->ideal_of_worst) : Json();
    json["total_" + unit] = cost ? Json(cost->total) : Json();
    json["ideal_total_" + unit] = cost ? Json(cost->ideal_total) : Json();
  };
  add_cost("wavefronts", copy.wavefronts);
  add_cost("sectors", copy.sectors);
  if (const std::optional<CopyMap>& map = copy.map) {
    json["map"] = {{"tensor", map->name.empty() ? Json() : Json(map->name)},
                   {"dtype", map->type},
                   {"dims", map->dims},
                   {"strides", map->strides_bytes},
                   {"box", map->box},
                   {"swizzle", map->swizzle}};
  }
  if (const std::optional<CopyDescriptors>& read = copy.descriptors) {
    json["operand"] = read->operand;
    json["major"] = read->major;
    json["swizzle"] = read->swizzle;
    json["descriptors"] = List(read->values, DescriptorJson);
  }
  return json;
}

}  // namespace

std::string ReportJson(std::string_view file_name, const Report& report) {
  const bool is_valid = report.verdict != Verdict::kInvalid;
  const Json json = {{"schema", kSchema},
                     {"file", file_name},
                     {"verdict", ToString(report.verdict)},
                     {"evidence", is_valid ? Json(ToString(report.evidence)) : Json()},
                     {"arch", is_valid ? Json(report.architecture) : Json()},
                     {"assumptions", report.assumptions},
                     {"not_checked", report.unchecked},
                     {"advice", report.advice},
                     {"checks", List(report.checks, CheckJson)},
                     {"findings", List(report.findings, FindingJson)},
                     {"doubts", List(report.doubts, DoubtJson)},
                     {"steps", List(report.steps, StepJson)},
                     {"copies", List(report.copies, CopyJson)},
                     {"calls", report.calls}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace atomcheck
