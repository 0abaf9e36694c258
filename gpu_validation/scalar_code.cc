#include "gpu_validation/scalar_code.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "gpu_validation/kernel_text.h"

namespace atomcheck {
namespace {

constexpr int64_t kStatementThreads = 256;
constexpr int64_t kValueBytes = sizeof(uint64_t);

int64_t ThreadsOf(const ScalarStatement& statement) { return std::ssize(statement.values->at(0)); }

// Global memory holds each column of inputs once, and then each column of outputs.
struct ColumnPlaces {
  std::map<const std::vector<ThreadValues>*, int64_t> first_input_byte;
  std::vector<int64_t> first_output_byte;
  int64_t total_bytes = 0;

  explicit ColumnPlaces(std::span<const ScalarStatement> statements) {
    for (const ScalarStatement& statement : statements) {
      if (first_input_byte.emplace(statement.values, total_bytes).second)
        total_bytes += std::ssize(statement.inputs) * ThreadsOf(statement) * kValueBytes;
    }
    for (const ScalarStatement& statement : statements) {
      first_output_byte.push_back(total_bytes);
      total_bytes += std::ssize(statement.outputs) * ThreadsOf(statement) * kValueBytes;
    }
  }
};

std::string DeclareRegister(const StatementRegister& place, const std::string& name) {
  if (place.kind == StatementRegister::Kind::kPredicate) return Cat(" .reg .pred ", name, ';');
  return Cat(" .reg .b", place.bits, ' ', name, ';');
}

// Volatile, so that the assembler finds nothing that two statements have in common.
std::string LoadInput(const StatementRegister& place, const std::string& name, int64_t byte) {
  const bool is_bits = place.kind == StatementRegister::Kind::kBits;
  const std::string load = Cat(" ld.volatile.global.b", place.bits, ' ', is_bits ? name : "%value",
                               ", [%near+", byte, "];");
  if (is_bits) return load;
  if (place.kind == StatementRegister::Kind::kCarry)
    return load + " add.cc.u32 %value, %value, 0xFFFFFFFF;";
  return Cat(load, " setp.ne.u32 ", name, ", %value, 0;");
}

std::string StoreOutput(const StatementRegister& place, const std::string& name, int64_t byte) {
  const bool is_bits = place.kind == StatementRegister::Kind::kBits;
  const std::string store =
      Cat(" st.global.b", place.bits, " [%near+", byte, "], ", is_bits ? name : "%value", ';');
  if (is_bits) return store;
  if (place.kind == StatementRegister::Kind::kCarry) return " addc.u32 %value, 0, 0;" + store;
  return Cat(" selp.u32 %value, 1, 0, ", name, ';', store);
}

std::string StatementCode(const ScalarStatement& statement, int64_t input_byte,
                          int64_t output_byte) {
  const int64_t column_bytes = ThreadsOf(statement) * kValueBytes;
  std::string declarations, loads, stores;
  for (int64_t i = 0; i < std::ssize(statement.inputs); ++i) {
    declarations += DeclareRegister(statement.inputs[i], Cat("%i", i));
    loads += LoadInput(statement.inputs[i], Cat("%i", i), input_byte + i * column_bytes);
  }
  for (int64_t i = 0; i < std::ssize(statement.outputs); ++i) {
    declarations += DeclareRegister(statement.outputs[i], Cat("%o", i));
    stores += StoreOutput(statement.outputs[i], Cat("%o", i), output_byte + i * column_bytes);
  }
  return Cat("  {", declarations, " setp.ge.u32 %p, %at, ", ThreadsOf(statement), "; @%p bra done;",
             loads, ' ', statement.text, ';', stores, " done: }\n");
}

}  // namespace

Launch PrepareStatements(std::span<const ScalarStatement> statements, const std::string& target) {
  const ColumnPlaces places(statements);
  std::string code =
      "  mad.lo.u32 %at, %block, %threads, %thread; mad.wide.u32 %near, %at, 8, %global;\n";
  int64_t most_threads = 0;
  for (size_t i = 0; i < statements.size(); ++i) {
    code += StatementCode(statements[i], places.first_input_byte.at(statements[i].values),
                          places.first_output_byte[i]);
    most_threads = std::max(most_threads, ThreadsOf(statements[i]));
  }
  return {.ptx = KernelOf(code, target),
          .blocks = CeilDiv(most_threads, kStatementThreads),
          .threads = kStatementThreads,
          .launched_threads = kStatementThreads};
}

ScalarSighting RunStatements(std::span<const ScalarStatement> statements, Device& device) {
  const ColumnPlaces places(statements);
  Images images;
  images[Space::kGlobal] = ZeroBytes(places.total_bytes);
  for (const auto& [columns, first_byte] : places.first_input_byte) {
    char* to = images[Space::kGlobal].data() + first_byte;
    for (const ThreadValues& column : *columns) {
      std::memcpy(to, column.data(), column.size() * kValueBytes);
      to += column.size() * kValueBytes;
    }
  }
  const DeviceState state =
      device.Run(PrepareStatements(statements, device.target()), std::move(images));
  if (state.error != 0) return {.error = state.error};
  ScalarSighting sighting;
  for (size_t i = 0; i < statements.size(); ++i) {
    const char* from = state.images[Space::kGlobal].data() + places.first_output_byte[i];
    for (ThreadValues& column : sighting.outputs.emplace_back(
             statements[i].outputs.size(), ThreadValues(ThreadsOf(statements[i])))) {
      std::memcpy(column.data(), from, column.size() * kValueBytes);
      from += column.size() * kValueBytes;
    }
  }
  return sighting;
}

}  // namespace atomcheck
