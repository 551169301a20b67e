/// The graphs that sort a sparse input. Its moves cannot be planned, so each is one task that holds
/// most of the arena.

#include <fmt/core.h>

#include "outcore/graph.h"
#include "runtime/engine.h"
#include "runtime/needs.h"
#include "runtime/sparse_file.h"
#include "shuffle/edge_buffer.h"
#include "shuffle/folder_order.h"
#include "shuffle/sort_memory.h"
#include "shuffle/vertex_ids.h"

namespace outcore {
namespace {

using Symmetry = MarketHeader::Symmetry;
using Direction = SparseFile::Direction;
using Sink = EntrySorter::Sink;

constexpr std::uint64_t largest_sorted_side = INT32_MAX;
/// The buckets' records, and the ids' census.
constexpr std::uint64_t heap_per_thread = 160 * kib;

static_assert(largest_chunk_bytes <= SortedEntries::staging_bytes);

template <class T>
Matrix<T> one_block(Runtime& runtime, std::uint64_t count) {
  const Extent extent{1, static_cast<Index>(std::max<std::uint64_t>(count, 1))};
  return runtime.matrix<T>(extent, extent);
}

class Sorting {
 public:
  Sorting(Runtime& runtime, const SparseFile& file, std::uint64_t spare)
      : runtime_(runtime),
        spare_(std::max(spare, SparseFile::least_room)),
        file_(file),
        source_(*file.source),
        result_{file, file.header().size} {
    result_.ids.first = file_.header().first_index;
    needs_ = needs_of(runtime, [&](Graph& graph) {
      reserve_heap(graph, runtime.budget());
      graph.task("sort", scratch<std::byte>(SortMemory::least)).cpu([](auto) {});
    });
    require_budget(runtime, needs_);
  }

  SortedEntries of_file(Direction direction) {
    if (source_.folder() != nullptr) {
      result_.memory = one_block<std::byte>(runtime_, 0);
      const bool will_do = check_folder(direction);
      if (source_.folder()->id_words() > 0 && is_graph()) load_ids();
      if (will_do) return result_;
    }
    const EntrySorter::Rules rules = rules_for(direction);
    const std::uint64_t expected = file_.header().stored * mirrors(rules);
    const SortMemory division = hold(expected * 8 * (1 + rules.width), 0);
    run("reading", division, one_block<std::byte>(runtime_, 0)(0, 0), 0,
        [&](const SortThreads& reading, const SortThreads& sorting, auto, auto) {
          sort(rules, sorting, expected, [&](const Sink& sink) { parse(reading, sink); });
        });
    const bool sums = rules.width > 0 && rules.repeats == Repeats::sum;
    if (findings_.has_both_triangles && sums && result_.sorter->has_repeats())
      refuse_both_triangles(file_.name);
    return result_;
  }

  SortedEntries of_edge_list(Direction direction, const std::function<void()>& check) {
    // The count is a guess, and memory that is not touched costs nothing.
    const std::uint64_t bytes = file_.header().stored * 32 * (1 + source_.width());
    const SortMemory parsing = hold(bytes, 0);
    EdgeBuffer edges(*result_.store, source_.width());
    const Matrix<std::byte> nothing = one_block<std::byte>(runtime_, 0);
    run("reading", parsing, nothing(0, 0), 0,
        [&](const SortThreads& reading, const SortThreads& sorting, auto, auto) {
          edges.fill(sorting, [&](const Sink& sink) { parse(reading, sink); });
        });
    const IdCensus& census = edges.census();
    file_.census = std::make_shared<VertexCensus>(VertexCensus{census});
    if (check) check();

    const std::uint64_t capacity = IdDictionary::capacity_for(census);
    const std::uint64_t taken = 8 * capacity + IdDictionary::bytes_for(census) + 4 * page_bytes;
    const std::uint64_t room = needs_.host_room - std::min(needs_.host_room, taken);
    if (held_bytes() + std::max(spare_, room / 4) > room && held_bytes() > page_bytes) {
      run("spilling", parsing, nothing(0, 0), 0,
          [&](const SortThreads&, const SortThreads& sorting, auto, auto) {
            edges.spill(sorting);
          });
      result_.memory = one_block<std::byte>(runtime_, 0);
    }
    result_.ids = {one_block<std::uint64_t>(runtime_, capacity), 0, findings_.negative_ids};
    run("sorting", {room - std::min(room, held_bytes()), bytes, needs_.task_workers},
        (*result_.ids.list)(0, 0), IdDictionary::bytes_for(census),
        [&](const SortThreads& reading, const SortThreads& sorting, View<std::uint64_t> ids,
            std::span<std::byte> memory) {
          IdDictionary dictionary(census, findings_.negative_ids, memory);
          edges.collect(reading, dictionary);
          const std::uint64_t vertices =
              census.edges() == 0 ? 0 : dictionary.finish({ids.data, capacity});
          set_vertices(vertices);
          const EntrySorter::Rules rules = rules_for(direction);
          sort(rules, sorting, census.edges() * mirrors(rules),
               [&](const Sink& sink) { edges.drain(reading, dictionary, sink); });
        });
    return result_;
  }

