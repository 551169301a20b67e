/// Recorded PyTorch operations as a task graph. Python names the tasks and is their kernel.
#pragma once

#include <tuple>

#include "../session.h"
#include "outcore/graph.h"
#include "plan/freeing_order.h"
#include "stored_tensor.h"

namespace outcore::python {

class TorchKernels;

/// It is ordered once, and can then be recorded again and again with other arrays.
class TorchProgram {
 public:
  /// Its bytes, its array or -1 for none, its number there, and whether it is new and is kept.
  using BlockSpec = std::tuple<std::uint64_t, int, Index, bool, bool>;
  /// Its name's number, `Flag`s, flops, the bytes that it touches and that its kernel allocates,
  /// and for each operand three times its block plus its mode: read, write or update.
  using TaskSpec =
      std::tuple<std::size_t, int, double, double, std::uint64_t, std::vector<std::uint32_t>>;
  /// Tasks that fill a block from a file: each one's number, that of its stored tensor, and the
  /// first element.
  using LoadSpec = std::tuple<std::uint32_t, std::size_t, Index>;
  enum Flag : std::uint8_t { may_wait = 1, may_hurry = 2, on_device = 4, is_double = 8 };

  /// What differs from run to run.
  struct Bindings {
    std::vector<Array> arrays;
    std::vector<std::shared_ptr<StoredTensor>> stored;
  };

  TorchProgram(std::vector<std::string> names, const std::vector<BlockSpec>& blocks,
               const std::vector<TaskSpec>& tasks, const std::vector<LoadSpec>& loads);

  /// It and `kernels` must outlive the graph. With no kernels the graph can only be planned.
  Graph record(Runtime& runtime, const Bindings& bindings, TorchKernels* kernels) const;

 private:
  struct Home {
    int array;
    Index number;
  };
  struct Details {
    std::size_t name;
    int flags;
    double flops;
    double touched;
    std::uint64_t temporaries;
    std::optional<std::pair<std::size_t, Index>> load;
  };

  void lay_out_temporaries();
  void add_task(Graph& graph, std::uint32_t number,
                std::array<std::vector<Block<std::byte>>, 3> by_mode, TorchKernels* kernels) const;

  std::vector<std::string> names_;
  SerialProgram program_;
  std::vector<Home> homes_;
  std::vector<Details> details_;
  std::vector<std::uint32_t> order_;
  std::vector<Index> pool_;  ///< The sizes of the blocks that belong to no array.
};

}  // namespace outcore::python
