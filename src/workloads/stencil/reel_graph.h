#pragma once

#include "workloads/stencil/leg.h"

namespace outcore::stencil {

/// The blocks and the tasks that take frames from their files to the stretches, and back.
class ReelGraph {
 public:
  /// The stretches that use one workspace take turns with so many reels of each subject.
  static constexpr Index turns = 3;

  /// `shift` is the steps from the leg that was recorded to the one that runs.
  ReelGraph(Runtime& runtime, const Job& job, Index workspaces, const Index& shift);

  struct Loan {
    Blocks played;
    Blocks filmed;
  };
  /// Adds the tasks that load what the stretch plays.
  Loan load(Graph& graph, const Stretch& stretch, Index workspace, std::optional<double> position);
  /// Adds the tasks that save what it has filmed.
  void save(Graph& graph, const Leg& leg, const Stretch& stretch, const Blocks& filmed,
            std::optional<double> position) const;
  void discard(Graph& graph) const;

 private:
  /// Clips of successive steps that are one part of their file.
  struct Portion {
    ArrayPart part;
    Index offset;  ///< In bytes of the reel.
  };
  std::vector<Portion> portions_of(const Stretch& stretch, std::size_t reel, bool is_played) const;
  void load(Graph& graph, const Stretch& stretch, std::size_t reel, const ArrayFile& file,
            Block<std::byte> block, std::optional<double> position) const;

  const Job& job_;
  const Program& program_;
  const Index& shift_;
  std::map<std::size_t, Matrix<std::byte>> played_;  ///< By subject.
  std::map<std::size_t, Matrix<std::byte>> filmed_;
  std::vector<Index> loans_;  ///< How many each workspace has had.
};

}  // namespace outcore::stencil
