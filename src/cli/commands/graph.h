#pragma once

#include "cli/command.h"
#include "cli/graph_options.h"
#include "outcore/shortest_paths.h"
#include "runtime/sparse_file.h"

namespace outcore::cli {

/// The algorithm fills one of `graph` and `paths`.
struct AlgorithmResult {
  RunReport run;
  GraphResult graph = {};
  ApspResult paths = {};
};

struct GraphCommand : Workload<AlgorithmResult> {
  enum class Algorithm : std::uint8_t { bfs, sssp, pagerank, components, scc, color, apsp };
  static constexpr std::array algorithms{"bfs", "sssp",  "pagerank", "components",
                                         "scc", "color", "apsp"};
  static constexpr std::array sides{"rows", "columns"};
  static constexpr std::array methods{"auto", "floyd-warshall", "dijkstra"};

  Algorithm algorithm = Algorithm::apsp;
  std::vector<Input> inputs;
  GraphOptions own;
  std::vector<std::string> sources;
  ApspMethod method = ApspMethod::automatic;

  Help help() const override {
    return {"graph",
            "Graph algorithms. `outcore graph ALGORITHM --help` describes one",
            "",
            {{"bfs", "Each vertex's distance from a source, in edges",
              "edges.txt --source 0 -o levels.csv"},
             {"sssp", "Each vertex's distance from a source, by the edges' lengths",
              "roads.gr --source 1 -o distances.csv"},
             {"pagerank", "Each vertex's PageRank", "edges.txt --top 20 -o ranks.csv"},
             {"components", "Each vertex's weak component", "edges.txt -o components.csv"},
             {"scc", "Each vertex's strong component", "edges.txt -o components.csv"},
             {"color", "Colours that differ between neighbours", "edges.txt -o colours.csv"},
             {"apsp", "The distances between all pairs of vertices", "roads.gr -o distances.npy"}}};
  }

  std::vector<Option> options() override {
    std::vector<Option> all = options_of_graph_files(inputs, own);
    all.insert(
        all.begin(),
        required(option("ALGORITHM", "bfs|sssp|pagerank|components|scc|color|apsp", algorithm,
                        one_of<Algorithm>(algorithms),
                        "Levels or distances from a source, ranks, weak or strong components, "
                        "colours, or the distances between all pairs")));
    all.insert(
        all.end(),
        {option("-o,--output", "FILE", own.output, path,
                "A .csv or .tsv file with a line for each vertex, or a .npy, .zarr, .h5 or .nc "
                "file for "
                "the values alone. For apsp a matrix, with inf for no path"),
         in_group("bfs sssp pagerank components scc color",
                  option("--vertices", "FILE", own.vertices, path,
                         "A .npy, .zarr, .h5 or .nc file for the ids that go with such values")),
         in_group("bfs sssp pagerank",
                  {"--source", "ID",
                   "Where a search starts; by default the vertex with the most edges. PageRank "
                   "restarts only there, and takes several",
                   [this](const std::string& id) { sources.push_back(path(id)); },
                   Option::Values::one_each_time}),
         in_group("pagerank",
                  option("--personalization", "FILE", own.personalization, path,
                         "Where PageRank restarts: a vertex and perhaps its weight on each line, "
                         "or an array with a weight for each vertex")),
         in_group("pagerank", option("--top", "K", own.top, number<Index>(0),
                                     "List the K highest ranks. By default 10")),
         in_group("pagerank", option("--damping", "D", own.damping, real, "By default 0.85")),
         in_group("pagerank", option("--tol", "T", own.tolerance, real,
                                     "Stop when the ranks change by this in all. By default 1e-9")),
         in_group("pagerank", option("--max-iterations", "N", own.max_iterations, number<Index>(1),
                                     "By default 10000")),
         in_group("pagerank", flag("--keep-unconverged", own.keep_unconverged,
                                   "Succeed with the last iterate")),
         in_group("color", option("--distance", "1|2", own.distance, number(1, 2),
                                  "Vertices this far apart get different colours. By default 1")),
         in_group("color",
                  option("--partial", "rows|columns", own.partial, one_of<MatrixSide>(sides),
                         "Colour one side of a matrix of any shape. Columns differ if "
                         "they share a row, as for a Jacobian")),
         in_group("apsp", option("--method", "auto|floyd-warshall|dijkstra", method,
                                 one_of<ApspMethod>(methods),
                                 "By default the one that is predicted to cost less")),
         in_group("sssp apsp",
                  flag("--zero-edges", own.zero_edges,
                       "A zero in a dense file is an edge. By default it is none, as inf is")),
         in_group("sssp apsp", flag("--no-zero-edges", own.no_zero_edges,
                                    "A zero is no edge even in a dense file that also has inf"))});
    return all;
  }

