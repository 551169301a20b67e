#include "cli/arguments.h"

#include <CLI/CLI.hpp>

namespace outcore::cli {
namespace {

using Words = std::vector<std::string_view>;

/// The options that say what may be used, and what is printed.
std::vector<Option> options_of_all(Arguments& arguments) {
  Options& runtime = arguments.settings.runtime;
  return {
      option("--memory", "SIZE", runtime.memory, parse_size,
             "Cap on the whole process, such as 512M or 1.5G. By default, most of what it may use"),
      option("--device", "DEVICE", runtime.device, std::identity(),
             "Where tasks run: auto, cpu, cuda[:0,1] or emulated[:N]; cpu+cuda for both"),
      option("--scratch", "DIR", runtime.scratch, path,
             "Where blocks go that do not fit. By default $TMPDIR, else /var/tmp"),
      flag("--alone", runtime.alone, "Under mpirun or srun, run a job of its own on each rank"),
      flag("--json", arguments.json, "Print one JSON object in place of the summary"),
      flag("--quiet", arguments.quiet, "No progress bar, and no log of the iterations")};
}

std::vector<Option> options_of_workloads(Arguments& arguments) {
  job::Settings& settings = arguments.settings;
  Options& runtime = settings.runtime;
  const auto precision = [&arguments](const std::string& text) {
    return read_precision(text, dynamic_cast<job::Job&>(*arguments.command));
  };
  return {
      option("--precision", "single|double", settings.run.precision, precision,
             "By default that of the inputs, or double. solve and factor also take mixed"),
      option("--gpus", "N", runtime.gpus, number(1, 64), "Use only the N best-connected GPUs"),
      option("--device-memory", "SIZE", runtime.device_memory, parse_size, "Cap for each device"),
      option("--threads", "N", runtime.threads, number(1, 4096),
             "By default, the cores that the process may use"),
      option(
          "--tile", "N", settings.run.tile, number<Index>(1),
          "The side of a tile, the rows of a sparse block, the length of a volume's brick, or "
          "the qubits that a task holds. Pins the result's bits, whatever the budget and threads"),
      flag("--dry-run", settings.run.dry_run,
           "Predict time, traffic and space; compute nothing. An input may be a description, such "
           "as general:100000:c128"),
      flag("--sweep", settings.sweep, "A dry run over a range of budgets"),
      option("--machine", "FILE", runtime.machine, path, "A dry run for the machine in this file"),
      option("--emulate", "FILE", runtime.emulate, path,
             "Run on emulated devices like the GPUs in this machine file"),
      option("--trace", "FILE", settings.trace, path, "Write every step as JSON, for Perfetto"),
      option("--report", "FILE", settings.report, path, "Write one HTML page on the run"),
      option("--checkpoint", "DIR", arguments.checkpoints.folder, path,
             "Keep checkpoints there. The same command, run again, goes on from the last"),
      option("--checkpoint-every", "SECONDS", arguments.checkpoints.every_seconds, real,
             "By default it follows from what a checkpoint costs")};
}

CLI::Option* add_option(CLI::App& app, const Option& option) {
  const auto set = [option](const std::string& text) {
    try {
      option.set(text);
    } catch (const Error& error) {
      throw Error(ErrorKind::bad_input, option.name + ": " + error.what());
    }
  };
  if (option.values == Option::Values::none) {
    return app.add_flag_callback(
        option.name, [set] { set(""); }, option.help);
  }
  const auto set_each = [set](const std::vector<std::string>& texts) {
    std::ranges::for_each(texts, set);
  };
  CLI::Option* added =
      option.values == Option::Values::one
          ? app.add_option_function<std::string>(option.name, set, option.help)
          : app.add_option_function<std::vector<std::string>>(option.name, set_each, option.help)
                ->allow_extra_args(option.values == Option::Values::many);
  return added->type_name(option.type)->required(option.is_required);
}

/// Describes the command, or only the variant of it that one of `words` names.
void explain(CLI::App& app, const Help& help, const Words& words) {
  const auto is_named = [&](const Help& variant) {
    return std::ranges::count(words, variant.name);
  };
  const auto chosen = std::ranges::find_if(help.variants, is_named);
  const bool is_chosen = chosen != help.variants.end();
  std::string examples = help.variants.empty() || is_chosen ? "Example:" : "Examples:";
  if (help.variants.empty()) examples += fmt::format("\n  outcore {} {}", help.name, help.example);
  for (const Help& variant : help.variants) {
    if (!is_chosen || &variant == &*chosen)
      examples += fmt::format("\n  outcore {} {} {}", help.name, variant.name, variant.example);
  }
  for (CLI::Option* listed : app.get_options()) {
    const Option option{.name = {}, .group = listed->get_group()};
    const auto takes_it = [&](const Help& variant) { return option.is_for(variant.name); };
    if (std::ranges::none_of(help.variants, takes_it)) continue;
    // The help leaves out an option that has no group.
    listed->group(!is_chosen ? "Options of " + option.group : takes_it(*chosen) ? "Options" : "");
  }
  app.description(is_chosen ? chosen->purpose : help.purpose)->footer(examples);
}

void add_options(CLI::App& app, Arguments& arguments) {
  Command& command = *arguments.command;
  for (const Option& option : command.options()) {
    CLI::Option* added = add_option(app, option);
    if (!option.group.empty()) added->group(option.group);
    added->each([&command, option](const std::string&) { command.given.push_back(option); });
  }
  const std::string common = "Common options";
  for (const Option& option : options_of_all(arguments)) add_option(app, option)->group(common);
  if (!command.is_workload()) return;
  for (const Option& option : options_of_workloads(arguments))
    add_option(app, option)->group(common);
  app.get_option("--checkpoint-every")->needs("--checkpoint");
}

/// Lists all commands, and gives the one that `words` name its options.
void add_commands(CLI::App& app, const Words& words, Arguments& arguments) {
  const auto first = std::ranges::find_if(words, [](auto word) { return !word.starts_with('-'); });
  std::vector<std::string> names;
  for (const MakeCommand make : all_commands()) {
    std::unique_ptr<Command> command = make();
    const Help help = command->help();
    CLI::App& listed = *app.add_subcommand(names.emplace_back(help.name), help.purpose);
    if (first == words.end() || *first != help.name) continue;
    arguments.command = std::move(command);
    arguments.settings.command = help.name;
    add_options(listed, arguments);
  }
  if (arguments.command || (!words.empty() && words[0].starts_with('-'))) return;
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}; the commands are {}. See outcore --help",
                  words.empty() ? "no command" : fmt::format("unknown command \"{}\"", words[0]),
                  fmt::join(names, ", ")));
}

}  // namespace

