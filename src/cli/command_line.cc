// The commands and their flags. Only this and help.cc use CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "src/catalogue/atom.h"
#include "src/catalogue/tables.h"
#include "src/cli/commands.h"
#include "src/cli/completion.h"
#include "src/cli/help.h"
#include "src/expr/syntax.h"
#include "src/report/verdicts.h"
#include "src/verify/verify.h"

namespace atomcheck {
namespace {

constexpr std::string_view kVersion = "0.1.0";
constexpr const char* kExitStatuses =
    "Exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided or no device.";

constexpr const char* kKernelFlags = "For a kernel";
constexpr const char* kCodeFlags = "For C++ and CUDA";
constexpr const char* kPastedFlags = "For pasted text";
constexpr const char* kWithoutFile = "With no file";

// One value an occurrence, so that a file may follow.
CLI::Option* AddRepeatable(CLI::App& command, const char* flag, std::vector<std::string>& values,
                           const char* form, const char* help) {
  return command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
}

template <Spelled Enum, typename Target>
CLI::Option* AddChoice(CLI::App& command, const char* flag, Target& target, const char* help) {
  return command
      .add_option_function<std::string>(
          flag,
          [&target, flag](const std::string& word) { target = ParseSpelling<Enum>(word, flag); },
          help)
      ->type_name(Join(Spellings(Enum{}), "|"));
}

// Has a flag's number read as one in a document is.
CLI::Validator AsInC() {
  const auto to_decimal = [](std::string& text) -> std::string {
    try {
      text = ToString(ParseExpr(text, {}));
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  };
  return {to_decimal, ""};
}

// "64x64" or "64,64".
CLI::Option* AddExtents(CLI::App& command, const char* flag, std::vector<int64_t>& extents,
                        const char* help) {
  const auto read = [&extents, flag](const std::string& text) {
    extents.clear();
    const std::string listed = ReplaceAll(Lowercase(text), "x", ",");
    for (const std::string_view part : Split(listed, ',')) {
      if (!CLI::detail::lexical_cast(std::string(Trim(part)), extents.emplace_back()) ||
          extents.back() < 1) {
        throw InputError(Cat(flag, " takes positive extents, such as 64x32, not `", text, '`'));
      }
    }
  };
  return command.add_option_function<std::string>(flag, read, help)->type_name("AxB");
}

void AddHeaderFlags(CLI::App& command, ImportOptions& input) {
  AddRepeatable(command, "-I", input.include_folders, "DIR",
                "An include folder, such as your CUTLASS")
      ->group(kCodeFlags);
  AddRepeatable(command, "-D", input.definitions, "NAME[=VALUE]", "Define a macro")
      ->group(kCodeFlags);
  AddRepeatable(command, "--atom", input.atoms, "TYPE",
                "Only this operation, such as 'MyOp<uint128_t>'")
      ->group(kCodeFlags);
  command
      .add_flag("--in-place", input.in_place,
                "Operations between registers are given the same ones twice")
      ->group(kCodeFlags);
}

// For what a header or pasted text leaves open.
void AddInputFlags(CLI::App& command, ImportOptions& input) {
  AddHeaderFlags(command, input);
  command
      .add_option("--instruction", input.instruction,
                  "The mnemonic that a printed atom or an operation runs")
      ->group(kPastedFlags);
  command.add_option("--type", input.type, "The element type of pasted layouts")
      ->group(kPastedFlags);
  AddExtents(command, "--shape", input.shape, "The tensor's shape, for Triton's layouts")
      ->group(kPastedFlags);
  AddChoice<SwizzleUnit>(command, "--swizzle-unit", input.swizzle_unit,
                         "What a pasted S<B,M,S> counts")
      ->group(kPastedFlags);
  command.add_option("--arch", input.architecture, "Override the architecture, such as sm_80");
}

void AddCudaFlags(CLI::App& command, ImportOptions& input) {
  AddRepeatable(command, "-I", input.include_folders, "DIR",
                "An include folder, such as your CUTLASS")
      ->group(kCodeFlags);
  AddRepeatable(command, "-D", input.definitions, "NAME[=VALUE]", "Define a macro")
      ->group(kCodeFlags);
}

void AddStrict(CLI::App& command, bool& is_strict) {
  command.add_flag("--strict", is_strict, "Hold it to the PTX manual, not to common practice")
      ->group(kKernelFlags);
}

CLI::App* AddShow(CLI::App& app, ShowFlags& flags) {
  CLI::App* command =
      app.add_subcommand("show", "Draw a file, an atom or a layout; alone, list the catalogue");
  command->add_option("SUBJECT", flags.subject,
                      "Any file that verify takes, a CuTe atom, a mnemonic or a layout");
  command
      ->add_option("-o,--output", flags.output,
                   "Write FILE.svg or FILE.html instead of drawing in the terminal")
      ->type_name("FILE");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N",
                "Give a value to a symbol; otherwise one is chosen");
  AddChoice<Format>(*command, "--format", flags.format, "json gives a layout's bases over bits");
  AddInputFlags(*command, flags.input);
  command->footer("Example: atomcheck show 'Sw<3,3,3> o (8,64):(64,1)'");
  return command;
}

CLI::App* AddSuggest(CLI::App& app, SuggestFlags& flags) {
  CLI::App* command =
      app.add_subcommand("suggest", "List the instructions that can make a copy, the best first");
  command->add_option("FILE", flags.file, "A document with a step that has no atom");
  CLI::Option* from = command->add_option("--from", flags.from, "[SPACE:]LAYOUT of the source")
                          ->group(kWithoutFile);
  from->needs(command->add_option("--to", flags.to, "The same of the destination")
                  ->group(kWithoutFile)
                  ->needs(from));
  command->add_option("--type", flags.input.type, "Their element type")
      ->group(kWithoutFile)
      ->needs(from);
  AddExtents(*command, "--shape", flags.input.shape, "Their tile")
      ->group(kWithoutFile)
      ->needs(from);
  command->add_option("--arch", flags.input.architecture, "The GPU, such as sm_80");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N", "Give a value to a symbol");
  AddChoice<Format>(*command, "--format", flags.format, "json has a document for each");
  command->footer("Example: atomcheck suggest examples/which_load.toml");
  return command;
}

CLI::App* AddImport(CLI::App& app, ImportFlags& flags) {
  CLI::App* command = app.add_subcommand(
      "import", "Print the document for a C++ header, pasted text or a kernel's copy");
  command->add_option("FILE", flags.file,
                      "A header, pasted text or a log, or - for standard input");
  AddInputFlags(*command, flags.input);
  CLI::Option* ck = command
                        ->add_flag("--ck-transpose", flags.ck_transpose,
                                   "Composable Kernel's batched transpose through LDS")
                        ->group(kWithoutFile);
  AddExtents(*command, "--tile", flags.tile, "Its block tile, rows by columns")
      ->group(kWithoutFile)
      ->needs(ck);
  AddExtents(*command, "--waves", flags.waves, "Its wave grid, rows by columns")
      ->group(kWithoutFile)
      ->needs(ck);
  command->add_flag("--pad-m", flags.pads_rows, "Any height: stores go an element at a time")
      ->group(kWithoutFile)
      ->needs(ck);
  command->add_flag("--pad-n", flags.pads_columns, "Any width: loads go an element at a time")
      ->group(kWithoutFile)
      ->needs(ck);
  CLI::Option* copy =
      command->add_option("--copy", flags.copy_line, "The copy at this line of its PTX")
          ->group(kKernelFlags)
          ->type_name("LINE")
          ->excludes(ck);
  AddRepeatable(*command, "--load", flags.loads, "NAME=FILE", "The data of a tensor that steers")
      ->group(kKernelFlags)
      ->needs(copy);
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N", "A symbol's value")
      ->group(kKernelFlags)
      ->needs(copy);
  command->footer("Example: atomcheck import crash.log > copy.toml");
  return command;
}

template <Spelled Enum>
std::vector<std::string> WordsOf() {
  const auto words = Spellings(Enum{});
  return {words.begin(), words.end()};
}

std::vector<CommandWords> WordsOf(const CLI::App& app) {
  std::map<std::string, std::vector<std::string>> values = {
      {"--format", WordsOf<Format>()}, {"--swizzle-unit", WordsOf<SwizzleUnit>()},
      {"explain", WordsOf<Rule>()},    {"completion", WordsOf<Shell>()},
      {"verify", CuteAtomNames()},     {"show", CuteAtomNames()}};
  for (const Architecture& architecture : AllArchitectures())
    values["--arch"].push_back(architecture.name);
  std::vector<CommandWords> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = command->get_name();
    CommandWords& words = commands.emplace_back(
        CommandWords{name, {}, values[name], name != "explain" && name != "completion"});
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_positional())
        words.flags.push_back({option->get_name(), values[option->get_name()]});
    }
  }
  return commands;
}

