#include "src/launch/arguments.h"

#include <algorithm>
#include <cmath>

#include "src/catalogue/tables.h"
#include "src/document/document.h"
#include "src/launch/struct_layout.h"
#include "src/number/float_format.h"

namespace atomcheck {
namespace {

constexpr int64_t kPointerBytes = 8;
// CUtensorMap has this alignment up to CUDA 12, and that of its size since.
constexpr int64_t kLeastMapAlignBytes = 64;

using NumberDecl = ArgumentDecl::Number;

std::string LittleEndian(Int value, int64_t size_bytes) {
  std::string bytes;
  for (int64_t i = 0; i < size_bytes; ++i, value >>= kByteBits) bytes += static_cast<char>(value);
  return bytes;
}

// Compilers declare an `int` as .u32, so only a stated sign limits a number.
enum class Sign : uint8_t { kEither, kSigned, kUnsigned };

ArgumentField IntegerField(Int value, int64_t size_bytes, Sign sign, const std::string& what) {
  const Int half = Int{1} << (std::min(size_bytes, kPointerBytes) * kByteBits - 1);
  const Int least = sign == Sign::kUnsigned ? 0 : -half;
  const Int most = (sign == Sign::kSigned ? half : 2 * half) - 1;
  if (value < least || value > most)
    throw InputError(Cat(value, " does not fit in ", what, ", which holds ", least, " to ", most));
  return {0, LittleEndian(value, size_bytes), Bounds{least, most}};
}

ArgumentField FloatField(const NumberDecl& number, const ElementType& type,
                         const std::string& what) {
  const auto* real = std::get_if<double>(&number.value);
  const double value =
      real ? *real : static_cast<double>(std::get<Expr>(number.value).constant().value());
  const FloatFormat& format = *FloatFormatOf(type);
  const uint64_t bits = DoubleToFloat(format, value);
  if (std::isfinite(value) && !std::isfinite(FloatToDouble(format, bits)))
    throw InputError(Cat("this number is too large for ", what));
  return {0, LittleEndian(bits, type.bits / kByteBits)};
}

// With the type that the document gives it.
ArgumentField TypedField(const NumberDecl& number) {
  const ElementType& type = *number.type;
  if (type.bits % kByteBits != 0 || type.bits != type.pitch_bits)
    throw InputError(
        Cat("an argument has whole bytes, and ", type.name, " has ", type.bits, " bits"));
  if (FloatFormatOf(type)) return FloatField(number, type, type.name);
  const auto* integer = std::get_if<Expr>(&number.value);
  if (!integer) throw InputError(Cat(type.name, " takes an integer"));
  return IntegerField(integer->constant().value(), type.bits / kByteBits,
                      type.name.starts_with('s') ? Sign::kSigned : Sign::kUnsigned, type.name);
}

bool IsUntyped(PtxType type) { return type >= PtxType::kB8 && type <= PtxType::kB128; }

// With the type that the PTX gives it.
ArgumentField FieldAs(const NumberDecl& number, PtxType type, const std::string& what) {
  const int64_t size_bytes = CeilDiv<int64_t>(BitsOf(type), kByteBits);
  const auto* integer = std::get_if<Expr>(&number.value);
  if (integer && !IsFloat(type)) {
    return IntegerField(integer->constant().value(), size_bytes,
                        IsSigned(type) ? Sign::kSigned : Sign::kEither, what);
  }
  if (!IsFloat(type) && !IsUntyped(type)) throw InputError(Cat(what, " takes an integer"));
  if (type == PtxType::kF16) return FloatField(number, FindType("f16"), what);
  if (type == PtxType::kF32 || type == PtxType::kB32)
    return FloatField(number, FindType("f32"), what);
  if (type == PtxType::kF64 || type == PtxType::kB64)
    return FloatField(number, FindType("f64"), what);
  throw InputError(Cat(what, " does not say which kind of float it is; write the number as ",
                       "{ value = 0.5, type = \"f16\" }"));
}

std::string KindOfArgument(const ArgumentDecl& argument) {
  if (const auto* address = std::get_if<ArgumentDecl::Address>(&argument.value))
    return "the address of " + address->name;
  if (const auto* map = std::get_if<ArgumentDecl::Map>(&argument.value))
    return "the tensor map " + map->name;
  const auto* number = std::get_if<NumberDecl>(&argument.value);
  return !number        ? "a struct"
         : number->type ? "a number of type " + number->type->name
                        : "a number";
}

// ".u32", or ".b8[128]".
std::string TypeText(const PtxVariable& parameter) {
  return parameter.is_array ? Cat(".b8[", parameter.size_bytes, ']') : Cat('.', parameter.type);
}

// Fields, and the alignment that C gives them together.
struct Aggregate {
  KernelArgument argument;
  int64_t align_bytes = 1;
};

Aggregate OfNumber(const ArgumentField& number) {
  const int64_t size_bytes = std::ssize(std::get<std::string>(number.value));
  return {{size_bytes, {number}}, size_bytes};
}

class Binding {
 public:
  Binding(const ArgumentNames& names, const PtxVariable& parameter, size_t position)
      : names_(names), parameter_(parameter), title_(Cat("parameter ", position + 1)) {}

