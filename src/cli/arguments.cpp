#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <limits>

#include "outcore/error.h"

namespace outcore::cli {
namespace {

/// Adds an option whose text `convert` turns into `target`, or refuses with an `Error`.
template <class Target, class Convert>
CLI::Option* add(CLI::App& app, const std::string& name, const std::string& type, Target& target,
                 Convert convert, const std::string& help) {
  const auto set = [&target, convert, name](const std::string& text) {
    try {
      target = convert(text);
    } catch (const Error& error) {
      throw Error(ErrorKind::bad_input, name + ": " + error.what());
    }
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(type);
}

/// Decimal only: CLI11 would read a leading zero as octal.
template <class Number>
auto number(Number least, Number most = std::numeric_limits<Number>::max()) {
  return [least, most](std::string_view text) {
    Number value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc{} && end == text.end() && value >= least && value <= most) return value;
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most));
  };
}

template <class Value>
auto one_of(std::vector<std::pair<std::string, Value>> choices) {
  return [choices = std::move(choices)](const std::string& text) {
    std::vector<std::string> names;
    for (const auto& [name, value] : choices) {
      if (CLI::detail::to_lower(text) == name) return value;
      names.push_back(name);
    }
    throw Error(ErrorKind::bad_input,
                fmt::format("\"{}\" is not one of: {}", text, fmt::join(names, ", ")));
  };
}

std::string path(const std::string& text) {
  if (text.empty()) throw Error(ErrorKind::bad_input, "the name is empty");
  return text;
}

/// The options that say what may be used.
void add_resources(CLI::App& app, Arguments& arguments) {
  Options& runtime = arguments.runtime;
  add(app, "--memory", "SIZE", runtime.memory, parse_size,
      "Cap on the whole process, such as 512M or 1.5G. By default, most of what it may use");
  app.add_option("--device", runtime.device,
                 "Where tasks run: auto, cpu, cuda[:0,1] or emulated[:N]; cpu+cuda for both")
      ->type_name("DEVICE");
  add(app, "--scratch", "DIR", runtime.scratch, path,
      "Where blocks go that do not fit. By default $TMPDIR, else /var/tmp");
  app.add_flag("--json", arguments.json, "Print one JSON object in place of the summary");
  app.add_flag("--quiet", arguments.quiet, "No progress bar");
}

void add_common(CLI::App& app, Arguments& arguments) {
  Options& runtime = arguments.runtime;
  add(app, "--precision", "single|double", arguments.run.precision,
      one_of<Precision>({{"single", Precision::float32}, {"double", Precision::float64}}),
      "By default that of the inputs, or double");
  add_resources(app, arguments);
  add(app, "--gpus", "N", runtime.gpus, number(1, 64), "Use only the N best-connected GPUs");
  add(app, "--device-memory", "SIZE", runtime.device_memory, parse_size, "Cap for each device");
  add(app, "--threads", "N", runtime.threads, number(1, 4096),
      "By default, the cores that the process may use");
  add(app, "--tile", "N", arguments.run.tile, number<Index>(1),
      "The side of a tile. Pins the result's bits, whatever the budget and threads");
  app.add_flag("--dry-run", arguments.run.dry_run,
               "Predict time, traffic and space; compute nothing. An input may be a description, "
               "such as general:100000:c128");
  app.add_flag("--sweep", arguments.sweep, "A dry run over a range of budgets");
  add(app, "--machine", "FILE", runtime.machine, path, "A dry run for the machine in this file");
  add(app, "--emulate", "FILE", runtime.emulate, path,
      "Run on emulated devices like the GPUs in this machine file");
  add(app, "--trace", "FILE", arguments.trace, path, "Write every step as JSON, for Perfetto");
  add(app, "--report", "FILE", arguments.report, path, "Write one HTML page on the run");
}