void AddTimeLimit(CLI::App& command, int& seconds, const std::string& help) {
  command.add_option("--time-limit", seconds, help)
      ->type_name("SECONDS")
      ->transform(AsInC())
      ->check(CLI::Range(1, 1 << 24))
      ->capture_default_str();
}

CLI::App* AddVerify(CLI::App& app, VerifyFlags& flags) {
  CLI::App* command = app.add_subcommand(
      "verify", "Prove or refute kernels, documents, C++ headers and pasted text");
  command
      ->add_option("FILE", flags.files,
                   "A document, a header, pasted text, - for standard input, or a CuTe atom")
      ->required();
  AddChoice<Format>(*command, "--format", flags.format,
                    "json is one object a line; line is file:line:column, for editors");
  command->add_option("--emit-smt", flags.smt_folder, "Write each obligation as an SMT-LIB 2 file")
      ->type_name("DIR");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N", "Give a value to a symbol");
  AddRepeatable(*command, "--load", flags.loads, "NAME=FILE",
                "The data of a tensor that steers addresses or branches")
      ->group(kKernelFlags);
  AddStrict(*command, flags.is_strict);
  command->add_flag("--deny-warnings", flags.deny_warnings, "Refute a document that has warnings");
  CLI::Option* fix = command->add_flag(
      "--fix", flags.fix, "Apply the first verified fix to the file, and report on the result");
  command->add_flag("--no-fixes", flags.skips_fixes, "Do not look for fixes, which is quicker")
      ->excludes(fix);
  AddTimeLimit(*command, flags.time_limit_seconds,
               "What is left of a file after this long is undecided");
  AddInputFlags(*command, flags.input);
  command->footer(Cat("Example: atomcheck verify examples/fragment_load.toml\n", kExitStatuses));
  return command;
}

