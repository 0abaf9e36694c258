// Registers and variables, with their initializers.
#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "src/base/text.h"
#include "src/ptx/constant.h"
#include "src/ptx/reading.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestVariableBytes = int64_t{1} << 40;

// All that stands before a declaration's names.
struct Declared {
  std::optional<PtxSpace> space;  // Nothing for registers.
  PtxType type = PtxType::kB8;
  bool is_opaque = false;  // A texture, a sampler or a surface.
  bool is_extern = false;
  int elements = 1;
  int64_t align_bytes = 1;

  int64_t element_bytes() const { return CeilDiv(BitsOf(type), 8); }
};

std::optional<PtxSpace> SpaceOfDirective(const PtxToken& token) {
  if (token.kind != PtxToken::Kind::kDirective) return std::nullopt;
  const auto names = Spellings(PtxSpace{});
  const auto* const found = std::ranges::find(names, token.text.substr(1));
  if (found == names.end()) return std::nullopt;
  return static_cast<PtxSpace>(found - names.begin());
}

int64_t ReadAlignment(PtxLexer& lexer) {
  const Location location = lexer.next().location();
  const int64_t bytes = ReadPtxCount(lexer, "an alignment", 1, int64_t{1} << 31);
  if (!IsPowerOfTwo(bytes)) throw InputError("an alignment must be a power of two", location);
  return bytes;
}

// What follows .ptr is of the memory pointed to, not of the parameter.
void SkipPointee(PtxLexer& lexer) {
  if (SpaceOfDirective(lexer.next())) lexer.Take();
  if (lexer.Accept(".align")) ReadAlignment(lexer);
}

Declared ReadDeclared(PtxLexer& lexer) {
  if (!SeesDeclaration(lexer)) lexer.FailExpecting("a space, such as `.param`");
  Declared declared = {.space = SpaceOfDirective(lexer.Take())};
  bool has_type = false;
  while (lexer.Sees(PtxToken::Kind::kDirective)) {
    const PtxToken token = lexer.Take();
    const std::string_view word = token.text.substr(1);
    if (const std::optional<PtxType> type = PtxTypeNamed(word); type && !has_type) {
      declared.type = *type;
      has_type = true;
    } else if (word == "align") {
      declared.align_bytes = ReadAlignment(lexer);
    } else if (word == "v2" || word == "v4" || word == "v8") {
      declared.elements = word[1] - '0';
    } else if (word == "ptr") {
      SkipPointee(lexer);
    } else if (word == "attribute") {
      lexer.SkipBracketed('(', ')');
    } else if (word == "texref" || word == "samplerref" || word == "surfref") {
      declared.type = PtxType::kB64;
      declared.is_opaque = has_type = true;
    } else {
      throw InputError(Cat(token, " has no place in a declaration"), token.location());
    }
  }
  if (!has_type) lexer.FailExpecting("a type, such as `.b32`");
  return declared;
}

uint64_t StoredBits(const PtxOperand& constant, PtxType type) {
  using enum PtxOperand::Kind;
  if (constant.kind == kInteger && type != PtxType::kF32 && type != PtxType::kF64)
    return constant.bits;
  const bool is_wide = BitsOf(type) == 64;
  if (constant.kind == (is_wide ? kFloat64 : kFloat32)) return constant.bits;
  double value = std::bit_cast<double>(constant.bits);
  if (constant.kind == kInteger) value = static_cast<double>(static_cast<int64_t>(constant.bits));
  if (constant.kind == kFloat32) value = std::bit_cast<float>(static_cast<uint32_t>(constant.bits));
  return is_wide ? std::bit_cast<uint64_t>(value)
                 : std::bit_cast<uint32_t>(static_cast<float>(value));
}

// Of an array's dimension. The outermost may leave it to the initializer.
using Extent = std::optional<int64_t>;

class InitializerReader {
 public:
  InitializerReader(PtxReading& reading, PtxVariable& variable)
      : reading_(reading), lexer_(reading.lexer), variable_(variable) {}