  /// One pass counts the names, a second collects them, and the third reads the edges.
  SortedEntries of_named_list(Direction direction, const std::function<void()>& check) {
    result_.memory = one_block<std::byte>(runtime_, 0);
    if (!file_.census) {
      run("counting", {0, 0, 1}, one_block<std::byte>(runtime_, 0)(0, 0), 0,
          [&](const SortThreads& reading, const SortThreads&, auto, auto) {
            file_.census = VertexCensus::of(source_, file_.reading_in(reading.memory));
          });
    }
    if (check) check();
    const NameCensus& census = *file_.census->names;
    const std::uint64_t edges = file_.census->ids.edges();
    const std::uint64_t words = census.list_words();
    const std::uint64_t slots = census.table_slots();
    const SortMemory division =
        hold(edges * (direction == Direction::both ? 16 : 8) * (1 + source_.width()),
             8 * (words + slots) + 4 * page_bytes);
    result_.ids = {one_block<std::uint64_t>(runtime_, words)};
    run("reading", division, (*result_.ids.list)(0, 0), 8 * slots,
        [&](const SortThreads& reading, const SortThreads& sorting, View<std::uint64_t> list,
            std::span<std::byte> table) {
          NameDictionary dictionary(census, {list.data, words},
                                    {reinterpret_cast<std::uint64_t*>(table.data()), slots});
          set_vertices(collect_names(source_, file_.reading_in(reading.memory), dictionary));
          result_.ids.is_text = dictionary.is_text();
          const EntrySorter::Rules rules = rules_for(direction);
          sort(rules, sorting, edges * mirrors(rules), [&](const Sink& sink) {
            parse(reading, sink, [&](std::string_view name) { return dictionary.number_of(name); });
          });
        });
    return result_;
  }

  SortedEntries renumbered(const SortedEntries& graph, Block<std::uint32_t> numbers,
                           Index first_column, bool transposes) {
    const Block<std::byte> old = graph.held();
    const auto [rows, cols] = graph.size;
    const EntrySorter::Rules rules{transposes ? Extent{cols, rows} : graph.size, source_.width(),
                                   transposes};
    result_.ids = graph.ids;
    const SortMemory division =
        hold(8 * graph.count * (1 + rules.width),
             old.extent.cols + 4 * numbers.extent.rows * numbers.extent.cols + 2 * page_bytes);
    run(
        "sorting", division, old, 0,
        [&](const SortThreads& reading, const SortThreads& sorting, View<const std::byte> held,
            auto, View<const std::uint32_t> number) {
          sort(rules, sorting, graph.count, [&](const Sink& sink) {
            reading.deal_stretches(
                graph.count, [&](int thread, std::uint64_t first, std::uint64_t count) {
                  std::vector<std::uint64_t> ends;
                  graph.visit(first, count, {held, reading.memory_of(thread)},
                              [&](const Entries& edges) {
                                ends.resize(2 * edges.count);
                                for (Index n = 0; n < edges.count; ++n) {
                                  ends[n] = number.data[edges.rows[n]];
                                  ends[edges.count + n] = number.data[first_column + edges.cols[n]];
                                }
                                sink(thread, {edges.count, ends.data(), ends.data() + edges.count,
                                              edges.values, edges.width});
                              });
                });
          });
        },
        read(numbers));
    result_.is_undirected = graph.is_undirected;
    return result_;
  }