CLI::App* AddRun(CLI::App& app, RunFlags& flags) {
  CLI::App* command =
      app.add_subcommand("run", "Run a CUDA program with no GPU, and check every launch");
  command->add_option("PROGRAM", flags.program,
                      "A .cu file, or an executable built with -cudart shared");
  // As a test launcher has it: `run -- PROGRAM ARGS`.
  command->callback([&flags] {
    if (!flags.program.empty()) return;
    if (flags.arguments.empty()) throw CLI::RequiredError("PROGRAM");
    flags.program = flags.arguments.front();
    flags.arguments.erase(flags.arguments.begin());
  });
  AddCudaFlags(*command, flags.input);
  command->add_option("--arch", flags.input.architecture,
                      "The GPU. By default sm_90a, or that of an executable's PTX");
  command
      ->add_option("--multiprocessors", flags.multiprocessors,
                   "How many the GPU has. With few, a persistent kernel loops at small sizes")
      ->transform(AsInC())
      ->check(CLI::Range(1, 1024));
  AddStrict(*command, flags.is_strict);
  command->add_flag("--deny-warnings", flags.deny_warnings, "Treat a warning as a refutation");
  command->add_option("--report", flags.report_file, "Write the report as JSON")->type_name("FILE");
  command
      ->add_option("--capture", flags.capture_folder,
                   "Write each launch as a document, with its PTX and data")
      ->type_name("DIR");
  command->add_flag("--no-fixes", flags.skips_fixes, "Do not look for fixes, which is quicker");
  AddTimeLimit(*command, flags.time_limit_seconds, "How long each launch may take");
  command->footer(
      "Example: atomcheck run examples/programs/stage_rows.cu\n"
      "The program's own arguments follow --. Its host code really runs.\n"
      "Exit status: 1 refuted, 2 bad input, 3 undecided, and otherwise the program's own.");
  return command;
}

