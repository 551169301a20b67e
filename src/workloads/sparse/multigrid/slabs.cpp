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
      static_cast<std::uint64_t>(std::max<Index>(columns - 1, 0)) / Tally::stretches));
}

/// Makes the slabs of one matrix, round by round.
class Maker {
 public:
  Maker(const Workshop& shop, const Recipe& recipe)
      : shop_(shop), recipe_(recipe), result_{recipe.size, recipe.height} {
    result_.slabs.resize(result_.count());
    for (Index slab = 0; slab < result_.count(); ++slab) open_.push_back({slab});
  }

  std::optional<SlabMatrix> run(std::uint64_t most_entries) {
    while (!open_.empty()) {
      std::vector<Order> orders = take_next_round();
      guess_capacities(orders, most_entries);
      fill(orders);
      std::uint64_t entries = result_.entries();
      std::vector<Order*> overflowed;
      for (Order& order : orders) {
        entries += order.made.tally.entries - result_.slabs[order.slab].tally.entries;
        if (order.made.tally.entries <= order.capacity) continue;
        order.capacity = order.made.tally.entries;
        overflowed.push_back(&order);
      }
      // Rounds only add entries, so this does not depend on how many rounds there are.
      if (entries > most_entries) return std::nullopt;
      fill(overflowed);
      for (Order& order : orders) result_.slabs[order.slab] = std::move(order.made);
    }
    return std::move(result_);
  }

 private:
  struct Progress {
    Index slab;
    std::size_t sources_taken = 0;
  };
  /// One slab in one round.
  struct Order {
    Index slab;
    SlabInputs inputs;
    std::uint64_t capacity = 0;
    Slab made = {};
  };

  std::vector<Order> take_next_round() {
    std::vector<Order> orders;
    for (const auto [slab, taken] : std::exchange(open_, {})) {
      SlabInputs inputs = recipe_.inputs(slab);
      const std::vector<Block<std::byte>> all = std::exchange(inputs.sources, {});
      std::size_t next = taken;
      for (std::uint64_t bytes = 0; next < all.size(); ++next) {
        bytes += all[next].extent.rows + 4096;
        if (next > taken && bytes > shop_.source_bytes) break;
        inputs.sources.push_back(all[next]);
      }
      if (next < all.size()) open_.push_back({slab, next});
      orders.push_back({slab, std::move(inputs)});
    }
    return orders;
  }

  /// By counting a sample. They stay at nothing where the matrix seems to have too many entries.
  void guess_capacities(std::vector<Order>& orders, std::uint64_t most_entries) {
    constexpr std::size_t stride = 19;
    std::vector<Order*> sample;
    for (std::size_t n = std::min(stride, orders.size()) / 2; n < orders.size(); n += stride)
      sample.push_back(&orders[n]);
    fill(sample);
    double entries = 0;
    double weight = 0;
    double densest = 0;
    for (const Order* order : sample) {
      const auto own = static_cast<double>(order->made.tally.entries);
      entries += own;
      weight += order->inputs.weight + 1;
      densest = std::max(densest, own / (order->inputs.weight + 1));
    }
    const double density = std::min(1.08 * densest, 1.3 * entries / weight);
    double total = 0;
    for (const Order& order : orders) total += density * (order.inputs.weight + 1);
    if (total > 1.5 * static_cast<double>(most_entries)) return;
    for (Order& order : orders)
      order.capacity = static_cast<std::uint64_t>(density * (order.inputs.weight + 1)) + 64;
  }

  SlabHeader header_of(const Order& order) const {
    if (order.capacity > UINT32_MAX)
      throw SolveError(
          "multigrid has made a level with too many entries; try another --preconditioner");
    const Index first = order.slab * recipe_.height;
    return {first, std::min(recipe_.height, recipe_.size.rows - first), order.capacity};
  }

  void fill(std::vector<Order>& orders) {
    std::vector<Order*> all;
    for (Order& order : orders) all.push_back(&order);
    fill(all);
  }