  KernelArgument OfScalar(const ArgumentDecl& argument) const {
    const auto* number = std::get_if<NumberDecl>(&argument.value);
    const std::string what = Cat(title_, " (", TypeText(parameter_), ')');
    if (number && !number->type) return OfNumber(FieldAs(*number, parameter_.type, what)).argument;
    const bool is_float = number && FloatFormatOf(*number->type) != nullptr;
    const KernelArgument bound = Alone(argument).argument;
    const bool kinds_agree = IsUntyped(parameter_.type) || IsFloat(parameter_.type) == is_float;
    if (bound.size_bytes == parameter_.size_bytes && kinds_agree) return bound;
    const auto* map = std::get_if<ArgumentDecl::Map>(&argument.value);
    throw InputError(
        Cat(what, " cannot take ", KindOfArgument(argument),
            map && parameter_.size_bytes == kPointerBytes
                ? Cat("; for a map in global memory write { address_of = \"", map->name, "\" }")
                : ""));
  }

  KernelArgument OfArray(const ArgumentDecl& argument, const std::vector<ParameterLoad>& loads,
                         std::vector<std::string>& assumptions) const {
    const auto* listed = std::get_if<ArgumentDecl::Struct>(&argument.value);
    const ArgumentDecl::Struct fields = listed ? *listed : ArgumentDecl::Struct{argument};
    std::vector<std::optional<FieldRoom>> rooms;
    for (const ArgumentDecl& field : fields) {
      if (IsOpenNumber(field)) {
        rooms.emplace_back();
        continue;
      }
      const Aggregate known = Alone(field);
      rooms.emplace_back(FieldRoom{known.argument.size_bytes, known.align_bytes});
    }
    const std::vector<PtxType> types = TypesOfOpenFields(rooms, parameter_, loads);
    std::vector<Aggregate> parts;
    for (auto type = types.begin(); const ArgumentDecl& field : fields)
      parts.push_back(IsOpenNumber(field) ? UntypedField(field, *type++) : Alone(field));
    KernelArgument whole = Joined(parts).argument;
    CheckSize(argument, whole, loads);
    if (!types.empty() && fields.size() > 1) {
      std::vector<int64_t> offsets;
      for (const ArgumentField& field : whole.fields) offsets.push_back(field.offset_bytes);
      assumptions.push_back(Cat("the fields of ", title_, " lie at bytes ", Join(offsets, ", ")));
    }
    whole.size_bytes = parameter_.size_bytes;
    return whole;
  }

 private:
  static bool IsOpenNumber(const ArgumentDecl& argument) {
    const auto* number = std::get_if<NumberDecl>(&argument.value);
    return number && !number->type;
  }

  static int64_t EndByte(const ArgumentField& field) {
    const auto* bytes = std::get_if<std::string>(&field.value);
    const bool is_map = std::holds_alternative<MapArgument>(field.value);
    return field.offset_bytes + (bytes    ? std::ssize(*bytes)
                                 : is_map ? kTensorMapBytes
                                          : kPointerBytes);
  }

  static Aggregate UntypedField(const ArgumentDecl& field, PtxType type) {
    return OfNumber(At(field.location, [&] {
      return FieldAs(std::get<NumberDecl>(field.value), type,
                     Cat("a field of ", BitsOf(type), " bits"));
    }));
  }

  static Aggregate Joined(const std::vector<Aggregate>& parts) {
    Aggregate whole;
    int64_t& size_bytes = whole.argument.size_bytes;
    for (const Aggregate& part : parts) {
      size_bytes = RoundUp(size_bytes, part.align_bytes);
      for (const ArgumentField& field : part.argument.fields)
        whole.argument.fields.push_back(
            {size_bytes + field.offset_bytes, field.value, field.integers});
      size_bytes += part.argument.size_bytes;
      whole.align_bytes = std::max(whole.align_bytes, part.align_bytes);
    }
    // As in C++, an empty struct takes a byte.
    size_bytes = RoundUp(std::max<int64_t>(size_bytes, 1), whole.align_bytes);
    return whole;
  }

  // With no help from the PTX, a number is an `int` or a `float`.
  Aggregate Alone(const ArgumentDecl& argument) const {
    if (const auto* address = std::get_if<ArgumentDecl::Address>(&argument.value)) {
      BufferPointer pointer = names_.addresses.at(address->name);
      pointer.offset_bytes = At(argument.location, [&] {
        return CheckedAdd(pointer.offset_bytes, ConcreteValue(address->offset_bytes, "an offset"));
      });
      return {{kPointerBytes, {{0, pointer}}}, kPointerBytes};
    }
    if (const auto* map = std::get_if<ArgumentDecl::Map>(&argument.value)) {
      return {{kTensorMapBytes, {{0, names_.maps.at(map->name)}}}, MapAlignBytes(parameter_)};
    }
    if (IsOpenNumber(argument)) return UntypedField(argument, PtxType::kB32);
    if (const auto* number = std::get_if<NumberDecl>(&argument.value))
      return OfNumber(At(argument.location, [&] { return TypedField(*number); }));
    std::vector<Aggregate> parts;
    for (const ArgumentDecl& field : std::get<ArgumentDecl::Struct>(argument.value))
      parts.push_back(Alone(field));
    return Joined(parts);
  }

