#include "faults/jobs.h"

#include <fstream>

#include "outcore/outcore.h"
#include "workloads/dense/generate.h"
#include "workloads/sparse/examples/generate.h"
#include "workloads/tomography/phantom.h"

namespace outcore::testing {
namespace {

using Work = std::function<void(Runtime&)>;

constexpr RunOptions in_tiles{.tile = 32};

Work random_matrix(RandomMatrix kind) {
  return [kind](Runtime& runtime) { generate(runtime, kind, 90, 1, "a.npy"); };
}

Work example(SparseExample kind, Index size, const char* name) {
  return [=](Runtime& runtime) { generate(runtime, kind, size, 1, name); };
}

Work text(const char* name, const char* contents) {
  return [=](Runtime&) { std::ofstream(name) << contents; };
}

void solve_directly(Runtime& runtime) {
  solve(runtime, "a.npy", {.output = "out/x.npy", .run = in_tiles});
}

void square(Runtime& runtime) { matmul(runtime, "a.npy", "a.npy", "out/c.npy", in_tiles); }

/// Symmetric with a positive diagonal, so Cholesky is tried. It fails in the last tile.
void write_indefinite(Runtime& /*runtime*/) {
  std::ofstream file("a.mtx");
  file << "%%MatrixMarket matrix coordinate real symmetric\n64 64 66\n64 63 1.5\n63 62 -1.9\n";
  for (int n = 1; n <= 64; ++n) file << n << ' ' << n << " 2\n";
}

void write_lengths(Runtime& runtime) {
  const auto lengths = runtime.matrix<double>({90, 90}, {90, 90});
  Graph graph(runtime);
  graph.task("fill", write(lengths(0, 0))).cpu([](View<double> all) {
    for (int n = 0; n < 90 * 90; ++n) all.data[n] = 1 + n * n % 97;
  });
  graph.save(lengths, "a.npy");
  graph.plan().run();
}

Work distances(const char* name) {
  return [=](Runtime& runtime) { apsp(runtime, name, {.output = "out/d.npy", .run = in_tiles}); };
}

std::vector<Job> dense_jobs() {
  const Work spd = random_matrix(RandomMatrix::spd);
  const Work general = random_matrix(RandomMatrix::general);
  return {
      {"cholesky", spd, solve_directly},
      {"lu", general, solve_directly},
      {"lu_after_cholesky", write_indefinite,
       [](Runtime& runtime) {
         solve(runtime, "a.mtx", {.output = "out/x.mtx.gz", .run = in_tiles});
       },
       std::nullopt, "cpu", false, true},
      {"factors", general,
       [](Runtime& runtime) {
         Factors(runtime, "a.npy", Method::lu, in_tiles).solve("a.npy", "out/x.npy");
       }},
      {"factor_file", general,
       [](Runtime& runtime) { factor(runtime, "a.npy", "out/a.factors", {.run = in_tiles}); }},
      {"matmul", general, square},
      {"matmul_of_text",
       [](Runtime& runtime) { generate(runtime, RandomMatrix::general, 200, 1, "a.mtx"); },
       [](Runtime& runtime) { matmul(runtime, "a.mtx", "a.mtx", "out/c.npy", {.tile = 100}); }},
      {"stores",
       [](Runtime& runtime) {
         for (const char* name : {"a.zarr", "a.h5"})
           generate(runtime, RandomMatrix::general, 90, 1, name, {.tile = 45});
       },
       [](Runtime& runtime) { matmul(runtime, "a.zarr", "a.h5", "out/c.zarr", {.tile = 45}); }},
      {"on_devices", spd, solve_directly, 0, "emulated:2"},
      {"with_checkpoints", spd, solve_directly, 0, "cpu", true},
      {"with_a_report", general,
       [](Runtime& runtime) {
         Recording recording(runtime, "out/trace.json", "out/report.html");
         square(runtime);
         recording.publish("a product");
       }},
      {"generate", [](Runtime&) {},
       [](Runtime& runtime) { generate(runtime, RandomMatrix::spd, 90, 1, "out/a.npy", in_tiles); },
       std::nullopt},
      {"reconstruct",
       [](Runtime& runtime) { generate_phantom(runtime, 12, 6, {}, "scan.npy", {}); },
       [](Runtime& runtime) {
         reconstruct(runtime, "scan.npy", "out/v.npy", {.run = {.tile = 6}});
       },
       std::nullopt},
      {"apsp", write_lengths, distances("a.npy")},
      {"apsp_of_edges", example(SparseExample::rmat, 6, "g.txt"), distances("g.txt"), std::nullopt},
  };
}

Work iterate(Method method, Preconditioner preconditioner) {
  return [=](Runtime& runtime) {
    solve(runtime, "a.npz",
          {.output = "out/x.npy",
           .method = method,
           .run = {.tile = 128},
           .iteration =
               IterationOptions{.preconditioner = preconditioner, .tolerance = 0.3, .restart = 2}});
  };
}

Work analyse(decltype(&bfs) algorithm, const char* edges = "g.txt.gz", Index tile = 64) {
  return [=](Runtime& runtime) {
    algorithm(runtime, {edges}, {.output = "out/g.csv", .tolerance = 0.1, .run = {.tile = tile}});
  };
}

std::vector<Job> sparse_jobs() {
  const Work poisson = example(SparseExample::poisson3d, 6, "a.npz");
  const Work edges = example(SparseExample::rmat, 7, "g.txt.gz");
  return {
      {"cg", poisson, iterate(Method::cg, Preconditioner::jacobi)},
      {"bicgstab", poisson, iterate(Method::bicgstab, Preconditioner::none)},
      {"gmres", poisson, iterate(Method::gmres, Preconditioner::ilu)},
      {"sparse_matmul",
       [](Runtime& runtime) {
         generate(runtime, SparseExample::poisson3d, 4, 1, "a.mtx");
         generate(runtime, RandomMatrix::general, 64, 1, "b.npy");
       },
       [](Runtime& runtime) { matmul(runtime, "a.mtx", "b.npy", "out/c.npy", in_tiles); }},
      {"bfs", edges, analyse(bfs)},
      {"pagerank", edges, analyse(pagerank)},
      {"components", edges, analyse(components)},
      {"scc", edges, analyse(scc)},
      {"color", edges, analyse(color)},
      {"convert", example(SparseExample::rmat, 11, "g.npy"),
       [](Runtime& runtime) { convert(runtime, {"g.npy"}, "out/g", true); }},
      {"rmat", [](Runtime&) {}, example(SparseExample::rmat, 7, "out/g.txt.gz"), std::nullopt},
  };
}

constexpr const char* heat = R"(grid 90, 90 f64
field u = i * j
stage [1:-1, 1:-1] {
  u' = (u[-1,0] + u[1,0] + u[0,-1] + u[0,1]) / 4
})";

void take_steps(Runtime& runtime) {
  run_stencil(runtime, "heat.stencil",
              {.steps = 4,
               .inputs = {{"u", "a.npy"}},
               .outputs = {{"u", "out/u.npy"}, {"u", "out/u.png"}},
               .depth = 2,
               .run = {.tile = 45}});
}

constexpr const char* entangled = R"(OPENQASM 3; qubit[14] q;
U(1, 2, 3) q; for int n in [0:12] { ctrl @ U(3, 0, 3) q[n], q[n + 1]; } U(3, 2, 1) q;)";

