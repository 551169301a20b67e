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

/// A method improves x, given r = (b − Ax) / scale. The scale keeps its sums in range.
class Iteration {
 public:
  Iteration(Runtime& runtime, System& system, Preconditioner preconditioner)
      : r(system.vector()), runtime_(runtime), system_(system), preconditioner_(preconditioner) {}
  virtual ~Iteration() { system_.drop(r); }
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;

  /// `norm` is the first value of the method's estimate: r's, unless CG scales that.
  virtual Ending run(double scale, double norm, const Monitor& monitor) = 0;
  /// Follows a claim, with r as the method left it. It may keep what it has learnt.
  virtual Ending go_on(double scale, double norm, const Monitor& monitor) {
    return run(scale, norm, monitor);
  }
  /// A typical iteration.
  virtual void record_iteration(Graph& graph) = 0;

  const VectorId r;

 protected:
  /// Adds `steps`, and then to = M⁻¹ · from: in the same task, unless that takes the factors.
  void precondition(Graph& graph, Index strip, std::vector<Operation> steps, VectorId from,
                    VectorId to) {
    const bool factors = preconditioner_ == Preconditioner::ilu;
    if (!factors) steps.push_back(assign(to, one, from, zero, weights()));
    if (!steps.empty()) system_.combine(graph, strip, steps, 0);
    if (factors) system_.substitute(graph, strip, from, to);
  }
  VectorId weights() const {
    return preconditioner_ == Preconditioner::jacobi ? System::inverse_diagonal : VectorId::none;
  }

  /// Runs what `record` adds, again for as long as `again` says so, and fetches the scalars each
  /// time.
  void execute(const std::function<void(Graph&)>& record, const std::function<bool()>& again = {}) {
    Graph graph(runtime_);
    system_.prepare(graph);
    record(graph);
    system_.fetch(graph);
    graph.plan().repeat(again ? again : [] { return false; });
  }

  Runtime& runtime_;
  System& system_;
  Preconditioner preconditioner_;
};

/// With `scales_estimate`, its estimate falls as r divided by the diagonal does, which it has at
/// hand.
std::unique_ptr<Iteration> make_cg(Runtime& runtime, System& system, Preconditioner preconditioner,
                                   bool scales_estimate);
std::unique_ptr<Iteration> make_bicgstab(Runtime& runtime, System& system,
                                         Preconditioner preconditioner);
std::unique_ptr<Iteration> make_gmres(Runtime& runtime, System& system,
                                      Preconditioner preconditioner, Index restart);

/// How many of GMRES's basis vectors a task takes.
constexpr Index basis_group = 8;

/// The scalars that any method needs.
constexpr std::size_t scalars_for(Index restart) { return 16 + 2 * (restart + 1); }

}  // namespace outcore::sparse
