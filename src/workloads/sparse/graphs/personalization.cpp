#include "workloads/sparse/graphs/personalization.h"

#include <fmt/core.h>

#include <cmath>

#include "io/edges/vertex_table.h"
#include "outcore/error.h"
#include "runtime/files.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"

namespace outcore::sparse {

Personalization::Personalization(Runtime& runtime, const GraphOptions& options)
    : runtime_(runtime), options_(options) {
  if (!options.personalization) return;
  if (!options.restarts.empty())
    throw Error(ErrorKind::bad_input, "give either --source or --personalization, and not both");
  const Input& input = *options.personalization;
  if (input.path() != nullptr && !names_array_format(*input.path())) {
    table_ = open_input_file(runtime, *input.path());
    return;
  }
  vector_ = workload::open_input(runtime, input, options.run);
  if (vector_->size().cols != 1 || is_complex(common_scalar({*vector_})))
    refuse("an array must be a vector of real weights, one for each vertex");
}

std::uint64_t Personalization::heap_bytes() const {
  constexpr std::uint64_t to_read_lines = std::uint64_t{1} << 19U;
  std::uint64_t bytes = table_ ? to_read_lines : 0;
  for (const auto& restart : options_.restarts)
    bytes += 2 * (sizeof restart + restart.first.size());
  return bytes;
}

void Personalization::refuse(const std::string& cause) const {
  const std::optional<Input>& input = options_.personalization;
  throw Error(ErrorKind::bad_input, (input ? input->name() : "the personalization") + ": " + cause);
}

void Personalization::add_listed(const VertexNames& names, std::span<double> weights) const {
  const auto add = [&](std::string_view id, double weight) {
    const std::optional<Index> vertex = names.find(id, std::ssize(weights));
    if (vertex) weights[*vertex] += weight;
    return vertex.has_value();
  };
  if (table_)
    sources::read_vertex_table(
        *table_, [this] { runtime_.check_stop(); }, add);
  for (const auto& [id, weight] : options_.restarts) {
    if (!add(id, weight)) refuse(quote(id) + " is not a vertex of the graph");
  }
}

void Personalization::normalise(const VertexNames& names, std::span<double> weights) const {
  double sum = 0;
  for (const double& weight : weights) {
    if (!(weight >= 0)) {
      refuse(fmt::format("vertex {} has the weight {}, but each must be 0 or more",
                         names.shown(&weight - weights.data()), weight));
    }
    sum += weight;
  }
  if (sum == 0) refuse("it gives no vertex a weight above 0");
  if (std::isinf(sum)) refuse("the sum of its weights is beyond double precision");
  for (double& weight : weights) weight /= sum;
}

Matrix<double> Personalization::load(const GraphJob& job) const {
  Matrix<double> shares = job.per_vertex<double>();
  if (options_.run.dry_run) return shares;
  if (vector_ && vector_->size().rows != job.vertices) {
    refuse(fmt::format("it has {} weights, but {} has {} vertices", vector_->size().rows,
                       job.file.name, job.vertices));
  }
  if (vector_ && job.vertices > 0)
    job.run("reading", [&](Graph& graph) { graph.load(*vector_, shares); });
  job.run("reading", [&](Graph& graph) {
    graph.task("restarts", update(shares(0, 0)), read(blocks_of(job.ids)))
        .for_host()
        .cpu([&](View<double> to, Views<const std::uint64_t> list) {
          const VertexNames names(job.ids, list);
          const std::span weights(to.data, job.vertices);
          add_listed(names, weights);
          normalise(names, weights);
        });
  });
  return shares;
}

}  // namespace outcore::sparse
