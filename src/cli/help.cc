#include "src/cli/help.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr const char* kCommonFlags = "Options";

class CompactHelp : public CLI::FormatterBase {
 public:
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode /*mode*/) const override {
    Groups groups;
    std::string usage = Cat("Usage: ", name, app->get_parent() ? " [OPTIONS]" : " COMMAND");
    for (const CLI::App* command : app->get_subcommands({}))
      Add(groups, command->get_group(), command->get_name(), command->get_description());
    for (const CLI::Option* option : app->get_options()) {
      if (!option->get_positional()) continue;
      const std::string word =
          option->get_name() + (option->get_items_expected_max() > 1 ? "..." : "");
      usage += option->get_required() ? ' ' + word : Cat(" [", word, ']');
      Add(groups, "Arguments", word, option->get_description());
    }
    for (const CLI::Option* option : app->get_options()) {
      if (option->get_positional()) continue;
      const std::string usual = option->get_default_str();
      Add(groups, option->get_group() == "OPTIONS" ? kCommonFlags : option->get_group(),
          FormOf(*option),
          option->get_description() + (usual.empty() ? "" : Cat(" (", usual, ')')));
    }
    std::ranges::stable_partition(groups, [&](const auto& group) {
      return group.first == "Arguments" || (app->get_parent() && group.first == kCommonFlags);
    });
    std::string help = Cat(app->get_description(), '\n', usage, '\n');
    for (const auto& [title, lines] : groups) help += Cat('\n', title, ":\n", lines);
    return Cat(help, '\n', app->get_footer(), '\n');
  }

 private:
  using Groups = std::vector<std::pair<std::string, std::string>>;
  static constexpr size_t kNameColumns = 24;

  static std::string FormOf(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    const std::string value =
        option.get_items_expected_max() == 0 ? "" : type.substr(0, type.find_first_of(": "));
    return Cat(ReplaceAll(option.get_name(false, true), ",", ", "), value.empty() ? "" : " ",
               value);
  }

  static void Add(Groups& groups, const std::string& title, const std::string& name,
                  const std::string& help) {
    auto group = std::ranges::find(groups, title, &Groups::value_type::first);
    if (group == groups.end()) group = groups.emplace(group, title, "");
    group->second +=
        Cat("  ", name, std::string(kNameColumns - std::min(kNameColumns, name.size()) + 1, ' '),
            help, '\n');
  }
};

}  // namespace

std::shared_ptr<CLI::FormatterBase> CompactHelpFormatter() {
  return std::make_shared<CompactHelp>();
}

}  // namespace atomcheck
