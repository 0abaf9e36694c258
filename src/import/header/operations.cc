#include "src/import/header/operations.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "src/base/files.h"
#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "src/import/header/cache.h"
#include "src/import/header/compiler.h"
#include "src/import/header/detours.h"
#include "src/import/header/translation_unit.h"
#include "src/import/imported/import_draft.h"
#include "src/layout/parse.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestOperandBytes = 1024;
// An operation's code is often behind a test of __CUDA_ARCH__, so these are tried in turn.
constexpr std::array kUsualArchitectures = {"sm_90a", "sm_100a"};
// For a header that takes CuTe to be included already.
constexpr const char* kPrelude = "#include <cute/tensor.hpp>\n";
// Starts the PTX of a header that compiled only with it.
constexpr std::string_view kNeededPrelude = "// With the prelude.\n";

std::vector<Declaration> Choose(const Declarations& found, const ImportOptions& options,
                                bool wants_all, Header& header) {
  std::vector<Declaration> chosen;
  for (const std::string& atom : options.atoms) {
    if (atom.empty() || atom.find_first_of("\r\n;{}#\"") != std::string::npos)
      throw InputError(Cat("--atom takes a C++ type, not `", atom, '`'));
    const std::string bare = BareOperationName(atom);
    auto own = std::ranges::find(found.own, atom, &Declaration::name);
    if (own == found.own.end())
      own = std::ranges::find_if(
          found.own, [&](const Declaration& d) { return BareOperationName(d.name) == bare; });
    Declaration& declaration = chosen.emplace_back(
        own == found.own.end() ? Declaration{.scope = "namespace cute { "} : *own);
    declaration.name = atom;
    // An alias may stand for an operation that has traits, which only the compiler can tell.
    declaration.has_traits = !wants_all || std::ranges::contains(found.described, bare);
  }
  for (const Declaration& own : found.own) {
    if (options.atoms.empty() && (own.has_traits || wants_all))
      (own.is_template ? header.templates : chosen).push_back(own);
  }
  return chosen;
}

std::string ProbeCode(const std::vector<Declaration>& chosen, bool calls) {
  std::string code(ProbeSource()[0].text);
  for (size_t i = 0; i < chosen.size(); ++i) {
    const Declaration& own = chosen[i];
    code += Cat(own.scope, '\n');
    const auto ask = [&](std::string_view variable, std::string_view function) {
      code += Cat("extern \"C\" { __device__ ::atomcheck_probe::Text atomcheck_", variable, '_', i,
                  " = ::atomcheck_probe::", function, '<', own.name, ">(); }\n");
    };
    if (own.has_traits) {
      ask("layouts", "Layouts");
      ask("dispatch", "Dispatch");
    }
    if (calls) {
      ask("sizes", "Sizes");
      code += Cat("extern \"C\" __device__ __noinline__ void ", CopyFunctionName(i),
                  "(void* source, void* destination) { ::atomcheck_probe::Call<", own.name,
                  ">(source, destination); }\n");
    }
    code += std::string(std::ranges::count(own.scope, '{'), '}') + '\n';
  }
  return code;
}

void ReadTraits(const std::string& text, TracedOperation& operation) {
  static constexpr std::array kAliases = {"ThrID", "SrcLayout", "DstLayout", "RefLayout", "ValID"};
  const std::vector<std::string_view> fields = Split(text, '|');
  if (fields.size() != kAliases.size())
    throw InputError("nvcc left the layouts out of its output", operation.LocationOf());
  std::vector<Layout> layouts;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].empty() && i + 1 == fields.size()) break;
    if (fields[i].empty())
      throw InputError(Cat("Copy_Traits<", operation.declaration.name, "> has no ", kAliases[i]),
                       operation.LocationOf());
    if (fields[i].contains('?')) {
      operation.why_no_traits = Cat("its ", kAliases[i], " is not a plain static layout");
      return;
    }
    layouts.push_back(
        At(operation.LocationOf(kAliases[i]), [&] { return ParseLayout(fields[i]); }));
  }
  operation.traits = {layouts[1], layouts[2], layouts[3], layouts[0]};
  if (layouts.size() == kAliases.size()) operation.traits->val_id = layouts.back();
}

void TraceCopy(const std::string& sizes, bool in_place, TracedOperation& operation) {
  const ProbeModule& module = *operation.module;
  if (sizes.empty() || !module.CanCall(operation.function)) {
    operation.trace.failure =
        "it has no __device__ copy() that takes its SRegisters and DRegisters";
    return;
  }
  const TraceRequest sized{.source_bytes = std::stoll(sizes),
                           .destination_bytes = std::stoll(sizes.substr(sizes.find('|') + 1))};
  // The second thread of a tensor-memory atom is another CTA.
  const int64_t lanes =
      !operation.traits || operation.traits->val_id ? 1 : operation.traits->threads.cosize();
  if (lanes > kWarpLanes ||
      std::max(sized.source_bytes, sized.destination_bytes) > kLargestOperandBytes) {
    operation.trace.failure = "it takes more than a warp, or more than 1024 bytes a thread";
    return;
  }
  operation.source_bytes = sized.source_bytes;
  operation.destination_bytes = sized.destination_bytes;
  if (const std::optional<std::string> fault = module.FaultIn(operation.function)) {
    operation.trace.failure = "its assembly is not PTX: " + *fault;
    return;
  }
  const PtxFunction& code = module.Function(operation.function);
  TraceRequest request{static_cast<int64_t>(std::bit_ceil<uint64_t>(lanes)), sized.source_bytes,
                       sized.destination_bytes};
  operation.trace = TracePtx(code, request);
  const BitRoute& route = operation.trace.route;
  request.in_place = in_place && !route.from.in_memory() && !route.to.in_memory() &&
                     route.from.bits == route.to.bits;
  if (request.in_place) operation.trace = TracePtx(code, request);
}

