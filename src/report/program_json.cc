#include "src/report/program_json.h"

#include <nlohmann/json.hpp>

#include "src/report/verdicts.h"

namespace atomcheck {

std::string ProgramJson(std::string_view file_name, const ProgramReport& result) {
  using nlohmann::ordered_json;
  ordered_json json = ordered_json::parse(ReportJson(file_name, result.report));
  json["launches"] = ordered_json::array();
  for (const LaunchSummary& launch : result.launches) {
    json["launches"].push_back({{"kernel", launch.kernel},
                                {"grid", launch.grid},
                                {"block", launch.block},
                                {"cluster", launch.cluster},
                                {"shared_bytes", launch.shared_bytes},
                                {"verdict", ToString(launch.verdict)}});
  }
  json["exit_status"] = result.end ? ordered_json(result.end->status) : ordered_json();
  return json.dump(-1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace atomcheck
