#include "src/launch/prepared_launch.h"

#include <algorithm>
#include <filesystem>

#include "sim/bits.h"
#include "sim/image_sizes.h"
#include "src/expr/sweep.h"
#include "src/launch/launch_limits.h"
#include "src/lower/lower.h"
#include "src/simulate/tensor_files.h"

namespace atomcheck {
namespace {

// A quarter of the distance between two buffers.
constexpr Int kLargestBufferBytes = Int{1} << 40;
// The interpreter's own variables and windows lie below.
constexpr uint64_t kLeastFixedAddress = UsualBufferAddress(0);
constexpr uint64_t kEndOfFixedAddresses = uint64_t{1} << 56;
constexpr int64_t kReadAtOnceBytes = 1 << 20;
// Of what cudaMalloc gives.
constexpr int64_t kAllocationAlignBytes = 256;

bool Mentions(const EnsureTerm& term, const std::string& tensor) {
  return (term.name == tensor && !term.subscripts.empty()) ||
         std::ranges::any_of(term.subscripts,
                             [&](const EnsureTerm& inner) { return Mentions(inner, tensor); });
}

// A tensor that one statement has on both sides is changed in place.
bool IsOutput(const std::string& tensor, const std::vector<Ensure>& statements) {
  return std::ranges::any_of(statements, [&](const Ensure& statement) {
    return statement.left.name == tensor &&
           std::ranges::none_of(statement.factors,
                                [&](const EnsureTerm& factor) { return Mentions(factor, tensor); });
  });
}

// How far a negative stride or offset takes a tensor below its pointer, in whole alignments.
int64_t ReachBackBytes(const Tensor& tensor, int64_t align_bytes) {
  const int64_t first_bit = ConcreteValue(tensor.FirstBit(), "a layout");
  if (first_bit >= 0) return 0;
  if (tensor.layout.swizzle.bits != 0)
    throw InputError(Cat(tensor.name, " is swizzled, so it cannot reach below its pointer"));
  return RoundUp(CeilDiv(-first_bit, kByteBits), std::lcm(2 * align_bytes, tensor.type.pitch_bits));
}

// Calls `visit(address in bits, index)` for each element.
template <typename Visit>
void ForEachElement(const Tensor& tensor, Visit visit) {
  const ElementWalk walk = WalkElements({}, tensor);
  Sweep(walk.variables, {walk.address_bits, walk.index}).Run({}, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count; ++i) visit(columns[0][i], columns[1][i]);
    return true;
  });
}

}  // namespace

Bounds IntegersOf(const ElementType& type) {
  const Int count = Int{1} << type.bits;
  const Int least = type.name.starts_with('s') ? -count / 2 : 0;
  return {least, least + count - 1};
}

Bounds ValuesOf(const TensorDecl& decl) {
  const Location location = decl.source.LocationOf("values");
  if (decl.type.bits > 64) throw InputError("`values` is for integers of up to 64 bits", location);
  const Bounds held = IntegersOf(decl.type);
  const Bounds range{std::max(decl.values->least.constant().value(), held.low),
                     std::min(decl.values->most.constant().value(), held.high)};
  if (range.low > range.high)
    throw InputError(Cat("this range has no value of ", decl.type.name), location);
  return range;
}

PreparedLaunch::PreparedLaunch(Document document, std::shared_ptr<const PtxFile> ptx)
    : document_(std::move(document)), ptx_(std::move(ptx)) {
  const KernelDecl& kernel = document_.kernel.value();
  launch_.module = &ptx_->module();
  launch_.entry =
      At(kernel.source.LocationOf("name"), [&] { return &FindEntry(ptx_->module(), kernel.name); });
  launch_.architecture = document_.architecture = &TargetFor(document_, *ptx_);
  launch_.statements = kernel.statements;
  ShapeLaunch(kernel, launch_, assumptions_);
  PlaceTensors();
  CheckApart();
  for (size_t buffer = 0; buffer < document_.tensors.size(); ++buffer) {
    ReadWritten(buffer);
    BindVariable(buffer);
  }
  for (const MapDecl& decl : document_.maps) names_.maps[decl.map.name] = MapNamed(decl.map.name);
  StoreMapsIn(kernel.arguments);
  arguments_ = BindArguments(kernel, *launch_.module, *launch_.entry, names_, assumptions_);
  memory_.resize(launch_.buffers.size());
}