  void CheckSize(const ArgumentDecl& argument, const KernelArgument& whole,
                 const std::vector<ParameterLoad>& loads) const {
    const bool is_struct = std::holds_alternative<ArgumentDecl::Struct>(argument.value);
    const int64_t padded_bytes = RoundUp(whole.size_bytes, is_struct ? parameter_.align_bytes : 1);
    if (parameter_.size_bytes != whole.size_bytes && parameter_.size_bytes != padded_bytes) {
      throw InputError(Cat(
          title_, " has ", Count(parameter_.size_bytes, "byte"), ", but ", KindOfArgument(argument),
          is_struct ? " of these fields" : "", " has ", whole.size_bytes,
          is_struct ? "; a field may be given its type, as in { value = 1, type = \"s64\" }"
          : parameter_.size_bytes == kTensorMapBytes ? "; a tensor map has that many"
                                                     : "; a list gives the fields of a struct"));
    }
    const int64_t end_byte = whole.fields.empty() ? 0 : EndByte(whole.fields.back());
    for (const ParameterLoad& load : loads) {
      if (load.offset_bytes < end_byte) continue;
      throw InputError(Cat("the kernel reads byte ", load.offset_bytes, " of ", title_,
                           ", but these fields end at byte ", end_byte));
    }
  }

  const ArgumentNames& names_;
  const PtxVariable& parameter_;
  std::string title_;
};

void CheckCount(const KernelDecl& kernel, const PtxModule& module, const PtxFunction& entry) {
  const int64_t missing = std::ssize(entry.parameters) - std::ssize(kernel.arguments);
  if (missing == 0) return;
  std::vector<std::string> types;
  for (const PtxOperand& parameter : entry.parameters)
    types.push_back(TypeText(module.variables[parameter.index]));
  const bool may_lack_scratch =
      missing > 0 && missing <= 2 && types.back() == ".u64" &&
      std::ranges::contains(module.variables, "global_smem", &PtxVariable::name);
  throw InputError(
      Cat("the kernel has ", Count(std::ssize(types), "parameter"), ", but `args` has ",
          kernel.arguments.size(), types.empty() ? "" : "\nits parameters are " + Join(types, ", "),
          may_lack_scratch ? "\nTriton adds two scratch pointers at the end, which may be 0" : ""),
      kernel.source.LocationOf("args"));
}

}  // namespace

int64_t MapAlignBytes(const PtxVariable& parameter) {
  return std::clamp(parameter.align_bytes, kLeastMapAlignBytes, kTensorMapBytes);
}

std::vector<KernelArgument> BindArguments(const KernelDecl& kernel, const PtxModule& module,
                                          const PtxFunction& entry, const ArgumentNames& names,
                                          std::vector<std::string>& assumptions) {
  CheckCount(kernel, module, entry);
  std::vector<KernelArgument> bound;
  for (size_t i = 0; i < kernel.arguments.size(); ++i) {
    const ArgumentDecl& argument = kernel.arguments[i];
    const uint32_t variable = entry.parameters[i].index;
    const Binding binding(names, module.variables[variable], i);
    bound.push_back(At(argument.location, [&] {
      if (!module.variables[variable].is_array) return binding.OfScalar(argument);
      return binding.OfArray(argument, LoadsOfParameter(entry, variable), assumptions);
    }));
  }
  return bound;
}

std::string ArgumentTarget::BytesOf(const MapArgument& argument) const {
  TensorMap map = argument.map;
  if (const std::optional<BufferPointer>& start = argument.tensor)
    map.address_bytes = Int{buffer_addresses.at(start->buffer)} + start->offset_bytes;
  return encode_map(map);
}

std::string ArgumentTarget::BytesOf(const KernelArgument& argument) const {
  std::string whole(argument.size_bytes, '\0');
  for (const ArgumentField& field : argument.fields) {
    const auto* pointer = std::get_if<BufferPointer>(&field.value);
    const auto* map = std::get_if<MapArgument>(&field.value);
    const std::string bytes =
        pointer ? LittleEndian(Int{buffer_addresses.at(pointer->buffer)} + pointer->offset_bytes,
                               kPointerBytes)
        : map   ? BytesOf(*map)
                : std::get<std::string>(field.value);
    whole.replace(field.offset_bytes, bytes.size(), bytes);
  }
  return whole;
}

}  // namespace atomcheck