bool parse_arguments(int argc, const char* const* argv, Arguments& arguments) {
  job::Settings& settings = arguments.settings;
  const Words words(argv + 1, argv + argc);
  arguments.json = std::ranges::count(words, "--json") > 0;
  settings.runtime.alone |= std::ranges::count(words, "--alone") > 0;

  CLI::App app("Computations too large for memory, inside a hard memory budget.", "outcore");
  app.set_version_flag("--version", "outcore " + std::string(version()));
  app.require_subcommand(1)->footer(
      "Example:\n  outcore solve A.npy b.npy -o x.npy --memory 2G\n\n"
      "`outcore COMMAND --help` lists the options of a command.");
  app.get_formatter()->column_width(32);
  add_commands(app, words, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (arguments.command)
      explain(*app.get_subcommand(settings.command), arguments.command->help(), words);
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}. See outcore {}{}--help", error.what(), settings.command,
                            settings.command.empty() ? "" : " "));
  }
  if (!arguments.command) throw Error(ErrorKind::bad_input, "no command. See outcore --help");
  settings.title = fmt::format("outcore {}", fmt::join(words, " "));
  settings.run.dry_run |= settings.sweep || !settings.runtime.machine.empty();
  arguments.checkpoints.job = settings.command;
  for (const CLI::Option* option : app.get_subcommand(settings.command)->get_options())
    arguments.checkpoints.job += job::identity_line(option->get_name(), option->results());
  if (!arguments.checkpoints.folder.empty() && !settings.run.dry_run)
    settings.runtime.checkpoints = arguments.checkpoints;
  return true;
}

}  // namespace outcore::cli