// Where that fails, an operation's code may be at fault and not its traits, or CuTe may be missing.
std::string CompileProbe(const Compiler& compiler, const std::string& architecture,
                         const std::vector<Declaration>& chosen,
                         const std::vector<std::string>& own_files, const std::string& header) {
  return Cached(Cat(compiler.Identity(), architecture, ProbeCode(chosen, true)),
                [&]() -> Compiled {
                  const auto files = [&](const std::string& before) {
                    return Reduce(compiler.Preprocess(architecture, before), header).files;
                  };
                  try {
                    return {compiler.CompileToPtx(architecture, "", ProbeCode(chosen, true)),
                            own_files};
                  } catch (const CompileError& first) {
                    const bool blames_call = std::string_view(first.what()).contains("__host__");
                    try {
                      const std::string before = blames_call ? "" : kPrelude;
                      return {Cat(blames_call ? "" : kNeededPrelude,
                                  compiler.CompileToPtx(architecture, before,
                                                        ProbeCode(chosen, !blames_call))),
                              files(before)};
                    } catch (const CompileError&) {
                      throw first;
                    }
                  }
                })
      .result;
}

Header CompileFor(const std::string& architecture, const std::string& path,
                  const ImportOptions& options, bool wants_all, const std::string& before = "") {
  const Compiler compiler(path, options);
  const Compiled reduced =
      Cached(Cat(compiler.Identity(), architecture, before, kReducedFormat),
             [&] { return Reduce(compiler.Preprocess(architecture, before), path); });
  const TranslationUnit unit = TranslationUnit::From(reduced.result);
  const std::vector<Override> overrides = FindOverrides(unit);
  Header header;
  const std::vector<Declaration> chosen =
      Choose(FindDeclarations(unit.header_lines), options, wants_all, header);
  std::string ptx = CompileProbe(compiler, architecture, chosen, reduced.files, path);
  // CuTe's macros may declare, or let through an #if, what was not seen without them.
  if (before.empty() && ptx.starts_with(kNeededPrelude))
    return CompileFor(architecture, path, options, wants_all, kPrelude);
  const auto module = std::make_shared<const ProbeModule>(std::move(ptx));
  for (const Declaration& declaration : chosen) {
    const size_t i = header.operations.size();
    TracedOperation& operation = header.operations.emplace_back(TracedOperation{
        .declaration = declaration, .module = module, .function = CopyFunctionName(i)});
    if (declaration.has_traits) {
      ReadTraits(module->String(Cat("atomcheck_layouts_", i)), operation);
      operation.detour =
          DetourOf(Dispatch::From(module->String(Cat("atomcheck_dispatch_", i))), overrides);
    }
    TraceCopy(module->String(Cat("atomcheck_sizes_", i)), options.in_place, operation);
  }
  return header;
}

// What a later architecture adds: code that is no trap, and declarations behind an #if.
void Merge(Header later, Header& header) {
  for (TracedOperation& operation : later.operations) {
    const auto same = std::ranges::find_if(header.operations, [&](const TracedOperation& known) {
      return known.declaration.name == operation.declaration.name &&
             known.declaration.scope == operation.declaration.scope;
    });
    if (same == header.operations.end()) {
      header.operations.push_back(std::move(operation));
    } else if (same->trace.traps) {
      *same = std::move(operation);
    } else if (operation.detour) {
      same->detour = operation.detour;
    }
  }
  if (header.templates.size() < later.templates.size())
    header.templates = std::move(later.templates);
}

// Code that was copied from a web page has fences and non-breaking spaces. Lines keep their
// numbers.
std::string WithoutMarkup(std::string_view text) {
  const bool is_fenced = Trim(text).starts_with("```");
  std::vector<std::string_view> lines = Split(text, '\n');
  for (std::string_view& line : lines) {
    if (line.starts_with("```") && is_fenced) line = "";
  }
  return ReplaceAll(Join(lines, "\n"), kNonBreakingSpace, " ");
}

}  // namespace

Location TracedOperation::LocationOf(const std::string& alias) const {
  const auto found = declaration.alias_lines.find(alias);
  const int line = found == declaration.alias_lines.end() ? declaration.line : found->second;
  return WholeLine(line);
}

Header CompileHeader(const std::string& path, std::string_view text, const ImportOptions& options,
                     bool wants_all) {
  std::error_code failure;
  const bool is_file = path != "-" && std::filesystem::is_regular_file(path, failure);
  if (const std::string code = WithoutMarkup(text); !is_file || code != text) {
    const TemporaryFolder folder;
    const std::string copy = folder.path() / "input.hpp";
    WriteFileAtomically(copy, code);
    ImportOptions here = options;
    here.include_folders.push_back(
        is_file ? std::filesystem::canonical(path, failure).parent_path().string() : ".");
    return CompileHeader(copy, code, here, wants_all);
  }
  const std::string real = std::filesystem::canonical(path, failure);
  if (!options.architecture.empty()) {
    const Architecture& architecture = FindArchitecture(options.architecture);
    if (architecture.family != DefaultArchitecture().family)
      throw InputError(Cat("nvcc cannot compile for ", architecture.name));
    return CompileFor(architecture.name, real, options, wants_all);
  }
  Header header;
  for (const char* architecture : kUsualArchitectures) {
    Merge(CompileFor(architecture, real, options, wants_all), header);
    const bool may_hide_some = header.operations.empty() || text.contains("SM100");
    if (!may_hide_some &&
        std::ranges::none_of(header.operations, [](const TracedOperation& operation) {
          return operation.trace.traps;
        }))
      break;
  }
  return header;
}

}  // namespace atomcheck
