#include "src/cli/completion.h"

namespace atomcheck {
namespace {

// Where this offers nothing, the shell completes file names.
std::string BashScript(const std::vector<CommandWords>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandWords& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> flags;
    for (const FlagWords& flag : command.flags) {
      flags.push_back(flag.name);
      if (!flag.values.empty())
        cases += Cat("    ", command.name, ':', flag.name, ":*) words='", Join(flag.values, " "),
                     "' ;;\n");
    }
    cases += Cat("    ", command.name, ":*:-*) words='", Join(flags, " "), "' ;;\n");
    if (!command.arguments.empty())
      cases += Cat("    ", command.name, ":*:", command.takes_files ? "[A-Z]*" : "*", ") words='",
                   Join(command.arguments, " "), "' ;;\n");
  }
  return Cat(
      "_atomcheck() {\n  local word=${COMP_WORDS[COMP_CWORD]} words=\n  case "
      "${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$word in\n",
      cases, "  esac\n", "  if [[ $COMP_CWORD -eq 1 ]]; then words='", Join(names, " "),
      " --help --version'; fi\n",
      "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F _atomcheck "
      "atomcheck\n");
}

std::string FishScript(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const CommandWords& command : commands) {
    const std::string head =
        Cat("complete -c atomcheck -n '__fish_seen_subcommand_from ", command.name, '\'');
    script += Cat("complete -c atomcheck -f -n __fish_use_subcommand -a ", command.name, '\n');
    if (!command.arguments.empty())
      script += Cat(head, " -a '", Join(command.arguments, " "), "'\n");
    for (const FlagWords& flag : command.flags) {
      script += Cat(
          head,
          flag.name.starts_with("--") ? " -l " + flag.name.substr(2) : " -s " + flag.name.substr(1),
          flag.values.empty() ? "" : Cat(" -x -a '", Join(flag.values, " "), '\''), '\n');
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(Shell shell, const std::vector<CommandWords>& commands) {
  if (shell == Shell::kFish) return FishScript(commands);
  return (shell == Shell::kZsh ? "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) "
                                 "|| compinit\nbashcompinit\n"
                               : "") +
         BashScript(commands);
}

}  // namespace atomcheck
