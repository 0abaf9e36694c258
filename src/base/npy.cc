#include "src/base/npy.h"

#include <algorithm>
#include <array>
#include <utility>

#include "src/base/scanner.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionBytes = 2;
constexpr int64_t kHeaderAlignBytes = 64;

constexpr std::array<std::pair<NpyKind, std::string_view>, 6> kKindNames = {
    {{NpyKind::kFloat, "float"},
     {NpyKind::kSigned, "int"},
     {NpyKind::kUnsigned, "uint"},
     {NpyKind::kBoolean, "bool"},
     {NpyKind::kComplex, "complex"},
     {NpyKind::kOpaque, "void"}}};

Scanner After(std::string_view header, std::string_view key) {
  Scanner scanner(header);
  scanner.SkipPast(key);
  scanner.SkipPast(":");
  return scanner;
}

// Gives the kind and the width of the items.
NpyArray ReadDescriptor(std::string_view header) {
  Scanner scanner = After(header, "descr");
  if (!scanner.Accept("'")) scanner.Expect("\"");
  if (scanner.Accept(">")) throw InputError("it is big-endian; save it as little-endian");
  if (!scanner.Accept("<") && !scanner.Accept("|")) scanner.Accept("=");
  for (const auto& [kind, name] : kKindNames) {
    if (scanner.Accept(Cat(std::to_underlying(kind)))) return {kind, scanner.Number()};
  }
  scanner.Fail("a numeric type");
}

}  // namespace

bool IsNpy(std::string_view file) { return file.starts_with(kMagic); }

bool IsZipArchive(std::string_view file) { return file.starts_with("PK\3\4"); }

bool IsNpyName(std::string_view path) { return Lowercase(path).ends_with(".npy"); }

NpyArray ParseNpy(std::string_view file) {
  const int64_t given_bytes = std::ssize(file);
  const auto take = [&](size_t bytes) {
    if (file.size() < bytes) throw InputError("the .npy header is cut short");
    return std::exchange(file, file.substr(bytes)).substr(0, bytes);
  };
  take(kMagic.size());
  const std::string_view length = take(take(kVersionBytes)[0] == 1 ? 2 : 4);
  size_t header_bytes = 0;
  for (size_t i = length.size(); i-- > 0;)
    header_bytes = header_bytes << 8 | static_cast<unsigned char>(length[i]);
  const std::string_view header = take(header_bytes);
  NpyArray array = ReadDescriptor(header);
  array.is_column_major = After(header, "fortran_order").Accept("True");
  array.header_bytes = given_bytes - std::ssize(file);
  if (array.item_bytes > kHeaderAlignBytes) throw InputError("its items are too wide");
  Scanner shape = After(header, "shape");
  shape.Expect("(");
  while (!shape.Accept(")")) {
    array.shape.push_back(shape.Number());
    shape.Accept(",");
  }
  return array;
}

std::string DtypeName(const NpyArray& array) {
  const auto* const named =
      std::ranges::find(kKindNames, array.kind, [](const auto& entry) { return entry.first; });
  return Cat(named->second, array.item_bytes * 8);
}

std::string NpyHeader(std::string_view descriptor, const std::vector<int64_t>& shape) {
  std::string header = Cat("{'descr': '", descriptor, "', 'fortran_order': False, 'shape': (",
                           Join(shape, ", "), shape.size() == 1 ? ",), }" : "), }");
  const int64_t before = std::ssize(kMagic) + int64_t{kVersionBytes} + 2;
  header.resize(RoundUp(before + std::ssize(header) + 1, kHeaderAlignBytes) - before, ' ');
  header.back() = '\n';
  return Cat(kMagic, '\1', '\0', static_cast<char>(header.size() & 0xFF),
             static_cast<char>(header.size() >> 8), header);
}

}  // namespace atomcheck
