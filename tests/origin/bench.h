// A tracker with no interpreter: a test moves words about, as one thread would.
#pragma once

#include <cstring>
#include <map>
#include <ranges>

#include "src/base/random.h"
#include "src/catalogue/tables.h"
#include "src/launch/prepared_launch.h"
#include "src/origin/element_map.h"
#include "src/origin/tracker.h"
#include "tests/support/commands.h"

namespace atomcheck {

// A register. One made from a number is a constant.
struct Word {
  uint64_t value = 0;
  std::array<Tag, 8> tags{};
};
using Coordinate = std::vector<int64_t>;
using Words = std::vector<std::vector<Word>>;  // Row by row.

// Inputs hold small random integers, so that every order of adding gives the same sum.
class Bench {
 public:
  // `declarations` is the top of a document. Each of `tables` is given, as --load does.
  explicit Bench(const std::string& declarations,
                 const std::map<std::string, std::vector<int32_t>>& tables = {}) {
    const Document document =
        ReadDocument(declarations +
                     "\n[kernel]\ngrid = 1\nblock = 1\nptx = '''\n.version 8.8\n.target sm_90\n"
                     ".address_size 64\n.entry k() { ret; }'''\n");
    buffers_ = PreparedLaunch(document, PtxFile::Of(*document.kernel, "k.toml")).buffers();
    statements_ = document.kernel->statements;
    for (GlobalBuffer& buffer : buffers_) {
      const auto table = tables.find(buffer.name);
      Fill(buffer, table == tables.end() ? nullptr : &table->second);
    }
    tracker_.emplace(buffers_, statements_, true);
  }

  // `count` elements that are neighbours in memory.
  Word Load(const std::string& name, const Coordinate& coordinate, int count = 1) {
    const Image& image = images_.at(name);
    return image.At(image.ByteOf(coordinate), count * image.element_bytes());
  }
  void Store(const std::string& name, const Coordinate& coordinate, const Word& word,
             int count = 1) {
    Image& image = images_.at(name);
    const PtxInstruction* const place = Place("st.global.b32 [a], b");
    for (int i = 0; i < count * image.element_bytes(); ++i) {
      const int64_t byte = image.ByteOf(coordinate) + i;
      image.bytes.at(byte) = static_cast<uint8_t>(word.value >> 8 * i);
      image.tags[byte] = word.tags.at(i);
      image.writers[byte] = place;
    }
  }
  // Onto an element of f32. It leaves the value alone.
  void Reduce(Reduction reduction, const std::string& name, const Coordinate& coordinate,
              const Word& word) {
    Image& image = images_.at(name);
    const int64_t byte = image.ByteOf(coordinate);
    const PtxInstruction* const place = Place("red.global.add.f32 [a], b");
    tracker_->Reduce(*place, reduction, NumberFormat::kF32, image.At(byte, 4).value,
                     std::span(image.tags).subspan(byte, 4), word.value, word.tags.data());
    std::fill_n(&image.writers[byte], 4, place);
  }

  // The first result of "add.f32 d, a, b" or the like. `inputs` are for its registers, in order.
  Word Run(const std::string& statement, const std::vector<Word>& inputs) {
    const PtxInstruction* const place = Place(statement);
    const ScalarInstruction scalar = DecodeScalar(*place).value();
    std::array<Word, kMostScalarInputs> words;
    std::array<LaneValues, kMostScalarInputs> in{};
    std::array<LaneTags, kMostScalarInputs> tags;
    for (size_t i = 0, next = 0; i < scalar.inputs.size(); ++i) {
      const auto& [operand, type] = scalar.inputs[i];
      words[i] = operand.kind == PtxOperand::Kind::kRegister ? inputs.at(next++)
                                                             : Word{ImmediateBits(operand, type)};
      in[i].fill(words[i].value);
      if (words[i].tags != Word().tags) tags[i].tags = words[i].tags.data();
    }
    std::array<LaneValues, kMostScalarOutputs> out{};
    scalar.Run(in.data(), out.data());
    std::array<ResultTags, kMostScalarOutputs> results{};
    std::array<int, kMostScalarOutputs> bytes{};
    for (size_t i = 0; i < scalar.outputs.size(); ++i)
      bytes[i] = CeilDiv(BitsOf(scalar.outputs[i].type), 8);
    tracker_->Propagate(*place, scalar, 1, in.data(), tags.data(), bytes.data(), results.data());
    return {out[0][0] & ~uint64_t{0} >> (64 - 8 * bytes[0]), results[0][0]};
  }

  struct Mma {
    std::string a_type = "f16", b_type = a_type, d_type = "f32";
    bool negates_a = false;
    int c_halvings = 0;
  };
  // `b` is N x K. With no `c`, the sum starts at zero.
  Words Multiply(const Words& a, const Words& b, const Words& c, const Mma& mma) {
    Matrix left(a, mma.a_type), right(b, mma.b_type);
    Matrix sum(c.empty() ? Words(a.size(), std::vector<Word>(b.size())) : c, mma.d_type);
    const MatrixProduct product{.unit = MatrixUnit::kWgmma,
                                .architecture = &FindArchitecture("sm_90a"),
                                .a = left.View(),
                                .b = right.View(),
                                .d = sum.View(),
                                .c = c.empty() ? std::nullopt : std::optional(sum.View()),
                                .negates_a = mma.negates_a,
                                .c_halvings = mma.c_halvings};
    const PtxInstruction* const copy = Place("cp.async.ca.shared.global [a], [b], 16");
    tracker_->Propagate({.instruction = Place("wgmma.mma_async d, a, b"),
                         .writer_of =
                             [&](ProductPlace::Operand operand, int64_t, int64_t) {
                               return operand == ProductPlace::Operand::kC ? nullptr : copy;
                             },
                         .who = [] { return "warp 0"; }},
                        product,
                        {.a = left.tags.data(),
                         .b = right.tags.data(),
                         .c = sum.tags.data(),
                         .d = sum.tags.data()});
    atomcheck::Multiply(product);
    return sum.AsWords();
  }