void add_graph(CLI::App& app, Arguments& arguments) {
  CLI::App& graph = *app.add_subcommand("graph", "Graph algorithms");
  const auto known = [](const std::string& name) { one_of<bool>({{"apsp", true}})(name); };
  graph
      .add_option_function<std::string>("ALGORITHM", known,
                                        "apsp: the distances between all pairs of vertices")
      ->type_name("apsp")
      ->required();
  add(graph, "FILE", "FILE", arguments.a, path,
      "A .npy or Matrix Market matrix: (i, j) is the length of the edge from i to j")
      ->required();
  add(graph, "-o,--output", "FILE", arguments.output, path,
      "A .npy file; inf where there is no path");
  graph.add_flag("--undirected", arguments.undirected, "Each edge also leads back");
  graph.add_flag("--zero-edges", arguments.zero_edges,
                 "A zero in a dense file is an edge. By default it is none, as inf is");
  add_common(graph, arguments);
}

/// An option that may be repeated, each time with NAME=TEXT.
template <class Pairs>
void add_pairs(CLI::App& app, const std::string& name, const std::string& type, Pairs& pairs,
               const std::string& help) {
  const auto set = [&pairs, name, type](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
        throw Error(ErrorKind::bad_input, fmt::format("{}: \"{}\" is not {}", name, word, type));
      }
      pairs.emplace_back(CLI::detail::trim_copy(word.substr(0, equals)), word.substr(equals + 1));
    }
  };
  app.add_option_function<std::vector<std::string>>(name, set, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void add_stencil(CLI::App& app, Arguments& arguments) {
  CLI::App& stencil = *app.add_subcommand("stencil", "Take time steps on a grid");
  StencilOptions& options = arguments.stencil;
  add(stencil, "FILE", "FILE", arguments.a, path, "One time step, in the stencil language")
      ->required();
  add(stencil, "--steps", "N", options.steps, number<Index>(0), "How many steps to take")
      ->required();
  add_pairs(stencil, "--set", "NAME=VALUE", options.settings, "Another value for a param");
  add_pairs(stencil, "--in", "NAME=FILE", options.inputs,
            "A .npy file for an input, a field, a series or points");
  add_pairs(stencil, "--out", "NAME=FILE", options.outputs,
            "A .npy, .vti or .png file for a field; a .npy file for a record");
  add(stencil, "--every", "N", options.every, number<Index>(1),
      "Also save the fields every N steps, as u_000100.npy");
  add(stencil, "--first-step", "N", options.first_step, number<Index>(0),
      "The value of step at the start, to continue a run");
  add(stencil, "--depth", "N", options.depth, number<Index>(1),
      "Steps between the tiles' exchanges. By default, chosen with the tiles");
  add_common(stencil, arguments);
}

void add_circuit(CLI::App& app, Arguments& arguments) {
  CLI::App& circuit = *app.add_subcommand("circuit", "Simulate a quantum circuit exactly");
  CircuitOptions& options = arguments.circuit;
  add(circuit, "FILE", "FILE", arguments.a, path, "OpenQASM 2 or 3")->required();
  add(circuit, "--shots", "N", options.shots, number<Index>(0),
      "Count the outcomes of N runs. By default none, or 1024 with measurement in mid-circuit");
  add(circuit, "--seed", "N", options.seed, number<std::uint64_t>(0),
      "By default random, and reported");
  add(circuit, "--top", "K", options.top, number<Index>(0),
      "List the K likeliest states. By default 10");
  circuit
      .add_option("--expect", options.expect,
                  "The expectation value of a Pauli string, such as ZIX or Z2,X0. May be repeated")
      ->type_name("PAULI")
      ->allow_extra_args(false);
  add(circuit, "--observable", "FILE", options.observable, path,
      "The expectation value of a sum: a coefficient and a Pauli string on each line");
  add(circuit, "--amplitudes", "FILE", options.amplitudes, path,
      "The amplitudes of the bit strings in this file, one on each line");
  add(circuit, "--state", "FILE", options.state, path, "Write the state vector to a .npy file");
  add_pairs(circuit, "--set", "NAME=VALUE", options.settings, "The value of an input variable");
  add_common(circuit, arguments);
  circuit.get_option("--tile")->description(
      "The qubits that a task holds. Pins the result's bits, whatever the budget and threads");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const std::string input = "A .npy or Matrix Market file";
  const std::string output = "A .npy, .mtx or .mtx.gz file";

  CLI::App& solve = *app.add_subcommand("solve", "Solve A X = B");
  add(solve, "A", "FILE", arguments.a, path, input)->required();
  add(solve, "B", "FILE", arguments.b, path, "The right-hand sides. By default A times all ones");
  add(solve, "-o,--output", "FILE", arguments.output, path, output);
  add(solve, "--method", "auto|cholesky|lu", arguments.method,
      one_of<Method>(
          {{"auto", Method::automatic}, {"cholesky", Method::cholesky}, {"lu", Method::lu}}),
      "auto tries Cholesky on a Hermitian matrix with a positive diagonal, else LU");
  add_common(solve, arguments);

  CLI::App& matmul = *app.add_subcommand("matmul", "Multiply two matrices");
  add(matmul, "A", "FILE", arguments.a, path, input)->required();
  add(matmul, "B", "FILE", arguments.b, path, input)->required();
  add(matmul, "-o,--output", "FILE", arguments.output, path, output)->required();
  add_common(matmul, arguments);

  CLI::App& generate = *app.add_subcommand("generate", "Write an example matrix or graph");
  add(generate, "KIND", "spd|general|poisson3d|rmat", arguments.kind,
      one_of<decltype(arguments.kind)>({{"spd", RandomMatrix::spd},
                                        {"general", RandomMatrix::general},
                                        {"poisson3d", SparseExample::poisson3d},
                                        {"rmat", SparseExample::rmat}}),
      "Dense and positive definite, or general; the Laplacian on a cube; a Graph 500 graph")
      ->required();
  add(generate, "SIZE", "N", arguments.order, number<Index>(1),
      "The order of the matrix, the side of the cube, or the log2 of the vertex count")
      ->required();
  add(generate, "-o,--output", "FILE", arguments.output, path,
      output + ". If sparse, also .npz, .txt, .tsv, .csv, .el or .edges")
      ->required();
  add(generate, "--seed", "N", arguments.seed, number<std::uint64_t>(0), "By default 0");
  add_common(generate, arguments);

  add_stencil(app, arguments);
  add_circuit(app, arguments);
  add_graph(app, arguments);

  CLI::App& machine = *app.add_subcommand("machine", "Measure this machine, for predictions");
  add(machine, "-o,--output", "FILE", arguments.output, path, "A JSON file, for --machine");
  add_resources(machine, arguments);
}

}  // namespace

bool parse_arguments(int argc, const char* const* argv, Arguments& arguments) {
  CLI::App app("Computations too large for memory, inside a hard memory budget.", "outcore");
  app.set_version_flag("--version", "outcore " + std::string(version()));
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  add_commands(app, arguments);

  const std::vector<std::string_view> words(argv + 1, argv + argc);
  arguments.json = std::find(words.begin(), words.end(), "--json") != words.end();
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  if (words.empty() || !words[0].starts_with('-')) {
    if (words.empty() || std::find(commands.begin(), commands.end(), words[0]) == commands.end()) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}; the commands are {}. See outcore --help",
                              words.empty() ? "no command"
                                            : fmt::format("unknown command \"{}\"", words[0]),
                              fmt::join(commands, ", ")));
    }
    arguments.command = words[0];
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}. See outcore {}{}--help", error.what(), arguments.command,
                            arguments.command.empty() ? "" : " "));
  }
  arguments.line = fmt::format("outcore {}", fmt::join(words, " "));
  arguments.run.dry_run |= arguments.sweep || !arguments.runtime.machine.empty();
  return true;
}

}  // namespace outcore::cli