// What follows the first -- belongs to the program, whatever it looks like.
std::vector<std::string> TakeProgramsArguments(std::vector<std::string>& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end() || arguments[0] != "run") return {};
  std::vector<std::string> taken(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return taken;
}

CLI::App* AddSim(CLI::App& app, SimFlags& flags) {
  CLI::App* command =
      app.add_subcommand("sim", "Run a document bit for bit, and print who holds what");
  command->add_option("FILE", flags.file, "A document, or - for standard input");
  CLI::Option* atom = command->add_option("--atom", flags.atom, "A CuTe atom or a mnemonic to try")
                          ->group(kWithoutFile);
  atom->needs(command->add_option("--layout", flags.layout, "The layout to try it on")
                  ->group(kWithoutFile)
                  ->needs(atom));
  atom->needs(command->add_option("--type", flags.type, "Its element type")
                  ->group(kWithoutFile)
                  ->needs(atom));
  AddRepeatable(*command, "--load", flags.loads, "NAME=FILE",
                "Fill a tensor, or global, shared or registers, from .npy or raw bytes");
  AddRepeatable(*command, "--save", flags.saves, "NAME=FILE",
                "Write a tensor or a space afterwards");
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N",
                "Give a value to a symbol, to TENSOR.address or to shared.stage");
  AddRepeatable(*command, "--each", flags.swept, "SYMBOL",
                "Run a block for each value of a symbol, such as a TMA tile's number");
  AddRepeatable(*command, "--trace", flags.traces, "ELEMENT",
                "Follow one element, such as 'sA(8,0)', through the steps");
  command->add_option("--thread", flags.thread, "Print one thread only, in full")
      ->transform(AsInC());
  command->add_option("--arch", flags.architecture, "Override the document's architecture");
  AddCudaFlags(*command, flags.input);
  AddStrict(*command, flags.is_strict);
  command->footer(
      "Example: atomcheck sim --atom SM75_U32x4_LDSM_N --layout '(16,16):(16,1)' --type f16\n"
      "Exit status: 0 it ran, 1 a GPU would refuse, fault or hang, 2 bad input, 3 undecided.");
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
  CLI::Option* files = command->add_option(
      "FILE", flags.files, "Documents or C++ headers; with none, every copy of the catalogue");
  AddHeaderFlags(*command, flags.input);
  AddRepeatable(*command, "--set", flags.settings, "SYMBOL=N",
                "Give a value to a symbol; otherwise one is chosen");
  AddOptionalValue(*command, "--record", flags.record,
                   "Write what the device did (to recording.jsonl)");
  AddOptionalValue(*command, "--replay", flags.replay,
                   "Compare with recordings (the catalogue's); needs no device");
  CLI::Option* random = command->add_option("--random", flags.random_cases, "Draw this many cases")
                            ->transform(AsInC())
                            ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
                            ->excludes(files);
  command->add_flag("--mma", flags.mma, "Run the fragments of every matrix instruction")
      ->excludes(files, random);
  command
      ->add_option("--scalar", flags.scalar_rounds,
                   "Run every scalar instruction, on this many rounds of values")
      ->type_name("ROUNDS")
      ->transform(AsInC())
      ->check(CLI::Range(1, 1 << 20))
      ->excludes(files, random, "--mma", "--replay");
  command->add_option("--seed", flags.seed, "Which cases or numbers to draw")->transform(AsInC());
  command
      ->add_option("--kind", flags.kind,
                   "mixed, descriptors, transfers, faults, programs or operands")
      ->needs(random);
  command
      ->add_option("--rounding", flags.rounding_rounds,
                   "Run the matrix instructions on this many rounds of drawn numbers")
      ->type_name("ROUNDS")
      ->transform(AsInC())
      ->check(CLI::Range(int64_t{1}, int64_t{1} << 16))
      ->excludes(files, random, "--mma", "--scalar", "--replay");
  AddRepeatable(*command, "--load", flags.loads, "NAME=FILE",
                "A tensor's data; otherwise it is drawn")
      ->group(kKernelFlags);
  command->get_option("--load")->needs(files)->excludes("--replay");
  AddTimeLimit(*command, flags.time_limit_seconds, "How long each run of a kernel may take");
  command->add_option("--jobs", flags.jobs, "How many processes to use")
      ->transform(AsInC())
      ->check(CLI::Range(1, 64));
  command->get_option("--replay")->excludes("--record", "--random", "--mma", "--seed");
  command->callback([command, &flags] {
    const bool draws = flags.random_cases || flags.rounding_rounds || !flags.files.empty();
    if (command->count("--seed") != 0 && !draws)
      throw CLI::RequiresError("--seed", "--random, --rounding or a kernel");
  });
  command->footer(
      "Example: atomcheck gpu examples/gemm.toml\n"
      "Exit status: 0 all agree, 1 some differ, 2 bad input, 3 no device.");
  return command;
}

}  // namespace

