// The only user of CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "src/check/verify.h"
#include "src/cli/commands.h"
#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr std::string_view kVersion = "0.1.0";
constexpr const char* kExitStatuses =
    "Exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided or no device.";

// One value an occurrence, so that a file may follow.
void AddRepeatable(CLI::App& command, const char* flag, std::vector<std::string>& values,
                   const char* form, const char* help) {
  command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
}

CLI::App* AddVerify(CLI::App& app, VerifyFlags& flags, std::string& format) {
  CLI::App* command = app.add_subcommand("verify", "Prove or refute documents");
  command
      ->add_option("FILE", flags.files,
                   "A document, - for standard input, or the name of a CuTe atom")
      ->required();
  command->add_option("--format", format, "text, or json: one object a line")
      ->check(CLI::IsMember({"text", "json"}));
  command->add_option("--emit-smt", flags.smt_folder, "Write each obligation as an SMT-LIB 2 file")
      ->type_name("DIR");
  command->add_option("--arch", flags.architecture,
                      "Override the document's architecture, such as sm_80");
  command->add_flag("--deny-warnings", flags.deny_warnings, "Refute a document that has warnings");
  command->add_flag("--fix", flags.fix,
                    "Apply the first verified fix to the file, and report on the result");
  command->footer(Cat("Example: atomcheck verify examples/fragment_load.toml\n", kExitStatuses));
  return command;
}

CLI::App* AddSim(CLI::App& app, SimFlags& flags) {
  CLI::App* command =
      app.add_subcommand("sim", "Run a document bit for bit, and print who holds what");
  command->add_option("FILE", flags.file, "A document, or - for standard input");
  CLI::Option* atom =
      command->add_option("--atom", flags.atom, "With no file: a CuTe atom or a mnemonic to try");
  atom->needs(
      command->add_option("--layout", flags.layout, "The layout to try it on")->needs(atom));
  atom->needs(command->add_option("--type", flags.type, "Its element type")->needs(atom));
  AddRepeatable(*command, "--load", flags.loads, "NAME=FILE",
                "Fill a tensor, or global, shared or registers, from .npy or raw bytes");
  AddRepeatable(*command, "--save", flags.saves, "NAME=FILE",
                "Write a tensor or a space afterwards");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N",
                "Give a value to a symbol, to TENSOR.address or to shared.stage");
  AddRepeatable(*command, "--trace", flags.traces, "ELEMENT",
                "Follow one element, such as 'sA(8,0)', through the steps");
  command->add_option("--thread", flags.thread, "Print one thread only, in full");
  command->add_option("--arch", flags.architecture, "Override the document's architecture");
  command->footer(
      "Example: atomcheck sim --atom SM75_U32x4_LDSM_N --layout '(16,16):(16,1)' --type f16\n"
      "Exit status: 0 it ran, 1 a GPU would refuse, fault or hang, 2 bad input.");
  return command;
}

void AddOptionalValue(CLI::App& command, const char* flag, std::optional<std::string>& value,
                      const char* help) {
  command
      .add_option_function<std::string>(
          flag, [&](const std::string& given) { value = given; }, help)
      ->expected(0, 1)
      ->type_name("[FILE]");
}

CLI::App* AddGpu(CLI::App& app, GpuFlags& flags) {
  CLI::App* command =
      app.add_subcommand("gpu", "Run the real instructions, and compare with the simulator");
  CLI::Option* files = command->add_option("FILE", flags.files,
                                           "Documents; with none, every entry of the catalogue");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N",
                "Give a value to a symbol; otherwise one is chosen");
  AddOptionalValue(*command, "--record", flags.record,
                   "Write what the device did (to recording.jsonl)");
  AddOptionalValue(*command, "--replay", flags.replay,
                   "Compare with recordings (the catalogue's); needs no device");
  CLI::Option* random = command->add_option("--random", flags.random_cases, "Draw this many cases")
                            ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
                            ->excludes(files);
  command->add_option("--seed", flags.seed, "Which cases to draw")->needs(random);
  command->add_option("--kind", flags.kind, "mixed, descriptors, transfers, faults or programs")
      ->needs(random);
  command->add_option("--jobs", flags.jobs, "How many processes to use")->check(CLI::Range(1, 64));
  command->get_option("--replay")->excludes("--record", "--random");
  command->footer("Exit status: 0 all agree, 1 some differ, 2 bad input, 3 no device.");
  return command;
}

}  // namespace

int Console::Reject(std::string_view file, std::string_view text, const InputError& error) const {
  err(ReportText({file, text}, Report::Invalid(error), colour));
  return kExitBadInput;
}

int RunCommandLine(std::vector<std::string> arguments, const Console& console) {
  CLI::App app("atomcheck proves and simulates GPU copies.", "atomcheck");
  app.set_version_flag("--version",
                       [] { return Cat("atomcheck ", kVersion, " (Z3 ", SolverVersion(), ')'); });
  app.footer(kExitStatuses);
  app.require_subcommand(0, 1);
  VerifyFlags verify_flags;
  SimFlags sim_flags;
  GpuFlags gpu_flags;
  std::string format = "text";
  std::string name;
  const CLI::App* verify = AddVerify(app, verify_flags, format);
  const CLI::App* sim = AddSim(app, sim_flags);
  const CLI::App* gpu = AddGpu(app, gpu_flags);
  CLI::App* show = app.add_subcommand("show", "List the catalogue, or print one entry");
  show->add_option("NAME", name, "A mnemonic or a CuTe atom");
  CLI::App* explain = app.add_subcommand("explain", "Say what a rule means, or list the rules");
  explain->add_option("RULE", name, "A rule id, such as misaligned");
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
    verify_flags.json = format == "json";
    if (verify->parsed()) return RunVerify(verify_flags, console);
    if (sim->parsed()) return RunSim(sim_flags, console);
    if (gpu->parsed()) return RunGpu(gpu_flags, console);
    if (show->parsed()) return RunShow(name, console);
    if (explain->parsed()) return RunExplain(name, console);
    console.err(app.help());
  } catch (const CLI::CallForVersion& version) {
    console.out(Cat(version.what(), '\n'));
    return kExitProved;
  } catch (const CLI::Success&) {
    console.out(app.help());
    return kExitProved;
  } catch (const CLI::ParseError& error) {
    console.err(Printable(
        Cat("error: ", error.what(), "\nRun with --help for the commands and their flags.\n")));
  } catch (const InputError& error) {
    console.err(Printable(Cat("error: ", error.what(), '\n')));
  }
  return kExitBadInput;
}

}  // namespace atomcheck
