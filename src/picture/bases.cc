#include "src/picture/bases.h"

#include <nlohmann/json.hpp>

#include "src/lower/lower.h"

namespace atomcheck {
namespace {

using OrderedJson = nlohmann::ordered_json;

void PutLinear(const LinearLayout& linear, OrderedJson& entry) {
  entry["shape"] = linear.shape;
  for (const LinearAxis axis : linear.axes()) entry["bases"][ToString(axis)] = linear[axis];
  for (const Padding& gap : linear.padding)
    entry["padding"].push_back({gap.interval, gap.elements});
  if (!linear.buffers.empty()) entry["buffers"] = linear.buffers;
}

}  // namespace

std::string BasesJson(const Imported& imported, const ReadOptions& options) {
  if (!imported.gaps.empty() && imported.linear_layouts.empty())
    throw InputError(imported.gaps[0].reason);
  Document document = ReadDocument(imported.document, options);
  if (document.tensors.empty()) throw InputError("--format json gives layouts, and this has none");
  std::optional<Program> program;
  OrderedJson layouts = OrderedJson::array();
  for (const TensorDecl& decl : document.tensors) {
    OrderedJson entry = {
        {"name", decl.name}, {"space", ToString(decl.space)}, {"type", decl.type.name}};
    if (decl.space != Space::kRegisters) entry["layout"] = ToString(decl.layout);
    const auto pasted = imported.linear_layouts.find(decl.name);
    std::optional<LinearLayout> linear =
        pasted == imported.linear_layouts.end() ? decl.linear : pasted->second;
    if (!linear) {
      if (!program) program = Lower(document);
      linear = AsLinear(*program->FindTensor(decl.name), program->architecture->warp_lanes);
    }
    entry["bases"] = nullptr;
    if (linear) PutLinear(*linear, entry);
    layouts.push_back(std::move(entry));
  }
  OrderedJson all = {{"schema", 1}};
  all.update(layouts[0]);
  all["layouts"] = std::move(layouts);
  return all.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace atomcheck
