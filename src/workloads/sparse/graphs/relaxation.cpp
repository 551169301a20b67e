#include "workloads/sparse/graphs/relaxation.h"

#include <cstring>
#include <numeric>

namespace outcore::sparse {
namespace {

/// What the tasks have done so far.
struct Progress {
  std::uint64_t reached;
  std::uint64_t clock;  ///< It counts the expansions.
  /// The edges that have lowered a label, and those of them whose ends have distant numbers.
  std::uint64_t steps;
  std::uint64_t leaps;
  double sum_of_labels;   ///< That those edges gave.
  double sum_of_lengths;  ///< Of those edges.

  /// Whether the vertices should be renumbered, after so many `passes` over the edges.
  bool is_hopeless(double passes, std::uint64_t vertices) const {
    // Long paths through scattered numbers leave the pieces that are held at nearly every step.
    const bool has_long_paths = sum_of_labels > 32 * sum_of_lengths;
    if (has_long_paths && leaps > steps / 8 && clock > vertices) return true;
    // A small world is soon reached, though its labels go on falling for some tens of passes.
    return passes > (reached < vertices / 4 ? 8 : 40);
  }
};

/// A view of the block in which the tasks note what is left to do. It starts with a *report*, for
/// the host program.
class Agenda {
 public:
  static Index report_words(const SparseMatrix& matrix) {
    return head + 2 * std::ssize(matrix.pieces);
  }
  static Index words(const SparseMatrix& matrix) {
    return report_words(matrix) + std::ssize(matrix.pieces) + matrix.blocking.size.rows / 64 + 1;
  }

  Agenda(const SparseMatrix& matrix, std::uint64_t* block)
      : block_(block), pieces_(std::ssize(matrix.pieces)) {}

  Progress progress() const {
    Progress progress;
    std::memcpy(&progress, block_, sizeof progress);
    return progress;
  }
  void set_progress(const Progress& progress) const {
    std::memcpy(block_, &progress, sizeof progress);
  }
  std::uint64_t& last_use(Index piece) const { return block_[head + piece]; }
  std::uint64_t& is_needed(Index piece) const { return block_[head + pieces_ + piece]; }
  /// Whether the piece's first row, which began in an earlier piece, has to be relaxed.
  std::uint64_t& carries(Index piece) const { return block_[head + 2 * pieces_ + piece]; }

  void set_pending(Vertex vertex) const { pending()[vertex / 64] |= bit(vertex); }
  /// Returns whether it was.
  bool clear_pending(Vertex vertex) const {
    std::uint64_t& word = pending()[vertex / 64];
    return (std::exchange(word, word & ~bit(vertex)) & bit(vertex)) != 0;
  }
  /// For the rows that begin in the piece, until `visit` returns false. Returns whether it did.
  template <class Visit>
  bool find_pending(const Piece& piece, const Visit& visit) const {
    const Index begin = piece.row + (piece.continues ? 1 : 0);
    const Index end = piece.row + piece.rows;
    for (Index word = begin / 64; 64 * word < end; ++word) {
      for (std::uint64_t bits = pending()[word]; bits != 0; bits &= bits - 1) {
        const Index vertex = 64 * word + std::countr_zero(bits);
        if (vertex >= begin && vertex < end && !visit(static_cast<Vertex>(vertex))) return true;
      }
    }
    return false;
  }

 private:
  static constexpr Index head = sizeof(Progress) / sizeof(std::uint64_t);

  static std::uint64_t bit(Vertex vertex) { return std::uint64_t{1} << vertex % 64; }
  std::uint64_t* pending() const { return block_ + head + 3 * pieces_; }

