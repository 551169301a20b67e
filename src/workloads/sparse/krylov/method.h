#pragma once

#include "workloads/sparse/krylov/system.h"

namespace outcore::sparse {

/// Why a method has stopped.
enum class Ending : std::uint8_t {
  claimed,  ///< Its own estimate of the residual is small enough.
  cut_off,  ///< At the last iteration allowed.
  restart,  ///< It can go on only from a fresh residual.
  diverged,
  indefinite,  ///< Only from CG.
};

/// Is told a method's estimate of ‖r‖₂ after each iteration, and may end it.
using Monitor = std::function<std::optional<Ending>(double)>;

/// One start of a method on a column of the panel, whose r is (b − Ax) / scale. The scale keeps the
/// method's sums in range.
struct Course {
  Index column;
  double scale;
  double norm;  ///< The first value of the method's estimate: r's, unless it is scaled.
  /// Whether it follows a claim, with r as the method left it. The method keeps what it has learnt.
  bool goes_on;
  Monitor monitor;
  std::optional<Ending> ending = {};
};

/// A method improves the columns of x, all in step.
class Iteration {
 public:
  Iteration(Runtime& runtime, System& system, Preconditioner preconditioner)
      : r(system.vector()), runtime_(runtime), system_(system), preconditioner_(preconditioner) {}
  virtual ~Iteration() { system_.drop(r); }
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;

  /// Returns when each course has its ending.
  virtual void run(std::span<Course> courses) = 0;
  /// A typical iteration.
  virtual void record_iteration(Graph& graph) = 0;

  const VectorId r;

 protected:
  /// For `steps`, and then to = M⁻¹ · from. The caller calls the result for each strip in turn,
  /// before it uses that strip of `to`. Only a cycle of multigrid, which needs all of `from`, has
  /// been recorded by then.
  std::function<void(Index)> precondition(Graph& graph, std::vector<Operation> steps, VectorId from,
                                          VectorId to);
  /// Whether the preconditioner is only a weight for each element.
  bool is_diagonal() const {
    return preconditioner_ == Preconditioner::none || preconditioner_ == Preconditioner::jacobi;
  }
  VectorId weights() const {
    return preconditioner_ == Preconditioner::jacobi ? System::inverse_diagonal : VectorId::none;
  }

  /// Makes the columns of the courses that are `chosen` the active ones. Returns whether there are
  /// any.
  bool activate(std::span<const Course> courses, const std::function<bool(const Course&)>& chosen);
  bool activate_unended(std::span<const Course> courses);
  /// A task that calls `change` for the active courses and their scalars.
  void compute(Graph& graph, std::span<const Course> courses,
               std::function<void(const Course&, Scalars)> change) const;
  /// Runs what `record` adds, again for as long as `again` says so, and fetches the scalars each
  /// time.
  void execute(const std::function<void(Graph&)>& record, const std::function<bool()>& again = {});
  /// Repeats the iteration for the courses that have not ended. After each, `judge` may end them.
  void iterate(std::span<Course> courses,
               const std::function<std::optional<Ending>(const Course&)>& judge);

  Runtime& runtime_;
  System& system_;
  Preconditioner preconditioner_;
};

/// With `scales_estimate`, its estimate falls as r divided by the diagonal does, which it has at
/// hand.
std::unique_ptr<Iteration> make_cg(Runtime& runtime, System& system, Preconditioner preconditioner,
                                   bool scales_estimate);
/// With `scales_estimate`, its estimate is of r divided by the rows' sizes.
std::unique_ptr<Iteration> make_minres(Runtime& runtime, System& system,
                                       Preconditioner preconditioner, bool scales_estimate);
std::unique_ptr<Iteration> make_bicgstab(Runtime& runtime, System& system,
                                         Preconditioner preconditioner);
std::unique_ptr<Iteration> make_gmres(Runtime& runtime, System& system,
                                      Preconditioner preconditioner, Index restart);

/// How many of GMRES's basis vectors a task takes.
constexpr Index basis_group = 8;

/// The scalars that any method needs, with that length of GMRES's cycles.
constexpr std::size_t scalars_for(Index restart) { return 16 + 2 * (restart + 1); }
/// MINRES needs as many as cycles of this length do.
constexpr Index restart_like_minres = 2;

}  // namespace outcore::sparse
