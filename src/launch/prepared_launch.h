// A [kernel] document with no symbols, made ready to run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/document/document.h"
#include "src/ir/images.h"
#include "src/ir/program.h"
#include "src/kernel/launch.h"
#include "src/launch/arguments.h"
#include "src/launch/ptx_file.h"
#include "src/simulate/simulate.h"

namespace atomcheck {

// Those that a type of up to 64 bits can hold.
Bounds IntegersOf(const ElementType& type);
// The values that `values` allows and that the type can hold.
Bounds ValuesOf(const TensorDecl& decl);

// A map that an argument points to, and the buffer that holds it.
struct StoredMap {
  size_t buffer = 0;
  MapArgument map;
};

// Each tensor is a buffer, in the document's order, at its `address` or else at one that has its
// alignment and no more. A buffer for each stored map follows them.
class PreparedLaunch {
 public:
  // It throws on a launch that the driver would refuse, but leaves tensor maps to their rules.
  PreparedLaunch(Document document, std::shared_ptr<const PtxFile> ptx);
  PreparedLaunch(const PreparedLaunch&) = delete;
  PreparedLaunch& operator=(const PreparedLaunch&) = delete;

  const Document& document() const { return document_; }
  const PtxFile& ptx() const { return *ptx_; }
  const Program& program() const { return program_; }  // The tensors and maps, in their places.
  const std::vector<KernelArgument>& arguments() const { return arguments_; }
  const std::vector<StoredMap>& stored_maps() const { return stored_maps_; }
  const std::vector<GlobalBuffer>& buffers() const { return launch_.buffers; }
  const std::vector<std::string>& assumptions() const { return assumptions_; }
  int64_t blocks() const { return Product({launch_.grid.begin(), launch_.grid.end()}); }

  // Throws unless there is such a tensor.
  size_t BufferNamed(const std::string& name) const;
  // Gives a warning for each way in which the file's values may not be what was meant.
  std::vector<std::string> Load(Input input);
  // For a table with `values`: entries that go round them, from the largest down.
  void FillWithItsValues(size_t buffer);
  // One entry of such a table, which must be within it.
  void SetEntry(size_t buffer, int64_t offset_bytes, Int value);
  // Gives every tensor memory, which costs nothing until it is touched. A run that computes needs
  // it.
  void AllocateAll();
  void Save(const std::string& name, bool as_npy, const ByteSink& write) const;

  // It points into this object. The maps must be ones that the driver takes. A tensor that has not
  // been loaded gets its `data` now.
  KernelLaunch Launch();

 private:
  void PlaceTensors();
  void CheckApart() const;
  void ReadWritten(size_t buffer);
  void BindVariable(size_t buffer);
  void LoadData(size_t buffer);
  MapArgument MapNamed(const std::string& name) const;
  void StoreMapsIn(const std::vector<ArgumentDecl>& arguments);
  Bytes& MemoryOf(size_t buffer);
  void CheckValues(size_t buffer) const;

  Document document_;
  std::shared_ptr<const PtxFile> ptx_;
  Program program_;
  KernelLaunch launch_;
  ArgumentNames names_;
  std::vector<KernelArgument> arguments_;
  std::vector<StoredMap> stored_maps_;
  std::vector<Bytes> memory_;             // By buffer.
  std::map<size_t, ByteRanges> written_;  // By buffer, where only some bytes are.
  std::vector<std::string> assumptions_;
};

}  // namespace atomcheck
