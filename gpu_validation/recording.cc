#include "gpu_validation/recording.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

namespace atomcheck {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr int kDeepestJson = 8;

// Every number of the format is whole, so none is rounded or wrapped as it is read.
bool RefuseOddValues(int depth, Json::parse_event_t /*event*/, const Json& value) {
  if (depth > kDeepestJson) throw InputError("not a recording: it is nested too deeply");
  if (value.is_number_float() || (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX))
    throw InputError(Cat("not a recording: ", value.dump(), " is no 64-bit integer"));
  return true;
}

int ErrorCodeOf(const Json& json) {
  const int64_t code = json.value("error", int64_t{0});
  if (!std::in_range<int>(code))
    throw InputError(Cat("not a recording: ", code, " is no error code of CUDA"));
  return static_cast<int>(code);
}

ScalarRecording ScalarFromJson(const Json& json) {
  ScalarRecording scalar{json.at("target"), json.at("seed")};
  const std::string samples = json.value("samples", "");
  if (samples.empty()) return scalar;
  for (const std::string_view digits : Split(samples, ' ')) {
    const char* const end = digits.data() + digits.size();
    const auto read = std::from_chars(digits.data(), end, scalar.samples.emplace_back(), 16);
    if (read.ec != std::errc{} || read.ptr != end)
      throw InputError("not a recording: a sample is no 64-bit number");
  }
  return scalar;
}

Json ScalarToJson(const ScalarRecording& scalar) {
  Json json = {{"target", scalar.target}, {"seed", scalar.seed}};
  std::vector<std::string> samples;
  for (const uint64_t sample : scalar.samples) samples.push_back(Hex(sample, 1));
  if (!samples.empty()) json["samples"] = Join(samples, " ");
  return json;
}

std::string DigitsOfBytes(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += Hex(static_cast<uint8_t>(byte), 2);
  return digits;
}

std::string BytesOfDigits(const std::string& digits) {
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    uint8_t byte = 0;
    const char* const pair = digits.data() + i;
    if (i + 1 == digits.size() || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      throw InputError("not a recording: its data is not in pairs of hexadecimal digits");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

RoundingRounds RoundingFromJson(const Json& json) {
  const RoundingRounds rounds{json.at("seed"), json.at("rounds")};
  if (rounds.count < 1 || rounds.count > RoundingRounds::kMost)
    throw InputError(Cat("not a recording: it has ", rounds.count, " rounds"));
  return rounds;
}

KernelRecording KernelFromJson(const Json& json) {
  KernelRecording kernel{
      {.ptx_name = json.at("file"), .ptx = json.at("ptx"), .seed = json.at("seed")}};
  for (const Json& load : json.at("loads"))
    kernel.inputs.loads.push_back(
        {load.at("tensor"), load.at("file"), BytesOfDigits(load.at("data"))});
  for (const Json& round : json.at("rounds")) {
    std::vector<TensorResult>& results = kernel.rounds.emplace_back();
    for (const Json& result : round)
      results.push_back(
          {result.at("tensor"), result.at("hash"), BytesOfDigits(result.at("sample"))});
  }
  return kernel;
}

Json KernelToJson(const KernelRecording& kernel) {
  Json loads = Json::array(), rounds = Json::array();
  for (const LoadedFile& load : kernel.inputs.loads)
    loads.push_back(
        {{"tensor", load.tensor}, {"file", load.path}, {"data", DigitsOfBytes(load.contents)}});
  for (const std::vector<TensorResult>& round : kernel.rounds) {
    Json& results = rounds.emplace_back(Json::array());
    for (const TensorResult& result : round)
      results.push_back({{"tensor", result.name},
                         {"hash", result.hash},
                         {"sample", DigitsOfBytes(result.sample)}});
  }
  return {{"file", kernel.inputs.ptx_name},
          {"ptx", kernel.inputs.ptx},
          {"seed", static_cast<int64_t>(kernel.inputs.seed)},
          {"loads", loads},
          {"rounds", rounds}};
}

Recording FromJson(const Json& json) {
  if (json.at("format") != kFormat)
    throw InputError(Cat("this version of atomcheck reads recordings of format ", kFormat));
  Recording recording{
      .name = json.at("name"),
      .document = json.at("document"),
      .device = json.at("device"),
      .driver = json.at("driver"),
      .launch_hash = json.at("launch"),
      .accepted = json.value("accepted", std::vector<bool>{}),
      .error = ErrorCodeOf(json),
      .waits = ParseSpelling<WaitOutcome>(json.value("waits", "balanced"), "outcome of a wait")};
  const Json settings = json.value("settings", Json::object());
  for (const auto& [name, value] : settings.items()) recording.settings.emplace_back(name, value);
  for (const Space space : kSpaces) {
    recording.ignored_bytes[space] =
        json.value("ignored", Json::object()).value(ToString(space), std::vector<int64_t>{});
    recording.image_hashes[space] = json.value("after", Json::object()).value(ToString(space), "");
  }
  if (json.contains("scalar")) recording.scalar = ScalarFromJson(json["scalar"]);
  if (json.contains("rounding")) recording.rounding = RoundingFromJson(json["rounding"]);
  if (json.contains("kernel")) recording.kernel = KernelFromJson(json["kernel"]);
  return recording;
}

}  // namespace

std::string ToJsonLine(const Recording& recording) {
  Json json = {{"format", kFormat},
               {"name", recording.name},
               {"device", recording.device},
               {"driver", recording.driver},
               {"launch", recording.launch_hash},
               {"document", recording.document}};
  for (const auto& [name, value] : recording.settings) json["settings"][name] = value;
  if (!recording.accepted.empty()) json["accepted"] = recording.accepted;
  if (recording.error != 0) json["error"] = recording.error;
  if (recording.waits != WaitOutcome::kBalanced) json["waits"] = ToString(recording.waits);
  for (const Space space : kSpaces) {
    if (!recording.ignored_bytes[space].empty())
      json["ignored"][ToString(space)] = recording.ignored_bytes[space];
    if (!recording.image_hashes[space].empty())
      json["after"][ToString(space)] = recording.image_hashes[space];
  }
  if (recording.scalar) json["scalar"] = ScalarToJson(*recording.scalar);
  if (const std::optional<RoundingRounds>& rounds = recording.rounding)
    json["rounding"] = {{"seed", static_cast<int64_t>(rounds->seed)}, {"rounds", rounds->count}};
  if (recording.kernel) json["kernel"] = KernelToJson(*recording.kernel);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<Recording> ParseRecordings(std::string_view lines) {
  std::vector<Recording> recordings;
  int number = 0;
  for (const std::string_view line : Split(lines, '\n')) {
    ++number;
    if (Trim(line).empty()) continue;
    At({number, 1, number, 1}, [&] {
      try {
        recordings.push_back(FromJson(Json::parse(line, RefuseOddValues)));
      } catch (const Json::exception& error) {
        throw InputError(Cat("not a recording: ", error.what()));
      }
    });
  }
  return recordings;
}

}  // namespace atomcheck
