#include "cli/arguments.h"

#include <set>

#include "cli/option_types.h"

namespace outcore::cli {
namespace {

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
  app.add_flag_callback(
      "--alone", [&runtime] { runtime.alone = true; },
      "Under mpirun or srun, run a job of its own on each rank");
  app.add_flag("--json", arguments.json, "Print one JSON object in place of the summary");
  app.add_flag("--quiet", arguments.quiet, "No progress bar, and no log of the iterations");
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
      "The side of a tile, or the rows of a sparse block. Pins the result's bits, whatever the "
      "budget and threads");
  app.add_flag("--dry-run", arguments.run.dry_run,
               "Predict time, traffic and space; compute nothing. An input may be a description, "
               "such as general:100000:c128");
  app.add_flag("--sweep", arguments.sweep, "A dry run over a range of budgets");
  add(app, "--machine", "FILE", runtime.machine, path, "A dry run for the machine in this file");
  add(app, "--emulate", "FILE", runtime.emulate, path,
      "Run on emulated devices like the GPUs in this machine file");
  add(app, "--trace", "FILE", arguments.trace, path, "Write every step as JSON, for Perfetto");
  add(app, "--report", "FILE", arguments.report, path, "Write one HTML page on the run");
  add(app, "--checkpoint", "DIR", arguments.checkpoints.folder, path,
      "Keep checkpoints there. The same command, run again, goes on from the last");
  add(app, "--checkpoint-every", "SECONDS", arguments.checkpoints.every_seconds, real,
      "By default it follows from what a checkpoint costs")
      ->needs("--checkpoint");
}

/// A line for the command, and one for each option that its result may depend on.
std::string job_of(const CLI::App& command) {
  const std::set<std::string> resources{
      "--memory",           "--device", "--device-memory", "--gpus",  "--emulate", "--threads",
      "--scratch",          "--json",   "--quiet",         "--trace", "--report",  "--checkpoint",
      "--checkpoint-every", "--alone",  "--no-zero-edges"};
  std::string job = command.get_name();
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() == 0 || resources.contains(option->get_name())) continue;
    job += fmt::format("\n{} {}", option->get_name(), fmt::join(option->results(), " "));
  }
  return job;
}

void add_files(CLI::App& app, Arguments& arguments) {
  const auto set = [&arguments](const std::vector<std::string>& names) {
    for (const std::string& name : names) arguments.files.emplace_back(path(name));
  };
  app.add_option_function<std::vector<std::string>>("FILE", set,
                                                    "A matrix, a DIMACS or METIS file, a converted "
                                                    "folder, or an edge list in one file or many")
      ->type_name("FILE")
      ->required();
  app.add_flag("--undirected", arguments.graph.undirected, "Each edge also leads back");
  GraphInput& input = arguments.graph.input;
  app.add_flag("--directed", input.directed,
               "Each edge leads one way, though the file says undirected");
  app.add_flag("--unweighted", input.unweighted, "Ignore any weights or lengths in the file");
  add(app, "--format", "NAME", input.format,
      one_of<GraphFormat>({{"auto", GraphFormat::automatic},
                           {"edges", GraphFormat::edges},
                           {"names", GraphFormat::names},
                           {"edge-rows", GraphFormat::edge_rows},
                           {"adjlist", GraphFormat::adjacency_list},
                           {"metis", GraphFormat::metis},
                           {"matrix", GraphFormat::matrix}}),
      "What the file is, where that cannot be told: edges, names (edges between vertices that are "
      "text), edge-rows (2 x E), adjlist, metis or matrix");
  add(
      app, "--columns", "SOURCE,TARGET[,VALUE]", input.columns,
      [](const std::string& text) {
        auto words = CLI::detail::split(text, ',');
        for (std::string& word : words) CLI::detail::trim(word);
        return words;
      },
      "An edge table's columns, by name or by number from 1");
}