  // It returns how many items the outermost braces hold. ptxas leaves no gap after a short row.
  int64_t Read(std::span<const Extent> extents) {
    if (extents.empty()) {
      ReadElement();
      return 1;
    }
    const PtxNesting nesting(reading_.depth, lexer_.Expect('{'));
    int64_t count = 0;
    for (; !lexer_.Sees('}'); ++count) {
      if (count > 0) lexer_.Expect(',');
      if (count == extents[0])
        throw InputError("this value is beyond the array's end", lexer_.next().location());
      Read(extents.subspan(1));
    }
    lexer_.Take();
    return count;
  }

 private:
  int64_t element_bytes() const { return CeilDiv(BitsOf(variable_.type), 8); }

  void ReadElement() {
    const bool has_mask = lexer_.Sees(PtxToken::Kind::kNumber) && lexer_.Peek().text == "(";
    const int first_byte = has_mask ? ReadMask() : 0;
    if (has_mask) lexer_.Expect('(');
    if (SeesConstant(lexer_)) {
      const uint64_t bits = StoredBits(ReadConstant(lexer_), variable_.type);
      Store(has_mask ? (bits >> (8 * first_byte)) & 0xFF : bits);
    } else {
      PtxRelocation relocation = ReadAddress();
      relocation.offset_bytes = std::ssize(variable_.initial_bytes);
      relocation.size_bytes = has_mask ? 1 : std::min<int64_t>(element_bytes(), 8);
      relocation.first_address_byte = first_byte;
      variable_.relocations.push_back(std::move(relocation));
      Store(0);
    }
    if (has_mask) lexer_.Expect(')');
  }

  // Which byte it takes.
  int ReadMask() {
    const Location location = lexer_.next().location();
    const uint64_t mask = ReadIntegerConstant(lexer_);
    for (int byte = 0; byte < 8; ++byte) {
      if (mask == uint64_t{0xFF} << (8 * byte)) return byte;
    }
    throw InputError("a mask must take one whole byte, as 0xFF00 does", location);
  }

  PtxRelocation ReadAddress() {
    using enum PtxOperand::Kind;
    const bool is_generic = lexer_.Sees("generic") && lexer_.Peek().text == "(";
    if (is_generic) {
      lexer_.Take();
      lexer_.Take();
    }
    const PtxToken name = lexer_.Expect(PtxToken::Kind::kWord, "a value");
    std::optional<PtxOperand> target = reading_.Find(name.text);
    if (!target || (target->kind != kVariable && target->kind != kFunction))
      throw InputError(Cat(name, " is not a variable or a function"), name.location());
    if (is_generic) lexer_.Expect(')');
    target->bits = ReadAddressOffset(lexer_);
    return {.target = *std::move(target), .is_generic = is_generic};
  }

  void Store(uint64_t bits) {
    for (int64_t i = 0; i < element_bytes(); ++i, bits >>= 8)
      variable_.initial_bytes += static_cast<char>(bits);
  }

  PtxReading& reading_;
  PtxLexer& lexer_;
  PtxVariable& variable_;
};

int64_t ArrayBytes(Int count, int64_t stride_bytes, const PtxToken& name) {
  if (count * stride_bytes > kLargestVariableBytes)
    throw InputError(Cat(name, " has more than 2^40 bytes"), name.location());
  return static_cast<int64_t>(count) * stride_bytes;
}

// A vector's elements are the innermost.
std::vector<Extent> ReadArrayExtents(PtxLexer& lexer, const Declared& declared,
                                     const PtxToken& name) {
  std::vector<Extent> extents;
  while (lexer.Accept('[')) {
    const bool is_open = extents.empty() && lexer.Sees(']');
    extents.push_back(is_open ? Extent{} : ArrayBytes(ReadIntegerConstant(lexer), 1, name));
    lexer.Expect(']');
  }
  if (declared.elements > 1) extents.emplace_back(declared.elements);
  return extents;
}

// A module may declare a variable .extern and define it too, in either order.
std::optional<uint32_t> EarlierDeclaration(PtxReading& reading, const Declared& declared,
                                           const PtxToken& name) {
  if (reading.names.is_in_function()) return std::nullopt;
  const std::optional<PtxOperand> earlier = reading.Find(name.text);
  if (!earlier || earlier->kind != PtxOperand::Kind::kVariable) return std::nullopt;
  const PtxVariable& variable = reading.module.variables[earlier->index];
  if (variable.space != declared.space || !(variable.is_extern || declared.is_extern))
    return std::nullopt;
  return earlier->index;
}