int Console::Reject(std::string_view file, std::string_view text, const InputError& error) const {
  err(ReportText({file, text}, Report::Invalid(error), colour));
  return kExitBadInput;
}

int RunCommandLine(std::vector<std::string> arguments, const Console& console) {
  CLI::App app("atomcheck proves and simulates GPU copies.", "atomcheck");
  app.set_version_flag(
      "--version", [] { return Cat("atomcheck ", kVersion, " (Z3 ", SolverVersion(), ')'); },
      "Print the version");
  app.formatter(CompactHelpFormatter());
  app.set_help_flag("-h,--help", "Print this help");
  app.require_subcommand(0, 1);
  VerifyFlags verify_flags;
  RunFlags run_flags{.arguments = TakeProgramsArguments(arguments)};
  SimFlags sim_flags;
  GpuFlags gpu_flags;
  ShowFlags show_flags;
  SuggestFlags suggest_flags;
  ImportFlags import_flags;
  std::string name;
  const CLI::App* verify = AddVerify(app, verify_flags)->group("Prove");
  const CLI::App* run = AddRun(app, run_flags)->group("Prove");
  const CLI::App* show = AddShow(app, show_flags)->group("Understand");
  const CLI::App* suggest = AddSuggest(app, suggest_flags)->group("Understand");
  const CLI::App* import = AddImport(app, import_flags)->group("Understand");
  CLI::App* explain = app.add_subcommand("explain", "Say what a rule means, or list the rules")
                          ->group("Understand");
  explain->footer("Example: atomcheck explain data-race")->add_option("RULE", name, "A rule id");
  const CLI::App* sim = AddSim(app, sim_flags)->group("Run on data");
  const CLI::App* gpu = AddGpu(app, gpu_flags)->group("Run on data");
  CLI::App* completion =
      app.add_subcommand("completion", "Print a script that completes these commands")
          ->group("Set up");
  completion->footer("Example: atomcheck completion bash")
      ->add_option("SHELL", name, "bash, zsh or fish")
      ->required();
  app.footer(Cat("Example: atomcheck verify examples/kernels/transpose.toml\n", kExitStatuses));
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);

    if (verify->parsed()) return RunVerify(verify_flags, console);
    if (run->parsed()) return RunRun(run_flags, console);
    if (sim->parsed()) return RunSim(sim_flags, console);
    if (gpu->parsed()) return RunGpu(gpu_flags, console);
    if (show->parsed()) return RunShow(show_flags, console);
    if (suggest->parsed()) return RunSuggest(suggest_flags, console);
    if (import->parsed()) return RunImport(import_flags, console);
    if (completion->parsed()) {
      console.out(CompletionScript(ParseSpelling<Shell>(name, "shell"), WordsOf(app)));
      return kExitProved;
    }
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