void PreparedLaunch::PlaceTensors() {
  LowerOptions placed{.place_tensors = true};
  for (const TensorDecl& decl : document_.tensors) {
    Tensor tensor{.name = decl.name,
                  .location = decl.source.LocationOf("layout"),
                  .type = decl.type,
                  .layout = decl.layout};
    At(tensor.location, [&] {
      for (const SymbolicLeaf& leaf : tensor.layout.leaves()) {
        if (leaf.extent.bounds().low < 1)
          throw InputError(Cat(tensor.name, " has an extent below 1"));
      }
      if (tensor.layout.pointer_bits != 0 && tensor.layout.swizzle.period() > decl.align_bytes) {
        throw InputError(Cat(
            "the swizzle of ", tensor.name,
            " acts on its address, so it needs `align = ", tensor.layout.swizzle.period(), '`'));
      }
      const int64_t pointer_byte = ReachBackBytes(tensor, decl.align_bytes);
      tensor.layout.offset =
          tensor.layout.offset + pointer_byte * kByteBits / tensor.type.pitch_bits;
      const Int size_bytes = CeilDiv<Int>(tensor.EndBit().constant().value(), kByteBits);
      if (size_bytes > kLargestBufferBytes)
        throw InputError(Cat(tensor.name, " spans ", size_bytes, " bytes, and the limit is 2^40"));
      const size_t index = launch_.buffers.size();
      if (decl.address_bytes && pointer_byte != 0)
        throw InputError(Cat(tensor.name, " has an `address`, so it cannot reach below it"));
      const uint64_t address = decl.address_bytes ? static_cast<uint64_t>(*decl.address_bytes)
                                                  : UsualBufferAddress(index) + decl.align_bytes;
      names_.addresses[decl.name] = {index, pointer_byte};
      if (!decl.address_bytes)
        placed.values[decl.name + ".address"] = static_cast<int64_t>(address) + pointer_byte;
      launch_.buffers.push_back({.name = decl.name,
                                 .address = address,
                                 .size_bytes = static_cast<int64_t>(size_bytes),
                                 .initial = IsOutput(decl.name, launch_.statements)
                                                ? InitialData::kUnwritten
                                                : InitialData::kAny,
                                 .tensor = tensor});
    });
  }
  program_ = Lower(document_, placed);
}

void PreparedLaunch::CheckApart() const {
  std::multimap<uint64_t, const GlobalBuffer*> by_address;
  for (const GlobalBuffer& buffer : launch_.buffers) by_address.emplace(buffer.address, &buffer);
  const GlobalBuffer* last = nullptr;
  for (const auto& [address, buffer] : by_address) {
    const Location& location = buffer->tensor->location;
    if (address < kLeastFixedAddress || address + buffer->size_bytes > kEndOfFixedAddresses) {
      throw InputError(
          "each tensor of a kernel is an allocation of its own, and its `address` is from 2^45 to "
          "2^56; `align` may be all that you need",
          location);
    }
    if (last && address < last->address + last->size_bytes)
      throw InputError(Cat(buffer->name, " overlaps ", last->name,
                           ", but each tensor of a kernel is an allocation of its own"),
                       location);
    last = buffer;
  }
}

void PreparedLaunch::ReadWritten(size_t buffer) {
  const Node* const written = document_.tensors[buffer].source.Find("written");
  if (!written) return;
  ByteRanges& ranges = written_[buffer];
  for (const Node& range : document_.tensors[buffer].source.ItemsOf("written")) {
    const std::vector<int64_t> ends = range.Integers(0);
    if (ends.size() != 2 || ends[0] > ends[1])
      range.Fail("`written` lists ranges of bytes, each as [first, end]");
    ranges.Add(ends[0], ends[1]);
  }
}