void ReadVariable(PtxReading& reading, const Declared& declared, PtxSpace space,
                  const PtxToken& name) {
  PtxLexer& lexer = reading.lexer;
  std::vector<PtxVariable>& variables = reading.module.variables;
  const std::optional<uint32_t> earlier = EarlierDeclaration(reading, declared, name);
  if (!earlier) reading.names.Declare(name, PtxOperand::Kind::kVariable, variables.size());
  PtxVariable variable = {
      .name = std::string(name.text),
      .space = space,
      .type = declared.type,
      .is_array = lexer.Sees('[') || declared.elements > 1,
      .is_extern = declared.is_extern,
      .size_bytes = declared.element_bytes(),
      .align_bytes = std::max(declared.align_bytes, declared.element_bytes() * declared.elements),
      .location = name.location()};
  const std::vector<Extent> extents = ReadArrayExtents(lexer, declared, name);
  int64_t initialized_items = 0;
  if (lexer.Accept('=')) {
    if (space != PtxSpace::kGlobal && space != PtxSpace::kConst)
      throw InputError("only .global and .const variables have initializers", name.location());
    initialized_items = InitializerReader(reading, variable).Read(extents);
  }
  for (const Extent& extent : extents)
    variable.size_bytes = ArrayBytes(extent.value_or(initialized_items), variable.size_bytes, name);
  if (!earlier) {
    variables.push_back(std::move(variable));
  } else if (!declared.is_extern) {
    variables[*earlier] = std::move(variable);
  }
}

PtxToken ReadDeclaredName(PtxLexer& lexer) {
  if (lexer.next().text.contains('.')) lexer.FailExpecting("a name with no dot in it");
  return lexer.Expect(PtxToken::Kind::kWord, "a name");
}

void ReadDeclarator(PtxReading& reading, const Declared& declared) {
  PtxLexer& lexer = reading.lexer;
  const PtxToken name = ReadDeclaredName(lexer);
  std::optional<int64_t> count;
  if (lexer.Accept('<')) {
    count = ReadPtxCount(lexer, "a count of names", 0, INT32_MAX);
    lexer.Expect('>');
  }
  if (!declared.space) {
    reading.names.DeclareRegister(name, declared.type, declared.elements, count);
  } else if (declared.is_opaque) {
    reading.names.Declare(name, PtxOperand::Kind::kOther, 0);
    if (lexer.Accept('=')) lexer.SkipBracketed('{', '}');
  } else if (count) {
    if (!lexer.Sees(',') && !lexer.Sees(';')) lexer.FailExpecting("`;`");
    for (const PtxToken& numbered : reading.names.Numbered(name, *count))
      ReadVariable(reading, declared, *declared.space, numbered);
  } else {
    ReadVariable(reading, declared, *declared.space, name);
  }
}

}  // namespace

bool SeesDeclaration(const PtxLexer& lexer) {
  return lexer.Sees(".reg") || SpaceOfDirective(lexer.next());
}

void ReadDeclaration(PtxReading& reading, bool is_extern) {
  Declared declared = ReadDeclared(reading.lexer);
  declared.is_extern = is_extern;
  do {
    ReadDeclarator(reading, declared);
  } while (reading.lexer.Accept(','));
  reading.lexer.Expect(';');
}

PtxOperand ReadParameter(PtxReading& reading) {
  if (!reading.lexer.Sees(".param") && !reading.lexer.Sees(".reg"))
    reading.lexer.FailExpecting("`.param` or `.reg`");
  const Declared declared = ReadDeclared(reading.lexer);
  const PtxToken name = ReadDeclaredName(reading.lexer);
  if (declared.space) {
    ReadVariable(reading, declared, *declared.space, name);
  } else {
    reading.names.DeclareRegister(name, declared.type, declared.elements, std::nullopt);
  }
  return reading.Find(name.text).value_or(PtxOperand{});
}

}  // namespace atomcheck