  std::size_t place() const { return static_cast<std::size_t>(algorithm); }
  bool searches() const { return algorithm == Algorithm::bfs || algorithm == Algorithm::sssp; }
  bool splits() const { return algorithm == Algorithm::components || algorithm == Algorithm::scc; }

  bool is_large(job::Glance& glance) const override {
    std::uint64_t bytes = 0;
    for (const Input& input : inputs) bytes += job::count_bytes(input);
    if (bytes >= job::Glance::many_bytes) return true;
    if (algorithm != Algorithm::apsp) return false;
    const bool is_described =
        inputs[0].path() != nullptr && !std::filesystem::exists(*inputs[0].path());
    const Extent size = is_described
                            ? glance.runtime().open(inputs[0]).size()
                            : SparseFile(glance.runtime(), inputs,
                                         {SparseRole::graph, EntryValues::lengths, own.input})
                                  .outline()
                                  .size;
    return job::elements_of(size) >= job::Glance::many_elements;
  }

  void log_to(const job::Display& display) override { own.log = display.log_of("change", false); }

  AlgorithmResult compute(Runtime& runtime, const RunOptions& run) const override {
    for (const Option& each : given) {
      if (!each.group.empty() && !each.is_for(algorithms[place()]))
        runtime.warn(each.name + " has no effect on this algorithm");
    }
    if (algorithm == Algorithm::apsp) {
      const ApspResult paths = apsp(
          runtime, inputs,
          {own.output, own.undirected, own.zero_edges, run, own.input, own.no_zero_edges, method});
      return {.run = paths.run, .paths = paths};
    }
    GraphOptions options = own;
    options.run = run;
    if (searches() && sources.size() > 1)
      throw Error(ErrorKind::bad_input, "--source is given more than once, but a search has one");
    for (const std::string& source : sources) {
      if (searches()) options.source = source;
      if (algorithm == Algorithm::pagerank) options.restarts.emplace_back(source, 1);
    }
    constexpr std::array workloads{bfs, sssp, pagerank, components, scc, color};
    GraphResult graph = workloads[place()](runtime, inputs, options);
    return {graph.run, std::move(graph)};
  }

  Account account(bool is_dry) const override {
    constexpr std::array would{"Would search",
                               "Would search",
                               "Would rank",
                               "Would find the components of",
                               "Would find the strong components of",
                               "Would colour",
                               "Would find"};
    constexpr std::array did{"Searched",
                             "Searched",
                             "Ranked",
                             "Found the components of",
                             "Found the strong components of",
                             "Coloured",
                             "Found"};
    return {
        .headline = fmt::format("{} {}", (is_dry ? would : did)[place()], describe_object(is_dry)),
        .results = is_dry ? "" : format_findings(),
        .output = name_of(own.output),
        .note = result->graph.predicts_one_pass ? "the number of passes cannot be known ahead" : "",
        .timed = result->graph.predicts_one_pass ? "a pass" : "",
        .choices = algorithm == Algorithm::apsp ? format_method() : ""};
  }

  std::string describe_object(bool is_dry) const {
    const RunReport& run = result->run;
    if (algorithm == Algorithm::apsp) {
      const bool is_estimate = is_dry && result->paths.method == ApspMethod::dijkstra;
      return fmt::format("the distances between {}{} vertices, {}", is_estimate ? "about " : "",
                         run.size.rows, job::describe(run.scalar));
    }
    if (algorithm == Algorithm::color && own.partial) {
      return fmt::format("{} {} with {} entries", run.size.rows,
                         sides[static_cast<std::size_t>(*own.partial)], run.sparse->nonzeros);
    }
    return is_dry
               ? fmt::format("about {} vertices with {} arcs", run.size.rows, run.sparse->nonzeros)
               : fmt::format("{} vertices with {} edges", run.size.rows, result->graph.edges);
  }