 private:
  bool is_graph() const { return file_.role == SparseRole::graph; }
  std::uint64_t held_bytes() const { return round_up(result_.memory->size().cols, page_bytes); }
  static std::uint64_t mirrors(const EntrySorter::Rules& rules) {
    return rules.symmetry == Symmetry::general ? 1 : 2;
  }

  void set_vertices(std::uint64_t vertices) {
    if (vertices > largest_sorted_side) {
      throw Error(ErrorKind::bad_input, fmt::format("{}: it has {} vertices, and the limit is {}",
                                                    file_.name, vertices, largest_sorted_side));
    }
    result_.size = {static_cast<Index>(vertices), static_cast<Index>(vertices)};
  }

  /// The lists of chunks take a few words for each.
  void reserve_heap(Graph& graph, std::uint64_t memory) const {
    graph.reserve(256 * kib + memory / 4096 + file_.header().heap_bytes);
    graph.reserve_per_worker(heap_per_thread);
  }

  EntrySorter::Rules rules_for(Direction direction) const {
    const SparseHeader& header = file_.header();
    const bool both = direction == Direction::both;
    const bool transposed = direction == Direction::transposed;
    const auto [rows, cols] = result_.size;
    const bool least = file_.values == EntryValues::lengths;
    const bool is_general = header.symmetry == Symmetry::general;
    return {transposed ? Extent{cols, rows} : Extent{rows, cols},
            source_.width(),
            transposed,
            both && is_general ? Symmetry::symmetric : header.symmetry,
            least ? Repeats::least : Repeats::sum,
            is_graph() && !both && is_general,
            both && is_general && !least && source_.width() > 0};
  }

  /// Declares the block for `bytes` of records, and divides the rest of the room beside `taken`.
  SortMemory hold(std::uint64_t bytes, std::uint64_t taken) {
    const std::uint64_t room =
        needs_.host_room - std::min(needs_.host_room, taken + 2 * page_bytes);
    const int workers = needs_.task_workers;
    const std::uint64_t chunk = chunk_bytes_for(bytes, room, workers);
    const std::uint64_t buckets = EntrySorter::buckets_for(bytes, workers, chunk);
    const std::uint64_t wanted = bytes + bytes / 256 + (buckets + 256) * (workers + 1) * chunk;
    const std::uint64_t most = std::min(room / 2, room - std::min(room, spare_));
    result_.memory = one_block<std::byte>(runtime_, round_down(std::min(wanted, most), chunk));
    result_.store =
        std::make_shared<ChunkStore>(chunk, file_.engine->options.scratch, file_.engine->meter);
    return {std::min(room / 5 * 2 + SortMemory::least, room - std::min(room, held_bytes())), bytes,
            workers};
  }

  /// `body(reading threads, sorting threads, other, workspace, more views...)`.
  template <class T, class Body, class... More>
  void run(std::string_view phase, SortMemory division, Block<T> other, std::uint64_t workspace,
           const Body& body, const More&... more) {
    const Block<std::byte> held = result_.held();
    const auto record_and_run = [&](const auto& of_held, const auto& of_other) {
      Graph graph(runtime_);
      reserve_heap(graph, runtime_.budget());
      graph.phase(phase);
      graph
          .task(phase, of_held, of_other, scratch<std::byte>(division.reading + division.sorting),
                scratch<std::byte>(workspace), more...)
          .for_host()
          .parallel(
              [&](Workers& workers, View<std::byte> memory, auto second,
                  std::span<std::byte> threads, std::span<std::byte> extra, auto... views) {
                if (result_.store)
                  result_.store->attach({memory.data, static_cast<std::size_t>(memory.cols)});
                const auto poll = [this] { file_.engine->check_stop(); };
                body(SortThreads{&workers, division.threads, threads.first(division.reading), poll},
                     SortThreads{&workers, division.threads, threads.subspan(division.reading),
                                 poll},
                     second, extra, views...);
              },
              division.threads);
      graph.plan().run();
    };
    // An update would first fill a new block with zeros, and so touch all of it.
    const auto of_held = held.array->copies.empty() ? write(held) : update(held);
    if constexpr (sizeof...(More) > 0) {
      record_and_run(of_held, read(other));
    } else {
      record_and_run(of_held, write(other));
    }
    const std::uint64_t spilled = result_.store ? result_.store->scratch_bytes() : 0;
    file_.engine->totals.scratch_bytes = std::max(file_.engine->totals.scratch_bytes, spilled);
  }

