// Writes a new document from typed declarations. Reading its text gives those declarations back.
//
//   DocumentWriter out;
//   out.SetType(FindType("f16"));
//   out.Add(TensorDecl{.name = "sA", .space = Space::kShared, .layout = layout});
//   out.Add(StepDecl{.from = "sA", .to = "rA", .action = CopyStep{.atom = {.name = atom}}});
//
// Only what a document would say is looked at: an atom's name and operands, an MMA's name, operand,
// warps and tile, a raw step's mnemonic. A tensor with no type has the document's, and one whose
// `align_bytes` is 0 has the usual alignment.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/document/document.h"
#include "src/document/own_decls.h"

namespace atomcheck {

// The parts of a tensor map or an atom that can each come from a place of their own.
enum class DeclPart : uint8_t {
  kDtype,
  kAddress,
  kDims,
  kStrides,
  kBox,
  kElementStrides,
  kInterleave,
  kSwizzle,
  kFill,
  kThreads,
  kSrc,
  kDst,
  kRef,
  kValId,
};
constexpr auto Spellings(DeclPart) {
  return std::array{"dtype",      "address", "dims",     "strides", "box", "element_strides",
                    "interleave", "swizzle", "oob_fill", "threads", "src", "dst",
                    "ref",        "val_id"};
}

// Where a declaration came from, in the text that it was imported from.
struct DeclOrigins {
  Location whole;
  std::map<DeclPart, Location> parts;
};

struct WrittenDocument {
  std::string text;
  std::vector<Location> origins;  // For each line.
};

class DocumentWriter {
 public:
  // It stands above whatever is written next. It is wrapped, and may hold any text.
  void Comment(std::string_view text);

  // These go to the top of the text, whenever they are called.
  void SetArchitecture(const Architecture& architecture);
  void SetType(const ElementType& type);
  void SetCluster(int64_t ctas);
  void Allow(const std::vector<Rule>& rules);
  void AddSymbol(const Expr& variable, Location origin = {});
  void AddConstant(std::string_view name, int64_t value);
  void Assume(const std::vector<Expr>& conditions, Location origin = {});  // At most once.

  void Add(const ListedInstruction& instruction, const DeclOrigins& origins = {});
  void Add(const AtomDecl& atom, const DeclOrigins& origins = {});
  void Add(TensorDecl tensor, const DeclOrigins& origins = {});
  // With its layout as some tool printed it, so that reading finds all that the print says.
  void AddPrinted(const TensorDecl& tensor, std::string_view printed_layout);
  void Add(const MapDecl& map, const DeclOrigins& origins = {});  // After the tensor that it names.
  void Add(const StepDecl& step, const DeclOrigins& origins = {});
  void Add(const KernelDecl& kernel);  // After its tensors.
  // The own instructions and atoms of a document that was read, as its author gave them.
  void AddOwnOf(const Document& document);
  // All that another writer holds, under other names than this one's.
  void Append(const DocumentWriter& other);

  WrittenDocument Written() const;
  std::string Text() const { return Written().text; }

 private:
  using Lines = std::vector<Located<std::string>>;

  void AddTopLine(std::string_view path, const Node& value, Location origin = {});
  void AddTable(const std::string& header, const Node& table, const DeclOrigins& origins);

  Lines top_, tables_, comments_;
  Document declared_;  // The type and the tensors so far.
};

// The whole of a document, without its comments.
std::string DocumentText(const Document& document);

// A document that declares one of CuTe's atoms, or a mnemonic, and nothing else.
std::string LoneAtomText(const std::string& name, const std::optional<ElementType>& type = {});

// A symbol that may be any positive multiple of this: "?" or "?{div=8}".
Expr SizeSymbol(std::string name, Int multiple = 1);

}  // namespace atomcheck
