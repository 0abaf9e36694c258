// A kernel's arguments, laid out as its parameters want them but not yet tied to any addresses.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/document/kernel_decl.h"
#include "src/ir/tensor_map.h"
#include "src/kernel/launch.h"

namespace atomcheck {

// A byte of one of the launch's buffers.
struct BufferPointer {
  size_t buffer = 0;
  int64_t offset_bytes = 0;
};

struct MapArgument {
  TensorMap map;                        // With no symbols.
  std::optional<BufferPointer> tensor;  // Where it starts, unless it has a bare address.
};

// A number is its bytes.
struct ArgumentField {
  int64_t offset_bytes = 0;
  std::variant<BufferPointer, MapArgument, std::string> value;
  std::optional<Bounds> integers;  // Of an integer: those that it could hold.
};

// One parameter's. All but a struct have one field, and nested structs are flattened.
struct KernelArgument {
  int64_t size_bytes = 0;
  std::vector<ArgumentField> fields;
};

// Of a tensor map among the fields of this parameter.
int64_t MapAlignBytes(const PtxVariable& parameter);

// What the names in `args` stand for.
struct ArgumentNames {
  std::map<std::string, BufferPointer> addresses;
  std::map<std::string, MapArgument> maps;
};

// It throws, at the argument, on a wrong count, type or range. Where it had to work out how a
// struct is laid out, it says so among the `assumptions`.
std::vector<KernelArgument> BindArguments(const KernelDecl& kernel, const PtxModule& module,
                                          const PtxFunction& entry, const ArgumentNames& names,
                                          std::vector<std::string>& assumptions);

// Whose memory a launch runs in: the interpreter's or a device's.
struct ArgumentTarget {
  std::vector<uint64_t> buffer_addresses;
  std::function<std::string(const TensorMap&)> encode_map;

  std::string BytesOf(const MapArgument& argument) const;
  std::string BytesOf(const KernelArgument& argument) const;
};

}  // namespace atomcheck