void PreparedLaunch::BindVariable(size_t buffer) {
  const Node* const name = document_.tensors[buffer].source.Find("variable");
  if (!name) return;
  const std::vector<PtxVariable>& variables = ptx_->module().variables;
  const auto variable = std::ranges::find_if(variables, [&](const PtxVariable& declared) {
    return declared.name == name->String() &&
           (declared.space == PtxSpace::kGlobal || declared.space == PtxSpace::kConst);
  });
  if (variable == variables.end())
    name->Fail(Cat("the PTX has no .global or .const variable `", name->text, '`'));
  const GlobalBuffer& place = launch_.buffers[buffer];
  if (place.size_bytes != variable->size_bytes)
    name->Fail(Cat(name->text, " has ", Count(variable->size_bytes, "byte"), ", but ", place.name,
                   " spans ", place.size_bytes));
  if (!launch_.variable_addresses.emplace(variable - variables.begin(), place.address).second)
    name->Fail(Cat("another tensor stands for ", name->text));
}

void PreparedLaunch::LoadData(size_t buffer) {
  const TensorDecl& decl = document_.tensors[buffer];
  GlobalBuffer& place = launch_.buffers[buffer];
  if (place.initial == InitialData::kGiven) return;
  const Node* const file = decl.source.Find("data");
  if (written_.contains(buffer)) {
    launch_.written_bytes[place.address] = &written_.at(buffer);
    // With no data, only a tensor of which nothing is written has no unknown bytes.
    if (decl.source.Get("written").children.empty()) place.initial = InitialData::kGiven;
  }
  if (!file) {
    if (const Node* variable = decl.source.Find("variable"))
      variable->Fail("a tensor that stands for a variable needs `data` or --load");
    return;
  }
  if (!ptx_->document_path())
    file->Fail("`data` is for verify and sim; here --load gives a tensor's data");
  const std::filesystem::path path =
      std::filesystem::path(*ptx_->document_path()).parent_path() / file->String();
  char* const memory = MemoryOf(buffer).data();
  At(file->location, [&] {
    Reader reader(path == "-" ? "./-" : path.string());
    for (int64_t done = 0; done < place.size_bytes;) {
      const std::string_view part =
          reader.Take(std::min(place.size_bytes - done, kReadAtOnceBytes));
      if (part.empty()) break;
      done += static_cast<int64_t>(part.copy(memory + done, part.size()));
    }
    if (decl.values) CheckValues(buffer);
  });
  place.initial = InitialData::kGiven;
}

MapArgument PreparedLaunch::MapNamed(const std::string& name) const {
  const MapDecl& decl = document_.MapBefore(0, name);
  MapArgument argument{*std::ranges::find(program_.tensor_maps, name, &TensorMap::name)};
  const std::string& tensor = decl.tensor.empty() ? decl.addressed_tensor : decl.tensor;
  if (tensor.empty()) return argument;
  const size_t buffer = BufferNamed(tensor);
  argument.tensor = {buffer, At(decl.source.location, [&] {
                       return Narrow(argument.map.address_bytes.constant().value() -
                                     launch_.buffers[buffer].address);
                     })};
  return argument;
}

void PreparedLaunch::StoreMapsIn(const std::vector<ArgumentDecl>& arguments) {
  for (const ArgumentDecl& argument : arguments) {
    if (const auto* fields = std::get_if<ArgumentDecl::Struct>(&argument.value))
      StoreMapsIn(*fields);
    const auto* address = std::get_if<ArgumentDecl::Address>(&argument.value);
    if (!address || names_.addresses.contains(address->name)) continue;
    const size_t index = launch_.buffers.size();
    names_.addresses[address->name] = {index};
    stored_maps_.push_back({index, names_.maps.at(address->name)});
    launch_.buffers.push_back({.name = address->name,
                               .address = UsualBufferAddress(index) + kAllocationAlignBytes,
                               .size_bytes = kTensorMapBytes,
                               .initial = InitialData::kGiven});
  }
}

size_t PreparedLaunch::BufferNamed(const std::string& name) const {
  std::vector<std::string> names;
  for (const TensorDecl& tensor : document_.tensors) {
    if (tensor.name == name) return names.size();
    names.push_back(tensor.name);
  }
  throw InputError(Cat("there is no tensor `", name, "`; the kernel has ",
                       names.empty() ? "none" : Join(names, ", ")));
}