  void parse(const SortThreads& threads, const Sink& sink,
             const std::function<std::uint64_t(std::string_view)>& id_of = {}) {
    constexpr double parsing_share = 0.8;
    findings_ = source_.read(
        {threads.workers, threads.count, threads.memory, threads.poll, sink,
         [this](double done) { file_.engine->task_progress = parsing_share * done; }, id_of});
  }

  void sort(const EntrySorter::Rules& rules, const SortThreads& threads, std::uint64_t expected,
            const std::function<void(const Sink&)>& produce) {
    result_.sorter = std::make_shared<EntrySorter>(*result_.store, rules);
    result_.sorter->sort(threads, expected, produce);
    result_.size = rules.size;
    result_.count = result_.sorter->count();
    result_.is_undirected = rules.checks_pattern ? result_.sorter->has_symmetric_pattern()
                                                 : rules.symmetry != Symmetry::general;
  }

  /// Whether its entries are in the order that is wanted.
  bool check_folder(Direction direction) {
    result_.count = file_.header().stored;
    FolderOrder order;
    run("checking", {needs_.host_room / 2, 0, needs_.task_workers},
        one_block<std::byte>(runtime_, 0)(0, 0), 0,
        [&](const SortThreads& reading, const SortThreads&, auto, auto) {
          order = find_order(*source_.folder(), result_.count, is_graph(), reading);
        });
    result_.is_undirected = order.is_symmetric;
    return order.is_sorted &&
           (direction == Direction::as_given ||
            (result_.is_undirected && (source_.width() == 0 || file_.header().traits.undirected)));
  }

  void load_ids() {
    const std::uint64_t words = source_.folder()->id_words();
    result_.ids.list = one_block<std::uint64_t>(runtime_, words);
    result_.ids.is_text = source_.folder()->has_names();
    run("reading", {0, 0, 1}, (*result_.ids.list)(0, 0), 0,
        [&](const SortThreads& reading, const SortThreads&, View<std::uint64_t> ids, auto) {
          result_.ids.is_signed = source_.folder()->read_ids({ids.data, words}, reading.memory);
        });
  }

  Runtime& runtime_;
  std::uint64_t spare_;
  const SparseFile& file_;
  const EntrySource& source_;
  SortedEntries result_;
  Needs needs_;
  SparseFindings findings_;
};

}  // namespace

SortedEntries SparseFile::sort(Runtime& runtime, Direction direction, std::uint64_t spare,
                               const std::function<void()>& check) const {
  if (header().has_names) return Sorting(runtime, *this, spare).of_named_list(direction, check);
  if (is_edge_list()) return Sorting(runtime, *this, spare).of_edge_list(direction, check);
  const auto [rows, cols] = header().size;
  if (direction == Direction::both && rows != cols) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it is {} x {}, and only a square matrix can be undirected", name,
                            rows, cols));
  }
  if (check) check();
  return Sorting(runtime, *this, spare).of_file(direction);
}

SortedEntries SortedEntries::renumbered(Runtime& runtime, Block<std::uint32_t> numbers,
                                        std::uint64_t spare, Index first_column,
                                        bool transposes) const {
  return Sorting(runtime, file, spare).renumbered(*this, numbers, first_column, transposes);
}

}  // namespace outcore
