#include "workloads/sparse/multigrid/slabs.h"

#include <bit>
#include <numeric>

#include "outcore/error.h"
#include "workloads/common/tiles.h"

namespace outcore::sparse {
namespace {

/// How many bits of a column are its place in its stretch.
int shift_of(Index columns) {
  return static_cast<int>(std::bit_width(
      static_cast<std::uint64_t>(std::max<Index>(columns - 1, 0)) / SlabSummary::stretches));
}

/// Makes the slabs of one matrix, round by round.
class SlabMaker {
 public:
  SlabMaker(const SetupContext& context, const SlabRecipe& recipe)
      : context_(context), recipe_(recipe), result_{recipe.size, recipe.height} {
    result_.slabs.resize(result_.count());
    for (Index slab = 0; slab < result_.count(); ++slab) open_.push_back({slab});
  }

  std::optional<SlabMatrix> run(std::uint64_t most_entries) {
    while (!open_.empty()) {
      std::vector<Request> requests = take_next_round();
      guess_capacities(requests, most_entries);
      fill(requests);
      std::uint64_t entries = result_.entries();
      std::vector<Request*> overflowed;
      for (Request& request : requests) {
        entries += request.made.summary.entries - result_.slabs[request.slab].summary.entries;
        if (request.made.summary.entries <= request.capacity) continue;
        request.capacity = request.made.summary.entries;
        overflowed.push_back(&request);
      }
      // Rounds only add entries, so this does not depend on how many rounds there are.
      if (entries > most_entries) return std::nullopt;
      fill(overflowed);
      for (Request& request : requests) result_.slabs[request.slab] = std::move(request.made);
    }
    return std::move(result_);
  }

 private:
  struct Progress {
    Index slab;
    std::size_t sources_taken = 0;
  };
  /// One slab in one round.
  struct Request {
    Index slab;
    SlabInputs inputs;
    std::uint64_t capacity = 0;
    Slab made = {};
  };

  std::vector<Request> take_next_round() {
    std::vector<Request> requests;
    for (const auto [slab, taken] : std::exchange(open_, {})) {
      SlabInputs inputs = recipe_.inputs(slab);
      const std::vector<Block<std::byte>> all = std::exchange(inputs.sources, {});
      std::size_t next = taken;
      for (std::uint64_t bytes = 0; next < all.size(); ++next) {
        bytes += all[next].extent.rows + 4096;
        if (next > taken && bytes > context_.source_bytes) break;
        inputs.sources.push_back(all[next]);
      }
      if (next < all.size()) open_.push_back({slab, next});
      requests.push_back({slab, std::move(inputs)});
    }
    return requests;
  }

  /// By counting a sample. They stay at nothing where the matrix seems to have too many entries.
  void guess_capacities(std::vector<Request>& requests, std::uint64_t most_entries) {
    constexpr std::size_t stride = 19;
    std::vector<Request*> sample;
    for (std::size_t n = std::min(stride, requests.size()) / 2; n < requests.size(); n += stride)
      sample.push_back(&requests[n]);
    fill(sample);
    double entries = 0;
    double weight = 0;
    double densest = 0;
    for (const Request* request : sample) {
      const auto own = static_cast<double>(request->made.summary.entries);
      entries += own;
      weight += request->inputs.weight + 1;
      densest = std::max(densest, own / (request->inputs.weight + 1));
    }
    const double density = std::min(1.08 * densest, 1.3 * entries / weight);
    double total = 0;
    for (const Request& request : requests) total += density * (request.inputs.weight + 1);
    if (total > 1.5 * static_cast<double>(most_entries)) return;
    for (Request& request : requests)
      request.capacity = static_cast<std::uint64_t>(density * (request.inputs.weight + 1)) + 64;
  }

  SlabHeader header_of(const Request& request) const {
    if (request.capacity > UINT32_MAX)
      throw SolveError(
          "multigrid has made a level with too many entries; try another --preconditioner");
    const Index first = request.slab * recipe_.height;
    return {first, std::min(recipe_.height, recipe_.size.rows - first), request.capacity};
  }

  void fill(std::vector<Request>& requests) {
    std::vector<Request*> all;
    for (Request& request : requests) all.push_back(&request);
    fill(all);
  }

  void fill(const std::vector<Request*>& requests) {
    if (requests.empty()) return;
    std::vector<Index> bytes;
    for (const Request* request : requests)
      bytes.push_back(static_cast<Index>(header_of(*request).bytes()));
    const Array blocks = context_.declare(bytes);
    context_.run([&](Graph& graph) {
      const auto summaries = workload::temporary<SlabSummary>(context_.runtime, graph,
                                                              {std::ssize(requests), 1}, {1, 1});
      for (Index n = 0; n < std::ssize(requests); ++n) {
        requests[n]->made = {blocks, blocks.block(n), {}};
        record(graph, *requests[n], summaries(n, 0));
        graph.fetch(summaries(n, 0), &requests[n]->made.summary);
      }
    });
  }