Bytes& PreparedLaunch::MemoryOf(size_t buffer) {
  GlobalBuffer& place = launch_.buffers[buffer];
  if (place.data) return memory_[buffer];
  if (place.size_bytes > kLargestImageBytes) {
    throw InputError(Cat(place.name, " spans ", place.size_bytes,
                         " bytes, and one that holds data may span 16 GiB"),
                     place.tensor->location);
  }
  memory_[buffer] = ZeroBytes(place.size_bytes);
  place.data = reinterpret_cast<uint8_t*>(memory_[buffer].data());
  return memory_[buffer];
}

void PreparedLaunch::CheckValues(size_t buffer) const {
  const TensorDecl& decl = document_.tensors[buffer];
  const Bounds range = ValuesOf(decl);
  const Int count = Int{1} << decl.type.bits;
  const bool is_signed = decl.type.name.starts_with('s');
  ForEachElement(*launch_.buffers[buffer].tensor, [&](int64_t address_bits, int64_t index) {
    Int value = ReadBits(memory_[buffer].data(), address_bits, decl.type.bits);
    if (is_signed && value >= count / 2) value -= count;
    if (value >= range.low && value <= range.high) return;
    throw InputError(Cat("its element ", index, " is ", value, ", but the `values` of ", decl.name,
                         " are ", range.low, "..", range.high));
  });
}

std::vector<std::string> PreparedLaunch::Load(Input input) {
  const size_t index = BufferNamed(input.name);
  GlobalBuffer& buffer = launch_.buffers[index];
  if (buffer.initial == InitialData::kGiven)
    throw InputError(Cat('`', input.name, "` is loaded twice"));
  Bytes& memory = MemoryOf(index);
  std::vector<std::string> warnings;
  try {
    warnings = LoadTensor(program_, *buffer.tensor, input.file, memory);
    if (document_.tensors[index].values) CheckValues(index);
  } catch (const InputError& error) {
    throw InputError(Cat("cannot load ", input.file.name(), ": ", error.what()), error.location());
  }
  buffer.initial = InitialData::kGiven;
  for (std::string& warning : warnings) warning = Cat(input.file.name(), ": ", warning);
  return warnings;
}

void PreparedLaunch::FillWithItsValues(size_t buffer) {
  const TensorDecl& decl = document_.tensors[buffer];
  const Bounds range = ValuesOf(decl);
  char* const memory = MemoryOf(buffer).data();
  ForEachElement(*launch_.buffers[buffer].tensor, [&](int64_t address_bits, int64_t index) {
    const Int value = range.high - index % (range.high - range.low + 1);
    WriteBits(memory, address_bits, decl.type.bits, static_cast<uint64_t>(value));
  });
  launch_.buffers[buffer].initial = InitialData::kGiven;
}

void PreparedLaunch::SetEntry(size_t buffer, int64_t offset_bytes, Int value) {
  WriteBits(MemoryOf(buffer).data(), offset_bytes * kByteBits, document_.tensors[buffer].type.bits,
            static_cast<uint64_t>(value));
  launch_.buffers[buffer].initial = InitialData::kGiven;
}

void PreparedLaunch::AllocateAll() {
  for (size_t buffer = 0; buffer < memory_.size(); ++buffer) MemoryOf(buffer);
}

void PreparedLaunch::Save(const std::string& name, bool as_npy, const ByteSink& write) const {
  const size_t buffer = BufferNamed(name);
  SaveTensor(program_, *launch_.buffers[buffer].tensor, memory_[buffer], as_npy, write);
}

KernelLaunch PreparedLaunch::Launch() {
  for (size_t buffer = 0; buffer < document_.tensors.size(); ++buffer) LoadData(buffer);
  ArgumentTarget target{.encode_map = EncodeTensorMap};
  for (const GlobalBuffer& buffer : launch_.buffers)
    target.buffer_addresses.push_back(buffer.address);
  for (const StoredMap& stored : stored_maps_)
    target.BytesOf(stored.map).copy(MemoryOf(stored.buffer).data(), kTensorMapBytes);
  KernelLaunch launch = launch_;
  for (const KernelArgument& argument : arguments_)
    launch.arguments.push_back(target.BytesOf(argument));
  return launch;
}

}  // namespace atomcheck