void simulate(Runtime& runtime) {
  run_circuit(
      runtime, "c.qasm",
      {.shots = 10, .seed = 1, .expect = {"X13,Z0"}, .state = "out/s.npy", .run = {.tile = 12}});
}

constexpr const char* branching = R"(OPENQASM 3; qubit[13] q; bit[13] c;
U(1, 2, 3) q; c[12] = measure q[12]; if (c[12]) U(3, 0, 3) q[0]; U(3, 2, 1) q; c = measure q;)";

void follow_branches(Runtime& runtime) {
  const Counts counts =
      run_circuit(runtime, "c.qasm", {.shots = 10, .seed = 1, .run = {.tile = 12}}).counts;
  // Counts are written to no file, so the first run's stand for all.
  static const auto first = counts;
  for (std::size_t n = 0; n < first.size(); ++n) {
    if (counts.size() != first.size() || counts.key(n) != first.key(n) ||
        counts.count(n) != first.count(n))
      throw Error(ErrorKind::failed, "the counts differ");
  }
}

}  // namespace

std::vector<Job> all_jobs() {
  std::vector<Job> jobs = dense_jobs();
  for (const Job& job : sparse_jobs()) jobs.push_back(job);
  const auto stencil_inputs = [](Runtime& runtime) {
    text("heat.stencil", heat)(runtime);
    random_matrix(RandomMatrix::general)(runtime);
    // Caches the kernel: in the job's budget, a sanitizer leaves no room for the compiler.
    std::filesystem::create_directory("out");
    take_steps(runtime);
  };
  jobs.push_back({"stencil", stencil_inputs, take_steps, 32 << 10});
  jobs.push_back({"circuit", text("c.qasm", entangled), simulate});
  jobs.push_back({"branches", text("c.qasm", branching), follow_branches});
  return jobs;
}

}  // namespace outcore::testing
