// What an H100 and its driver did, and what CuTe partitioned, through the public commands.
// ATOMCHECK_RECORDINGS may name a folder with larger files of the same names.
#include <nlohmann/json.hpp>

#include "src/base/files.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;

constexpr size_t kSharedBytes = 32768;
constexpr char kUntouched = '\xEE';

std::vector<Json> ParseLines(std::string_view text) {
  std::vector<Json> lines;
  for (const std::string_view line : Split(Trim(text), '\n')) lines.push_back(Json::parse(line));
  return lines;
}

std::vector<Json> Records(const std::string& name) {
  const char* const folder = std::getenv("ATOMCHECK_RECORDINGS");
  const std::string larger = Cat(folder ? folder : "", '/', name, ".jsonl");
  const std::vector<Json> all =
      ParseLines(Contents(folder && FileExists(larger) ? larger : "tests/data/" + name + ".jsonl"));
  std::vector<Json> sample;
  const size_t stride = all.size() < 100 ? 1 : Setting("ATOMCHECK_STRIDE", 1);
  for (size_t i = 0; i < all.size(); i += stride) sample.push_back(all[i]);
  return sample;
}

// The JSON report for each record's document, from one `verify` command.
template <typename ToDocument>
std::vector<Json> VerifyAll(const std::vector<Json>& records, ToDocument to_document) {
  std::vector<std::string> arguments = {"verify", "--format", "json"};
  for (const Json& record : records)
    arguments.push_back(Scratch(Cat(arguments.size(), ".toml"), to_document(record)));
  const std::vector<Json> reports = ParseLines(Atomcheck(arguments).out);
  EXPECT_EQ(reports.size(), records.size());
  return reports;
}

std::string Keys(const Json& record, std::initializer_list<const char*> keys) {
  std::string text;
  for (const char* key : keys) text += Cat(key, " = ", record.at(key).dump(), '\n');
  return text;
}

std::string RawDocument(const Json& record) {
  return "[[step]]\n" + Keys(record, {"instruction", "addresses"});
}

std::string MapDocument(const Json& record) {
  return "[tensor_map.m]\n" +
         Keys(record, {"dtype", "address", "dims", "strides", "box", "element_strides",
                       "interleave", "swizzle", "oob_fill"});
}

std::string TransferDocument(const Json& record) {
  return Cat(MapDocument(record), "[[step]]\ntma_", record["direction"].get<std::string>(),
             " = \"m\"\n", Keys(record, {"coords", "smem"}),
             record.contains("tx_bytes")
                 ? Cat("[[step]]\nexpect_tx = ", record["tx_bytes"].dump(), '\n')
                 : "");
}

std::string Unhex(const std::string& digits) {
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
  }
  return ~crc;
}

std::string SourceBytes(size_t count) {
  std::string bytes(count, '\0');
  for (uint32_t i = 0; i < count; ++i) bytes[i] = static_cast<char>(i * 2654435761U >> 24);
  return bytes;
}

void ExpectSameTransfer(const Json& record) {
  const bool is_load = record["direction"] == "load";
  size_t global_bytes = record["address"].get<size_t>() + 32 * record["dims"][0].get<size_t>();
  for (size_t i = 0; i < record["strides"].size(); ++i) {
    global_bytes += record["strides"][i].get<size_t>() * record["dims"][i + 1].get<size_t>();
  }
  const std::string global = is_load
                                 ? SourceBytes(global_bytes)
                                 : std::string(record["global_bytes"].get<size_t>(), kUntouched);
  const std::string shared =
      is_load ? std::string(kSharedBytes, kUntouched) : SourceBytes(kSharedBytes);
  const std::string saved = Scratch("after");
  const Ran ran = Atomcheck({"sim", Scratch("t.toml", TransferDocument(record)), "--load",
                             "global=" + Scratch("global", global), "--load",
                             "shared=" + Scratch("shared", shared), "--save",
                             (is_load ? "shared=" : "global=") + saved});
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err << record;
  EXPECT_EQ(Crc32(Contents(saved)), record["crc32"]) << record;
}

std::vector<std::string> ErrorsOf(const Json& report) {
  std::vector<std::string> rules;
  for (const Json& finding : report["findings"]) {
    if (finding["severity"] == "error") rules.push_back(finding["rule"]);
  }
  return rules;
}

TEST(Recordings, WarpInstructions) {
  for (const Json& record : Records("warp_instructions")) {
    const std::string shared = Scratch("shared", Unhex(record["shared_before"]));
    const std::string registers = Scratch("registers", Unhex(record["registers_before"]));
    const Ran ran = Atomcheck({"sim", Scratch("w.toml", RawDocument(record)), "--load",
                               "shared=" + shared, "--load", "registers=" + registers, "--save",
                               "shared=" + shared, "--save", "registers=" + registers});
    ASSERT_EQ(ran.status, 0) << ran.err;
    EXPECT_TRUE(Contents(shared) == Unhex(record["shared_after"])) << record["instruction"];
    EXPECT_TRUE(Contents(registers) == Unhex(record["registers_after"])) << record["instruction"];
  }
}

TEST(Recordings, BankWavefronts) {
  const std::vector<Json> records = Records("bank_wavefronts");
  const std::vector<Json> reports = VerifyAll(records, RawDocument);
  for (size_t i = 0; i < reports.size(); ++i)
    EXPECT_EQ(reports[i]["steps"][0]["wavefronts"], records[i]["wavefronts"]) << records[i];
}

