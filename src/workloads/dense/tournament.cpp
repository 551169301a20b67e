#include "workloads/dense/tournament.h"

#include <cmath>
#include <numeric>

#include "workloads/dense/submit.h"
#include "workloads/dense/tournament_kernels.h"

namespace outcore::dense {
namespace {

/// Calls `play(first, stride, count)` for each match among so many tiles, round by round. Its
/// `count` sides stand `stride` places apart, and its winners take the place `first`.
template <class Play>
void for_each_match(Index tiles, const Play& play) {
  for (Index stride = 1; stride < tiles; stride *= Match::most_tiles) {
    for (Index first = 0; first + stride < tiles; first += stride * Match::most_tiles)
      play(first, stride, std::min(Match::most_tiles, (tiles - first + stride - 1) / stride));
  }
}

/// Rows that are being swapped, known by the places where they began.
class RowPlaces {
 public:
  /// `workspace` has two elements for each row.
  explicit RowPlaces(std::span<int> workspace)
      : row_at_(workspace.first(workspace.size() / 2)), place_of_(workspace.last(row_at_.size())) {
    std::iota(row_at_.begin(), row_at_.end(), 0);
    std::iota(place_of_.begin(), place_of_.end(), 0);
  }

  int row_at(Index place) const { return row_at_[place]; }
  int place_of(int row) const { return place_of_[row]; }
  void swap(Index place, Index other) {
    std::swap(place_of_[row_at_[place]], place_of_[row_at_[other]]);
    std::swap(row_at_[place], row_at_[other]);
  }

 private:
  std::span<int> row_at_;
  std::span<int> place_of_;
};

/// Turns the pivots of a column's matches into the swaps that bring its winners to the top. Rows
/// are counted from the column's diagonal tile.
struct NameWinners {
  Index rows;
  Index width;
  Index strip;
  Index groups;

  /// `partners` has a block for `Exchange` with each group, of which the first holds the tile below
  /// the top. Its last block holds the swaps within the top tile that follow.
  void operator()(Views<const int> matches, View<int> pivots, Views<int> partners,
                  std::span<int> workspace) const {
    const std::span<int> winners = workspace.first(width);
    workspace = workspace.subspan(width, 2 * rows);
    replay(matches, RowPlaces(workspace), winners);

    RowPlaces moved(workspace);
    for (Index n = 0; n < width; ++n) {
      pivots.data[n] = narrow(moved.place_of(winners[n]) - n / strip * strip + 1);
      moved.swap(n, moved.place_of(winners[n]));
    }
    for (Index group = 0; group < groups; ++group)
      std::iota(partners[group].data, partners[group].data + width, 1);
    // Such swaps move only rows of the top tile out of it. Each winner from below takes the place
    // of the one that has taken its own, and from here on goes by that place.
    for (int& winner : winners) {
      if (winner < width) continue;
      const Index tile = winner / width - 1;
      const int loser = moved.row_at(winner);
      partners[tile % groups].data[loser] =
          narrow((1 + tile / groups) * width + winner % width + 1);
      winner = loser;
    }
    RowPlaces in_top(workspace.first(2 * width));
    for (Index n = 0; n < width; ++n) {
      partners[groups].data[n] = in_top.place_of(winners[n]) + 1;
      in_top.swap(n, in_top.place_of(winners[n]));
    }
  }

  void replay(Views<const int> matches, RowPlaces places, std::span<int> winners) const {
    Index match = 0;
    for_each_match((rows + width - 1) / width, [&](Index first, Index stride, Index /*count*/) {
      const auto place = [&](Index row) {
        return (first + row / width * stride) * width + row % width;
      };
      for (Index n = 0; n < width; ++n) {
        const auto [row, other] = Interchanges{0, strip, 0, width}.at(n, matches[match].data);
        places.swap(place(row), place(other));
      }
      ++match;
    });
    for (Index n = 0; n < width; ++n) winners[n] = places.row_at(n);
  }
};

template <class T>
class TournamentLu {
 public:
  TournamentLu(Graph& graph, const Lu<T>& lu)
      : graph_(graph),
        runtime_(lu.tournament->runtime),
        lu_(lu),
        a_(lu.a),
        tiles_(a_.grid().rows),
        width_(a_.tiling().tile.cols),
        groups_(lu.tournament->groups),
        winners_(temporary<T>(runtime_, graph, {tiles_ * width_, width_}, {width_, width_})),
        match_pivots_(temporary<int>(runtime_, graph, {tiles_, width_}, {1, width_})),
        partners_(temporary<int>(runtime_, graph, {groups_ + 1, tiles_ * width_}, {1, width_})) {}