  // "proved", or the rule or "undecided" and the message of each fault.
  std::string Verdict() {
    const auto image_at = [&](uint64_t address) -> std::pair<const Image*, uint64_t> {
      for (const auto& [name, image] : images_) {
        if (address - image.buffer->address < image.bytes.size())
          return {&image, address - image.buffer->address};
      }
      throw std::out_of_range("no buffer");
    };
    const FinalMemory memory{[&](uint64_t address, std::span<uint8_t> bytes, std::span<Tag> tags) {
                               const auto [image, byte] = image_at(address);
                               std::copy_n(&image->bytes[byte], bytes.size(), bytes.begin());
                               std::copy_n(&image->tags[byte], tags.size(), tags.begin());
                             },
                             [&](uint64_t address) {
                               const auto [image, byte] = image_at(address);
                               return image->writers[byte];
                             }};
    std::vector<std::string> faults;
    for (const EnsureFault& fault : tracker_->Check(memory))
      faults.push_back(Cat(fault.rule ? ToString(*fault.rule) : "undecided", ": ", fault.message));
    return faults.empty() ? "proved" : Join(faults, "\n");
  }
  std::vector<std::string> Assumptions() const { return tracker_->Assumptions(); }

 private:
  struct Cells {
    std::vector<uint8_t> bytes;
    std::vector<Tag> tags;

    Word At(int64_t first_byte, int count) const {
      Word word;
      std::memcpy(&word.value, &bytes.at(first_byte), count);
      std::copy_n(&tags[first_byte], count, word.tags.begin());
      return word;
    }
  };
  struct Image : Cells {
    const GlobalBuffer* buffer = nullptr;
    std::optional<ElementMap> map;
    std::vector<const PtxInstruction*> writers;

    int element_bytes() const { return static_cast<int>(buffer->tensor->type.bits / 8); }
    int64_t ByteOf(const Coordinate& at) const { return map->SlotOf(at) * element_bytes(); }
  };
  struct Matrix : Cells {
    Matrix(const Words& words, const std::string& type_name)
        : type(FindType(type_name)), rows(std::ssize(words)), columns(std::ssize(words[0])) {
      for (const Word& word : std::views::join(words)) {
        first_bits.push_back(static_cast<uint32_t>(bytes.size() * 8));
        for (int byte = 0; byte < type.bits / 8; ++byte) {
          bytes.push_back(static_cast<uint8_t>(word.value >> 8 * byte));
          tags.push_back(word.tags.at(byte));
        }
      }
    }
    MatrixView View() { return {&type, rows, columns, first_bits.data(), bytes.data()}; }
    Words AsWords() const {
      Words words(rows);
      for (int64_t i = 0; i < rows * columns; ++i)
        words[i / columns].push_back(At(first_bits[i] / 8, static_cast<int>(type.bits / 8)));
      return words;
    }

    const ElementType& type;
    int64_t rows, columns;
    std::vector<uint32_t> first_bits;
  };

  void Fill(GlobalBuffer& buffer, const std::vector<int32_t>* table) {
    Image& image = images_[buffer.name];
    image.buffer = &buffer;
    image.map.emplace(buffer);
    image.bytes.resize(buffer.size_bytes);
    image.writers.resize(buffer.size_bytes);
    const FloatFormat* format = FloatFormatOf(buffer.tensor->type);
    const int bytes = image.element_bytes();
    for (int64_t slot = 0; slot < buffer.size_bytes / bytes; ++slot) {
      const int64_t number =
          table ? table->at(slot) : random_.Between(1, bytes == 8 ? 1 << 20 : 200);
      const uint64_t bits = format ? DoubleToFloat(*format, static_cast<double>(number)) : number;
      std::memcpy(&image.bytes[slot * bytes], &bits, bytes);
    }
    if (table) {
      buffer.initial = InitialData::kGiven;
      buffer.data = image.bytes.data();
    }
    const bool is_unwritten = buffer.initial == InitialData::kUnwritten;
    const Tag first(is_unwritten ? Tag::Kind::kUnwritten : Tag::Kind::kOrigin,
                    buffer.initial == InitialData::kAny, buffer.address);
    for (int64_t byte = 0; byte < buffer.size_bytes; ++byte) image.tags.push_back(first + byte);
  }

  // Each different statement is at line 40 of a module of its own.
  static const PtxInstruction* Place(const std::string& statement) {
    static std::map<std::string, PtxModule> modules;
    if (!modules.contains(statement)) {
      modules[statement] = ReadPtx(Cat(".version 9.0\n.target sm_100a\n.address_size 64\n",
                                       ".entry k() { .reg .b64 d, e, a, b, c; .reg .pred p, q;",
                                       std::string(36, '\n'), statement, ";\n}"));
    }
    return modules[statement].functions[0].instructions.data();
  }

  Random random_{1};
  std::vector<GlobalBuffer> buffers_;
  std::vector<Ensure> statements_;
  std::map<std::string, Image> images_;
  std::optional<OriginTracker> tracker_;
};

}  // namespace atomcheck