  void fill(const std::vector<Order*>& orders) {
    if (orders.empty()) return;
    std::vector<Index> bytes;
    for (const Order* order : orders)
      bytes.push_back(static_cast<Index>(header_of(*order).bytes()));
    const Array blocks = shop_.declare(bytes);
    shop_.run([&](Graph& graph) {
      const auto tallies =
          workload::temporary<Tally>(shop_.runtime, graph, {std::ssize(orders), 1}, {1, 1});
      for (Index n = 0; n < std::ssize(orders); ++n) {
        orders[n]->made = {blocks, blocks.block(n), {}};
        record(graph, *orders[n], tallies(n, 0));
        graph.fetch(tallies(n, 0), &orders[n]->made.tally);
      }
    });
  }

  void record(Graph& graph, const Order& order, Block<Tally> tally) const {
    // As the bytes that a core moves in the time that an entry takes.
    constexpr double work_of_an_entry = 100;
    const SlabInputs& inputs = order.inputs;
    std::vector<Block<std::byte>> so_far;
    if (const Slab& earlier = result_.slabs[order.slab]; earlier.owner)
      so_far.push_back(earlier.block);
    graph.reserve(sizeof(Block<std::byte>) * (inputs.own.size() + 2 * inputs.sources.size()));
    // Few sizes of workspace keep the plan small.
    const auto workspace = std::bit_ceil(static_cast<std::uint64_t>(inputs.workspace_bytes));
    graph
        .task(recipe_.name, write(order.made.block), write(tally), read(inputs.own),
              read(inputs.sources), read(so_far), scratch<std::byte>(static_cast<Index>(workspace)))
        .touches(work_of_an_entry * inputs.weight)
        .near(result_.position_of(order.slab))
        .cpu([&recipe = recipe_, header = header_of(order)](
                 View<std::byte> block, View<Tally> found, Views<const std::byte> own,
                 Views<const std::byte> sources, Views<const std::byte> earlier,
                 std::span<std::byte> memory) {
          SlabViews views{own, sources, std::nullopt, memory};
          if (earlier.size() > 0) views.so_far.emplace(earlier[0]);
          SlabWriter writer(header, recipe.size.cols, block.data);
          recipe.fill(views, writer);
          *found.data = writer.finish();
        });
  }

  const Workshop& shop_;
  const Recipe& recipe_;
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

Tally SlabWriter::finish() {
  go_to(rows_);
  Tally tally{count_, 0, 0, 0, {}};
  for (Index row = 0; row < rows_; ++row)
    tally.longest_row =
        std::max<std::uint64_t>(tally.longest_row, offsets_[row + 1] - offsets_[row]);
  for (Index n = 0; n < Index{Tally::stretches}; ++n) {
    if (!reached_[n]) continue;
    tally.reach[n] = true;
    if (tally.end_column == 0) tally.first_column = n << shift_;
    tally.end_column = (n + 1) << shift_;
  }
  return tally;
}

std::uint64_t SlabMatrix::entries() const {
  std::uint64_t sum = 0;
  for (const Slab& slab : slabs) sum += slab.tally.entries;
  return sum;
}

std::uint64_t SlabMatrix::longest_row() const {
  std::uint64_t longest = 0;
  for (const Slab& slab : slabs) longest = std::max(longest, slab.tally.longest_row);
  return longest;
}

std::vector<Index> SlabMatrix::reach_of(Index slab, Index width) const {
  const int shift = shift_of(size.cols);
  std::vector<Index> groups;
  for (Index stretch = 0; stretch < Index{Tally::stretches}; ++stretch) {
    if (!slabs[slab].tally.reach[stretch]) continue;
    const Index last = (std::min((stretch + 1) << shift, size.cols) - 1) / width;
    Index group = std::max((stretch << shift) / width, groups.empty() ? 0 : groups.back() + 1);
    while (group <= last) groups.push_back(group++);
  }
  return groups;
}

void Workshop::run(const std::function<void(Graph&)>& record) const {
  Graph graph(runtime);
  graph.phase("coarsening");
  graph.keep_order();
  graph.reserve(heap_bytes);
  record(graph);
  graph.plan().run();
}

Array Workshop::declare(const std::vector<Index>& bytes) const {
  return runtime.array(Scalar::uint8, Cuts::of_lengths({bytes}));
}

std::optional<SlabMatrix> make_within(const Workshop& shop, const Recipe& recipe,
                                      std::uint64_t most_entries) {
  return Maker(shop, recipe).run(most_entries);
}

SlabMatrix make(const Workshop& shop, const Recipe& recipe) {
  return make_within(shop, recipe, UINT64_MAX).value();
}

}  // namespace outcore::sparse