void add_graph(CLI::App& app, Arguments& arguments) {
  CLI::App& graph = *app.add_subcommand("graph", "Graph algorithms");
  GraphOptions& options = arguments.graph;
  add(graph, "ALGORITHM", "bfs|pagerank|components|color|apsp", arguments.algorithm,
      one_of<Algorithm>({{"bfs", Algorithm::bfs},
                         {"pagerank", Algorithm::pagerank},
                         {"components", Algorithm::components},
                         {"color", Algorithm::color},
                         {"apsp", Algorithm::apsp}}),
      "Levels from a source, ranks, weak components, colours, or the distances between all pairs")
      ->required();
  add_files(graph, arguments);
  add(graph, "-o,--output", "FILE", arguments.output, path,
      "A .csv or .tsv file with a line for each vertex. For apsp a .npy file, with inf for no "
      "path");
  add(graph, "--source", "ID", options.source, path,
      "Of bfs. By default the vertex with the most edges");
  add(graph, "--top", "K", options.top, number<Index>(0),
      "List the K highest ranks. By default 10");
  add(graph, "--damping", "D", options.damping, real, "Of pagerank. By default 0.85");
  add(graph, "--tol", "T", options.tolerance, real,
      "Stop when the ranks change by this in all. By default 1e-9");
  add(graph, "--max-iterations", "N", options.max_iterations, number<Index>(1), "By default 10000");
  graph.add_flag("--keep-unconverged", options.keep_unconverged, "Succeed with the last iterate");
  add(graph, "--distance", "1|2", options.distance, number(1, 2),
      "Vertices this far apart get different colours. By default 1");
  graph.add_flag("--zero-edges", arguments.zero_edges,
                 "For apsp, a zero in a dense file is an edge. By default it is none, as inf is");
  graph.add_flag("--no-zero-edges", arguments.no_zero_edges,
                 "For apsp, a zero is no edge even in a dense file that also has inf");
  const auto only_for = [&](Algorithm algorithm, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      graph.get_option(name)->each([&arguments, algorithm, name](const std::string&) {
        arguments.for_algorithms.emplace_back(name, algorithm);
      });
    }
  };
  only_for(Algorithm::bfs, {"--source"});
  only_for(Algorithm::pagerank,
           {"--top", "--damping", "--tol", "--max-iterations", "--keep-unconverged"});
  only_for(Algorithm::color, {"--distance"});
  only_for(Algorithm::apsp, {"--zero-edges", "--no-zero-edges"});
  add_common(graph, arguments);

  CLI::App& convert =
      *app.add_subcommand("convert", "Parse and sort a sparse matrix or a graph, once");
  add_files(convert, arguments);
  add(convert, "-o,--output", "DIR", arguments.output, path, "A folder for its CSR arrays")
      ->required();
  add_common(convert, arguments);
}

void add_iteration(CLI::App& solve, Arguments& arguments) {
  IterationOptions& options = arguments.iteration;
  const std::string group = "Iterative methods";
  const auto preconditioners = one_of<Preconditioner>({{"none", Preconditioner::none},
                                                       {"jacobi", Preconditioner::jacobi},
                                                       {"ilu", Preconditioner::ilu}});
  for (CLI::Option* option :
       {add(solve, "--preconditioner", "none|jacobi|ilu", options.preconditioner, preconditioners,
            "By default jacobi"),
        add(solve, "--tol", "T", options.tolerance, real,
            "For the residual, relative to B. By default 1e-8, or 3e-4 in single precision"),
        add(solve, "--max-iterations", "N", options.max_iterations, number<Index>(0),
            "By default ten times the order, and from 1000 to 100000"),
        add(solve, "--restart", "N", options.restart, number<Index>(1),
            "The length of GMRES's cycles. By default 30"),
        add(solve, "--x0", "FILE", options.x0, path, "The first guess. By default zeros"),
        solve.add_flag("--keep-unconverged", options.keep_unconverged,
                       "Succeed with the last iterate")}) {
    option->group(group)->each(
        [&arguments, option](const std::string&) { arguments.for_iteration = option->get_name(); });
  }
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
  add(circuit, "--max-turns", "N", options.max_turns, number<Index>(1),
      "Fail if a while loop repeats more often. By default 100000, or 1000 past 14 qubits");
  add_pairs(circuit, "--set", "NAME=VALUE", options.settings, "The value of an input variable");
  add_common(circuit, arguments);
  circuit.get_option("--tile")->description(
      "The qubits that a task holds. Pins the result's bits, whatever the budget and threads");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const std::string input =
      "A .npy, .npz or Matrix Market file, a table of numbers in text, or a converted folder";
  const std::string output = "A .npy, .mtx or .mtx.gz file";

  CLI::App& solve = *app.add_subcommand("solve", "Solve A X = B");
  add(solve, "A", "FILE", arguments.a, path, input)->required();
  add(solve, "B", "FILE", arguments.b, path, "The right-hand sides. By default A times all ones");
  add(solve, "-o,--output", "FILE", arguments.output, path, output);
  add(solve, "--method", "METHOD", arguments.method,
      one_of<Method>({{"auto", Method::automatic},
                      {"cholesky", Method::cholesky},
                      {"lu", Method::lu},
                      {"cg", Method::cg},
                      {"bicgstab", Method::bicgstab},
                      {"gmres", Method::gmres}}),
      "auto, cholesky, lu, cg, bicgstab or gmres. auto iterates on a sparse file of an order above "
      "20000");
  add_iteration(solve, arguments);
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
  arguments.runtime.alone |= std::find(words.begin(), words.end(), "--alone") != words.end();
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
  arguments.checkpoints.job = job_of(*app.get_subcommands()[0]);
  if (!arguments.checkpoints.folder.empty() && !arguments.run.dry_run)
    arguments.runtime.checkpoints = arguments.checkpoints;
  return true;
}

}  // namespace outcore::cli