  void factor() {
    const Index last = tiles_ - 1;
    for (Index k = 0; k < last; ++k) eliminate(k, choose_pivots(k));
    submit<T>(graph_, Panel{last * width_, 0, lu_.strip()}, update(a_.column(last, last)),
              write(lu_.pivots(0, last)), scratch<T>(panel_workspace(1)));
  }

 private:
  Index panel_workspace(Index tiles) const {
    return tiles * width_ * std::min<Index>(lu_.strip(), width_) * (lu_.on_gpu ? 3 : 1);
  }

  /// Returns the factors of the winners.
  Block<T> choose_pivots(Index k) {
    std::vector<Block<T>> places = a_.column(k, k);
    std::vector<Block<int>> results;
    const Index tiles = tiles_ - k;
    const Index most = std::min(Match::most_tiles, tiles_);
    for_each_match(tiles, [&](Index first, Index stride, Index count) {
      std::vector<Block<T>> sides;
      for (Index n = 0; n < count; ++n) sides.push_back(places[first + n * stride]);
      // The blocks of one column lie on the ranks in turn, and so the matches do.
      const Index slot = matches_++ % tiles_;
      places[first] = winners_(slot, 0);
      const bool is_final = stride * Match::most_tiles >= tiles;
      submit<T>(graph_, Match{k * width_, lu_.strip(), narrow(count), is_final}, read(sides),
                write(places[first]), write(results.emplace_back(match_pivots_(slot, 0))),
                scratch<T>((most - 1) * width_ * width_ + panel_workspace(most)));
    });
    graph_
        .task("name winners", read(results), write(lu_.pivots(0, k)), write(partners_.column(k)),
              scratch<int>(2 * a_.size().rows + width_))
        .cpu(NameWinners{a_.size().rows - k * width_, width_, lu_.strip(), groups_});
    return places[0];
  }

  void exchange(Index k, Index j) {
    for (Index group = 0; group < groups_ && k + 1 + group < tiles_; ++group) {
      std::vector<Block<T>> members;
      for (Index i = k + 1 + group; i < tiles_; i += groups_) members.push_back(a_(i, j));
      submit<T>(graph_, Exchange{}, update(members), update(a_(k, j)), read(partners_(group, k)));
    }
  }

  void eliminate(Index k, Block<T> factors) {
    exchange(k, k);
    convert(graph_, factors, a_(k, k));
    for (Index i = k + 1; i < tiles_; ++i)
      submit<T>(graph_, Trsm{Triangle::upper, Op::none}, read(a_(k, k)), update(a_(i, k)));
    for (Index j = k + 1; j < tiles_; ++j) {
      exchange(k, j);
      submit<T>(graph_, Eliminate{0, narrow(width_)}, read(a_(k, k)), read(partners_(groups_, k)),
                update(std::vector{a_(k, j)}));
      for (Index i = k + 1; i < tiles_; ++i)
        submit<T>(graph_, Gemm{}, read(a_(i, k)), read(a_(k, j)), update(a_(i, j)));
    }
  }

  Graph& graph_;
  Runtime runtime_;
  const Lu<T>& lu_;
  const Matrix<T>& a_;
  Index tiles_;
  Index width_;
  Index groups_;
  Matrix<T> winners_;
  Matrix<int> match_pivots_;
  Matrix<int> partners_;
  Index matches_ = 0;
};

}  // namespace

template <class T>
void factor_by_tournament(Graph& graph, const Lu<T>& lu) {
  if (lu.a.size().rows > 0) TournamentLu<T>(graph, lu).factor();
}

Index groups_for(int ranks) {
  // The planner tries this grid first: see plan/cluster/owners.cpp.
  auto rows = static_cast<Index>(std::sqrt(ranks));
  while (ranks % rows != 0) --rows;
  return rows;
}

#define INSTANTIATE(T) template void factor_by_tournament(Graph&, const Lu<T>&);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