  void record(Graph& graph, const Request& request, Block<SlabSummary> summary) const {
    // As the bytes that a core moves in the time that an entry takes.
    constexpr double work_of_an_entry = 100;
    const SlabInputs& inputs = request.inputs;
    std::vector<Block<std::byte>> so_far;
    if (const Slab& earlier = result_.slabs[request.slab]; earlier.owner)
      so_far.push_back(earlier.block);
    graph.reserve(sizeof(Block<std::byte>) * (inputs.own.size() + 2 * inputs.sources.size()));
    // Few sizes of workspace keep the plan small.
    const auto workspace = std::bit_ceil(static_cast<std::uint64_t>(inputs.workspace_bytes));
    graph
        .task(recipe_.name, write(request.made.block), write(summary), read(inputs.own),
              read(inputs.sources), read(so_far), scratch<std::byte>(static_cast<Index>(workspace)))
        .touches(work_of_an_entry * inputs.weight)
        .near(result_.position_of(request.slab))
        .cpu([&recipe = recipe_, header = header_of(request)](
                 View<std::byte> block, View<SlabSummary> found, Views<const std::byte> own,
                 Views<const std::byte> sources, Views<const std::byte> earlier,
                 std::span<std::byte> memory) {
          SlabViews views{own, sources, std::nullopt, memory};
          if (earlier.size() > 0) views.so_far.emplace(earlier[0]);
          SlabWriter writer(header, recipe.size.cols, block.data);
          recipe.fill(views, writer);
          *found.data = writer.finish();
        });
  }

  const SetupContext& context_;
  const SlabRecipe& recipe_;
  SlabMatrix result_;
  std::vector<Progress> open_;  ///< The slabs that need another round.
};

}  // namespace

SlabView::SlabView(View<const std::byte> block) {
  const auto& header = *reinterpret_cast<const SlabHeader*>(block.data);
  first = header.first;
  rows = header.rows;
  offsets = reinterpret_cast<const std::uint32_t*>(block.data + sizeof header);
  cols = offsets + rows + 1;
  values = reinterpret_cast<const double*>(block.data + header.bytes_before_values());
}

SlabWriter::SlabWriter(const SlabHeader& header, Index columns, std::byte* block)
    : first_(header.first),
      rows_(header.rows),
      capacity_(header.capacity),
      shift_(shift_of(columns)),
      offsets_(reinterpret_cast<std::uint32_t*>(block + sizeof header)),
      cols_(offsets_ + rows_ + 1),
      values_(reinterpret_cast<double*>(block + header.bytes_before_values())) {
  *reinterpret_cast<SlabHeader*>(block) = header;
  offsets_[0] = 0;
}

SlabSummary SlabWriter::finish() {
  go_to(rows_);
  SlabSummary summary{count_, 0, 0, 0, {}};
  for (Index row = 0; row < rows_; ++row)
    summary.longest_row =
        std::max<std::uint64_t>(summary.longest_row, offsets_[row + 1] - offsets_[row]);
  for (Index n = 0; n < Index{SlabSummary::stretches}; ++n) {
    if (!reached_[n]) continue;
    summary.reach[n] = true;
    if (summary.end_column == 0) summary.first_column = n << shift_;
    summary.end_column = (n + 1) << shift_;
  }
  return summary;
}

std::uint64_t SlabMatrix::entries() const {
  std::uint64_t sum = 0;
  for (const Slab& slab : slabs) sum += slab.summary.entries;
  return sum;
}

std::uint64_t SlabMatrix::longest_row() const {
  std::uint64_t longest = 0;
  for (const Slab& slab : slabs) longest = std::max(longest, slab.summary.longest_row);
  return longest;
}

std::vector<Index> SlabMatrix::reach_of(Index slab, Index width) const {
  const int shift = shift_of(size.cols);
  std::vector<Index> groups;
  for (Index stretch = 0; stretch < Index{SlabSummary::stretches}; ++stretch) {
    if (!slabs[slab].summary.reach[stretch]) continue;
    const Index last = (std::min((stretch + 1) << shift, size.cols) - 1) / width;
    Index group = std::max((stretch << shift) / width, groups.empty() ? 0 : groups.back() + 1);
    while (group <= last) groups.push_back(group++);
  }
  return groups;
}

void SetupContext::run(const std::function<void(Graph&)>& record) const {
  Graph graph(runtime);
  graph.phase("coarsening");
  graph.keep_order();
  graph.reserve(heap_bytes);
  record(graph);
  graph.plan().run();
}

Array SetupContext::declare(const std::vector<Index>& bytes) const {
  return runtime.array(Scalar::uint8, Cuts::of_lengths({bytes}));
}

std::optional<SlabMatrix> make_slabs_within(const SetupContext& context, const SlabRecipe& recipe,
                                            std::uint64_t most_entries) {
  return SlabMaker(context, recipe).run(most_entries);
}

SlabMatrix make_slabs(const SetupContext& context, const SlabRecipe& recipe) {
  return make_slabs_within(context, recipe, UINT64_MAX).value();
}

}  // namespace outcore::sparse