// The probe's kernels count 1 wavefront besides the access, or 4 with a cp.async in them.
TEST(Recordings, PartialWarpsAndCpAsync) {
  std::vector<Json> records = ParseLines(Contents("gpu_validation/recordings/wavefronts.jsonl"));
  const auto is_bypass = [](const Json& record) {
    return record["instruction"].dump().contains(".cg");
  };
  for (const Json& record : records)
    EXPECT_TRUE(!is_bypass(record) || record["counted"] == 4) << "no counter sees .cg";
  std::erase_if(records, [&, i = 0](const Json& record) mutable {
    return is_bypass(record) || i++ % Setting("ATOMCHECK_STRIDE", 1) != 0;
  });
  const std::vector<Json> reports = VerifyAll(records, [](Json record) {
    std::string active = "1";
    for (int lane = 0; lane < 32; ++lane) {
      if (record["addresses"][lane] < 0) active += Cat(" && lane != ", lane);
    }
    const std::string text =
        Cat("allow = [\"write-race\"]\n", RawDocument(record), "active = \"", active, "\"\n");
    return record.contains("global_addresses")
               ? Cat(text, "from_addresses = ", record["global_addresses"].dump(), '\n')
               : text;
  });
  int64_t copies = 0;
  int64_t exact_copies = 0;
  for (size_t i = 0; i < reports.size(); ++i) {
    const int64_t predicted = reports[i]["steps"][0]["wavefronts"];
    const int64_t counted = records[i]["counted"];
    if (records[i].contains("global_addresses")) {
      EXPECT_GE(predicted, counted - 4) << records[i];
      ++copies;
      exact_copies += predicted == counted - 4;
    } else {
      EXPECT_EQ(predicted, counted - 1) << records[i];
    }
  }
  EXPECT_GE(10 * exact_copies, 9 * copies);
}

TEST(Recordings, TiledCopiesAsCutePartitionsThem) {
  const std::vector<Json> records = Records("tiled_copies");
  const std::vector<Json> reports =
      VerifyAll(records, [](const Json& record) { return record["document"].get<std::string>(); });
  for (size_t i = 0; i < reports.size(); ++i) {
    const std::vector<std::string> allowed = records[i]["errors"];
    EXPECT_EQ(reports[i]["verdict"], allowed.empty() ? "proved" : "refuted") << records[i];
    for (const std::string& rule : ErrorsOf(reports[i]))
      EXPECT_THAT(allowed, testing::Contains(rule)) << records[i];
    if (!allowed.empty()) continue;
    EXPECT_FALSE(reports[i]["findings"].dump().contains("cute-refuses")) << records[i];
    for (const char* key : {"wavefronts", "ideal_wavefronts"})
      EXPECT_EQ(reports[i]["steps"][0][key], records[i][key]) << records[i];
  }
}

TEST(Recordings, DriverVerdicts) {
  const std::vector<Json> records = Records("tensor_maps");
  const std::vector<Json> reports = VerifyAll(records, MapDocument);
  for (size_t i = 0; i < reports.size(); ++i)
    EXPECT_EQ(reports[i]["verdict"], records[i]["accepted"] ? "proved" : "refuted") << records[i];
}

TEST(Recordings, TmaTransfers) {
  for (const char* name : {"tma_loads", "tma_interleaved_loads", "tma_stores"}) {
    const std::vector<Json> records = Records(name);
    const std::vector<Json> reports = VerifyAll(records, TransferDocument);
    for (size_t i = 0; i < reports.size(); ++i) {
      ExpectSameTransfer(records[i]);
      EXPECT_EQ(reports[i]["steps"][0]["tx_bytes"], records[i].value("tx_bytes", 0)) << records[i];
      EXPECT_THAT(ErrorsOf(reports[i]), testing::Each("tma-store-overrun")) << records[i];
    }
  }
}

TEST(Recordings, Faults) {
  for (const Json& record : Records("faults")) {
    const bool is_raw = record.contains("instruction");
    const std::string path =
        Scratch("fault.toml", is_raw ? RawDocument(record) : TransferDocument(record));
    const Ran ran = Atomcheck({"sim", path});
    EXPECT_EQ(ran.status, record["error"] == 0 ? 0 : 1) << record;
    if (record["error"] == 0) {
      if (!is_raw) ExpectSameTransfer(record);
      continue;
    }
    const char* const rule = is_raw                   ? "[misaligned]"
                             : record["error"] == 716 ? "[tma-shared-address]"
                                                      : "[tma-coordinate]";
    EXPECT_THAT(Atomcheck({"verify", path}).out, testing::HasSubstr(rule)) << record;
  }
}

TEST(Recordings, WgmmaOperands) {
  constexpr size_t kImageBytes = 98304;
  const std::string shared = "shared=" + Scratch("shared", SourceBytes(kImageBytes));
  for (const Json& record : Records("wgmma_operands")) {
    const std::string step =
        "[[step]]\n" + Keys(record, {"instruction", "operand", "major", "descriptor"});
    const std::string saved = Scratch("operand");
    const Ran ran = Atomcheck(
        {"sim", Scratch("step.toml", step), "--load", shared, "--save", "operand=" + saved});
    ASSERT_EQ(ran.status, 0) << ran.out << ran.err << record;
    EXPECT_EQ(Crc32(Contents(saved)), record["crc32"]) << record;
  }
}

}  // namespace
}  // namespace atomcheck