  std::uint64_t* block_;
  Index pieces_;
};

/// `held` has each piece's block, or null.
template <class Label>
void relax_held(const GraphJob& job, const SparseMatrix& matrix, std::span<const Index> numbers,
                std::span<const std::byte* const> held, Label* labels, Agenda agenda,
                std::span<std::byte> memory) {
  const Piece* pieces = matrix.pieces.data();
  const bool holds_all = numbers.size() == matrix.pieces.size();
  Frontier<Label> frontier(labels, memory);
  const Index leap = job.vertices / 16;
  Progress progress = agenda.progress();
  const auto note_pending = [&](Vertex vertex, Label before) {
    progress.reached += before == unreached<Label> ? 1 : 0;
    agenda.set_pending(vertex);
  };
  for (const Index number : numbers) {
    if (std::exchange(agenda.carries(number), 0) == 0) continue;
    relax_row({pieces[number], held[number]}, 0, labels[pieces[number].row], labels, note_pending);
  }
  for (const Index number : numbers)
    agenda.find_pending(pieces[number], [&](Vertex vertex) { return frontier.push(vertex), true; });
  frontier.begin();
  while (const std::optional<Vertex> next = frontier.pop()) {
    const Vertex vertex = *next;
    if (!agenda.clear_pending(vertex)) continue;
    if (++progress.clock % 65536 == 0) job.runtime.check_stop();
    for (Index number = first_piece_of(matrix, vertex);; ++number) {
      const Piece& piece = pieces[number];
      if (held[number] == nullptr) {
        agenda.carries(number) = 1;
      } else {
        agenda.last_use(number) = progress.clock;
        relax_row({piece, held[number]}, vertex - piece.row, labels[vertex], labels,
                  [&](Vertex other, Label before) {
                    note_pending(other, before);
                    ++progress.steps;
                    progress.leaps += std::abs(Index{other} - Index{vertex}) > leap ? 1 : 0;
                    progress.sum_of_labels += labels[other];
                    progress.sum_of_lengths += labels[other] - labels[vertex];
                    if (holds_all || held[first_piece_of(matrix, other)] != nullptr)
                      frontier.push(other);
                  });
      }
      if (!piece.is_continued || piece.row + piece.rows != vertex + 1) break;
    }
  }
  agenda.set_progress(progress);
}

/// Chooses the pieces of each round's tasks.
class Itinerary {
 public:
  Itinerary(std::vector<std::uint64_t> sizes, std::uint64_t room)
      : sizes_(std::move(sizes)),
        room_(room),
        total_(std::reduce(sizes_.begin(), sizes_.end())),
        ahead_(total_ <= room ? std::ssize(sizes_) : 0),
        was_held_(sizes_.size()) {}

  /// The numbers of each task's pieces rise. There is no task when the search is over.
  std::vector<std::vector<Index>> next_round(const Agenda& report) {
    std::vector<Index> needed;
    std::uint64_t bytes = 0;
    for (Index number = 0; number < std::ssize(sizes_); ++number) {
      if (report.is_needed(number) == 0) continue;
      needed.push_back(number);
      bytes += sizes_[number];
    }
    if (needed.empty()) return {};
    judge_guesses(report);
    auto groups = bytes <= room_ ? std::vector(1, widen(needed, bytes, report)) : sweep(needed);
    for (std::vector<Index>& group : groups) {
      std::ranges::sort(group);
      for (const Index number : group) fetched_ += was_held_[number] ? 0 : sizes_[number];
      was_held_.assign(sizes_.size(), false);
      for (const Index number : group) was_held_[number] = true;
    }
    return groups;
  }

  /// How often the rounds so far have brought in the whole graph.
  double passes() const { return static_cast<double>(fetched_) / static_cast<double>(total_); }

 private:
  /// Reading ahead grows for as long as it pays.
  void judge_guesses(const Agenda& report) {
    const auto used = std::ranges::count_if(
        guesses_, [&](Index number) { return report.last_use(number) > clock_; });
    if (fetched_ > 0)
      ahead_ = 3 * used >= std::ssize(guesses_) ? 2 * std::ssize(guesses_) + 1 : ahead_ / 2;
    guesses_.clear();
    clock_ = report.progress().clock;
  }

  /// Fills the room with the neighbours of the needed pieces, and then with those last used.
  std::vector<Index> widen(std::vector<Index> group, std::uint64_t bytes, const Agenda& report) {
    std::vector<bool> is_in(sizes_.size());
    for (const Index number : group) is_in[number] = true;
    const auto add = [&](Index number, std::uint64_t limit) {
      if (is_in[number] || bytes + sizes_[number] > limit) return false;
      is_in[number] = true;
      bytes += sizes_[number];
      group.push_back(number);
      return true;
    };
    const std::uint64_t for_guesses = total_ <= room_ ? room_ : room_ / 4 * 3;
    for (std::size_t n = 0; n < group.size() && std::ssize(guesses_) < ahead_; ++n) {
      for (const Index number : {group[n] + 1, group[n] - 1}) {
        if (number >= 0 && number < std::ssize(sizes_) && !was_held_[number] &&
            add(number, for_guesses))
          guesses_.push_back(number);
      }
    }
    std::vector<Index> resident;
    for (Index number = 0; number < std::ssize(sizes_); ++number) {
      if (was_held_[number]) resident.push_back(number);
    }
    std::ranges::stable_sort(resident, std::greater(),
                             [&](Index number) { return report.last_use(number); });
    for (const Index number : resident) add(number, room_);
    return group;
  }