  std::string format_method() const {
    const ApspResult& paths = result->paths;
    return labelled("method", paths.method == ApspMethod::dijkstra ? "a search from each vertex"
                                                                   : "Floyd-Warshall") +
           (paths.reason.empty() ? "" : labelled("why this method", paths.reason));
  }

  std::string format_findings() const {
    const auto& [run, graph, paths] = *result;
    if (searches()) return graph.source.empty() ? "" : format_search();
    if (algorithm == Algorithm::color) return labelled("colours", std::to_string(graph.colors));
    if (splits()) {
      return labelled("components", fmt::format("{}; the largest has {} vertices", graph.components,
                                                graph.largest_component));
    }
    if (algorithm == Algorithm::apsp) {
      return labelled("edges", std::to_string(paths.edges)) +
             labelled("paths",
                      fmt::format("between {} of {} ordered pairs; the longest distance is {:.10g}",
                                  paths.reachable_pairs, run.size.rows * (run.size.rows - 1),
                                  paths.longest_distance));
    }
    std::string text = labelled("iterations", std::to_string(graph.iterations));
    for (const auto& [id, rank] : graph.top)
      text += labelled("vertex " + without_controls(id) + " ", fmt::format("{:.6e}", rank));
    return text;
  }

  std::string format_search() const {
    const GraphResult& graph = result->graph;
    const std::string reached = labelled(
        "reached", fmt::format("{} from vertex {}", graph.reached, without_controls(graph.source)));
    if (algorithm == Algorithm::sssp)
      return reached +
             labelled("farthest", fmt::format("at a distance of {:.10g}", graph.longest_distance));
    const std::span sizes(graph.level_sizes);
    const auto shown = sizes.first(std::min<std::size_t>(sizes.size(), 16));
    const std::size_t more = sizes.size() - shown.size();
    return reached +
           labelled("level sizes", fmt::format("{}{}", fmt::join(shown, ", "),
                                               more > 0 ? fmt::format(", and {} more", more) : ""));
  }

  void add_json(Json& summary, bool is_dry) const override {
    const auto& [run, graph, paths] = *result;
    Json& found = summary["result"];
    if (algorithm == Algorithm::apsp) {
      summary["plan"]["method"] = methods[static_cast<std::size_t>(paths.method)];
      if (!paths.reason.empty()) summary["plan"]["reason"] = paths.reason;
      return found.update({{"vertices", run.size.rows},
                           {"edges", paths.edges},
                           {"reachable_pairs", paths.reachable_pairs},
                           {"longest_distance", paths.longest_distance}});
    }
    found = {{"vertices", graph.vertices}, {"edges", graph.edges}};
    if (searches()) {
      found["source"] = graph.source.empty() ? Json()
                        : graph.has_names    ? Json(graph.source)
                                             : Json::parse(graph.source);
      found["reached"] = graph.reached;
      if (algorithm == Algorithm::bfs) found["level_sizes"] = Json::array();
      if (algorithm == Algorithm::sssp) found["longest_distance"] = graph.longest_distance;
    } else if (algorithm == Algorithm::pagerank) {
      found.update({{"iterations", graph.iterations}, {"top", Json::object()}});
    } else if (splits()) {
      found.update(
          {{"components", graph.components}, {"largest_component", graph.largest_component}});
    } else {
      found["colors"] = graph.colors;
    }
    if (is_dry) summary["time"]["predicted_for"] = graph.predicts_one_pass ? "a pass" : "the job";
    if (!is_dry) summary["input"]["names"] = graph.has_names;
  }

  std::vector<job::Table> tables() const override {
    const GraphResult& graph = result->graph;
    const auto format_size = [&graph](std::size_t n) {
      return std::to_string(graph.level_sizes[n]);
    };
    const auto format_rank = [&graph](std::size_t n) {
      return job::format_json(graph.top[n].first) + ": " + job::format_json(graph.top[n].second);
    };
    return {{"level_sizes", graph.level_sizes.size(), format_size},
            {"top", graph.top.size(), format_rank}};
  }
};

inline const Listed<GraphCommand> graph_command;

}  // namespace outcore::cli
