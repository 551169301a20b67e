/// The tasks of blocked Floyd–Warshall, written once over a library: `HostMinPlus` or
/// `CudaMinPlus`. Below, ⊗ is the product with min for sum and + for times.
#pragma once

#include <exception>
#include <span>

#include "support/launch.h"

namespace outcore::paths {

template <class T>
using In = View<const std::type_identity_t<T>>;

struct NegativeCycle : std::exception {
  explicit NegativeCycle(Index through) : vertex(through) {}
  Index vertex;  ///< Counted from 0.
};

/// The most vertices that a library closes in one piece.
constexpr Index leaf_vertices = 64;

/// c = min(c, a ⊗ b)
struct Relax {
  static constexpr const char* name = "relax";

  template <class T, class Library>
  void run(const Library& library, In<T> a, In<T> b, View<T> c) const {
    library.relax(a, b, c);
  }
};

/// Lets the paths of a tile in the pivot's row start, or those in its column end, inside the closed
/// pivot tile.
struct Extend {
  static constexpr const char* name = "extend";
  bool in_row;

  template <class T, class Library>
  void run(const Library& library, In<T> pivot, View<T> d, std::span<T> workspace) const {
    const In<T> before = library.set_aside(d, workspace);
    library.relax(in_row ? pivot : before, in_row ? before : pivot, d);
  }
};

/// All shortest paths inside a diagonal tile. It recurses on halves, so that nearly all the work is
/// in products (D'Alberto and Nicolau, Algorithmica 47, 2007).
struct Close {
  static constexpr const char* name = "close";
  Index first_vertex;

  template <class T, class Library>
  void run(const Library& library, View<T> d, std::span<T> workspace) const {
    library.watch_for_cycles([&] { close(library, d, workspace, first_vertex); });
  }

 private:
  template <class T, class Library>
  static void close(const Library& library, View<T> d, std::span<T> workspace, Index first) {
    if (d.rows <= leaf_vertices) return library.close_leaf(d, first);
    const Index half = (d.rows + leaf_vertices - 1) / leaf_vertices / 2 * leaf_vertices;
    const auto pivot_on = [&](Index at, Index size, Index other_at, Index other_size) {
      const View<T> pivot = d.part(at, at, size, size);
      const View<T> leaving = d.part(at, other_at, size, other_size);
      const View<T> entering = d.part(other_at, at, other_size, size);
      close(library, pivot, workspace, first + at);
      Extend{true}.run<T>(library, pivot, leaving, workspace);
      Extend{false}.run<T>(library, pivot, entering, workspace);
      Relax{}.run<T>(library, entering, leaving,
                     d.part(other_at, other_at, other_size, other_size));
    };
    pivot_on(0, half, half, d.rows - half);
    pivot_on(half, d.rows - half, 0, half);
  }
};

}  // namespace outcore::paths