  /// Sweeps go up and down in turn. Half of the room is left for reading the next group.
  std::vector<std::vector<Index>> sweep(std::vector<Index> needed) {
    if (std::exchange(goes_down_, !goes_down_)) std::ranges::reverse(needed);
    std::vector<std::vector<Index>> groups;
    std::uint64_t bytes = room_;
    for (const Index number : needed) {
      if ((bytes += sizes_[number]) > room_ / 2) groups.emplace_back(), bytes = sizes_[number];
      groups.back().push_back(number);
    }
    return groups;
  }

  std::vector<std::uint64_t> sizes_;
  std::uint64_t room_;
  std::uint64_t total_;
  Index ahead_;
  std::vector<bool> was_held_;  ///< By the last task.
  std::vector<Index> guesses_;
  std::uint64_t clock_ = 0;
  std::uint64_t fetched_ = 0;
  bool goes_down_ = false;
};

void record_report(Graph& graph, const SparseMatrix& matrix, const Matrix<std::uint64_t>& agenda,
                   const Matrix<std::uint64_t>& report, std::uint64_t* destination) {
  graph.task("report", update(agenda(0, 0)), update(report(0, 0)))
      .cpu([&matrix](View<std::uint64_t> block, View<std::uint64_t> to) {
        const Agenda left(matrix, block.data);
        for (Index number = 0; number < std::ssize(matrix.pieces); ++number) {
          const Piece& piece = matrix.pieces[number];
          const bool has_pending = left.find_pending(piece, [](Vertex) { return false; });
          left.is_needed(number) = left.carries(number) != 0 || has_pending ? 1 : 0;
        }
        std::copy_n(block.data, to.rows, to.data);
      });
  graph.fetch(report(0, 0), destination);
}

}  // namespace

template <class Label>
bool relax(const GraphJob& job, const SparseMatrix& matrix, const Matrix<Label>& labels,
           Label frontier, std::uint64_t room, bool may_give_up) {
  const auto agenda = job.one_block<std::uint64_t>(Agenda::words(matrix));
  const auto report = job.one_block<std::uint64_t>(Agenda::report_words(matrix));
  std::vector<std::uint64_t> words(Agenda::report_words(matrix));
  const Agenda seen(matrix, words.data());
  job.run("searching", [&](Graph& graph) {
    graph.task("begin", update(agenda(0, 0)), read(labels(0, 0)))
        .cpu([&](View<std::uint64_t> block, View<const Label> of) {
          const Agenda left(matrix, block.data);
          Progress progress{};
          progress.reached = of.rows - std::count(of.data, of.data + of.rows, unreached<Label>);
          left.set_progress(progress);
          for (Vertex vertex = 0; vertex < job.vertices; ++vertex) {
            if (of.data[vertex] == frontier) left.set_pending(vertex);
          }
        });
    record_report(graph, matrix, agenda, report, words.data());
  });

  std::vector<std::uint64_t> sizes;
  for (const Piece& piece : matrix.pieces)
    sizes.push_back(room_to_hold(matrix, piece) + Frontier<Label>::bytes_for(piece.rows));
  Itinerary itinerary(std::move(sizes), room);
  const auto record_task = [&](Graph& graph, const std::vector<Index>& numbers) {
    Index rows = 0;
    for (const Index number : numbers) rows += matrix.pieces[number].rows;
    graph
        .task("relax", update(labels(0, 0)), update(agenda(0, 0)), read(blocks_of(matrix, numbers)),
              scratch<const std::byte*>(std::ssize(matrix.pieces)),
              scratch<std::byte>(Frontier<Label>::bytes_for(rows)))
        .cpu([&job, &matrix, &numbers](View<Label> of, View<std::uint64_t> block,
                                       Views<const std::byte> blocks,
                                       std::span<const std::byte*> held, auto memory) {
          std::ranges::fill(held, nullptr);
          for (Index n = 0; n < blocks.size(); ++n) held[numbers[n]] = blocks[n].data;
          relax_held(job, matrix, numbers, held, of.data, {matrix, block.data}, memory);
        });
  };
  for (;;) {
    const std::vector<std::vector<Index>> groups = itinerary.next_round(seen);
    if (groups.empty()) return true;
    if (may_give_up && seen.progress().is_hopeless(itinerary.passes(), job.vertices)) return false;
    job.run("searching", [&](Graph& graph) {
      for (const std::vector<Index>& numbers : groups) record_task(graph, numbers);
      record_report(graph, matrix, agenda, report, words.data());
    });
  }
}

template bool relax(const GraphJob&, const SparseMatrix&, const Matrix<Level>&, Level,
                    std::uint64_t, bool);
template bool relax(const GraphJob&, const SparseMatrix&, const Matrix<double>&, double,
                    std::uint64_t, bool);

}  // namespace outcore::sparse
