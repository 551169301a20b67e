/// A serial program of tasks over blocks, and its plan.
#pragma once

#include <algorithm>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "outcore/kernel.h"
#include "outcore/matrix.h"
#include "outcore/matrix_file.h"
#include "outcore/runtime.h"
#include "outcore/scalar.h"
#include "outcore/statistics.h"

namespace outcore {

class ArrayOutput;

namespace detail {
class GraphBuilder;
class Schedule;
enum class Place : std::uint8_t { cpu, io, cuda };
inline constexpr std::size_t max_arguments = 16;

/// Turns one type of exception into numbers, and back.
struct Status {
  std::function<std::optional<std::vector<Index>>(const std::exception&)> pack;
  std::exception_ptr (*unpack)(const Index*);
  std::size_t members;
};
}  // namespace detail

/// A graph with its order and placement fixed, and its moves checked by the verifier.
class Plan {
 public:
  /// What running it will cost.
  const Statistics& statistics() const;

  /// Runs the graph and publishes the files that it saves. A plan may be run again.
  ///
  /// The first exception, from a kernel or from the engine, cancels the rest and is thrown from
  /// here. Then no file is published, and the blocks that the graph changes have lost their
  /// contents: a later graph must write them before it reads them. All others are kept.
  void run();
  /// Shows the simulated run to the runtime's `Recording`, if it has one. Nothing is computed.
  void rehearse();

  /// Runs the graph once, and again for as long as `again` returns true. That is called between the
  /// passes, and must not use the runtime's graphs or matrices. The threads stay, and once a pass
  /// leaves all blocks where it found them, so do its steps. No progress is reported.
  void repeat(const std::function<bool()>& again);

 private:
  friend class Graph;
  friend struct detail::Internals;
  explicit Plan(std::shared_ptr<detail::Schedule> schedule) : schedule_(std::move(schedule)) {}

  std::shared_ptr<detail::Schedule> schedule_;
};

template <class... Parameters>
class Task;

/// Records tasks. The result of running them is that of running them one by one, in this order.
class Graph {
 public:
  explicit Graph(Runtime& runtime);

  /// Adds a task with one `read`, `write`, `update` or `scratch` for each parameter of its kernels.
  /// A block that it changes may be named only once.
  template <class... Parameters, class... Targets>
  Task<Parameters...> task(std::string_view name,
                           const detail::Access<Parameters, Targets>&... accesses) {
    static_assert(sizeof...(accesses) <= detail::max_arguments, "pass a list of blocks instead");
    begin_task(name);
    (add_argument(accesses.mode, accesses.target), ...);
    return {*this, end_task()};
  }

  /// Adds the tasks that fill `matrix` from `file`, which has the same size. NaN and infinity are
  /// errors. `each(i, j)` is called for every tile in the order of the file: tasks that it adds use
  /// the tile while it is still in memory.
  template <class T>
  void load(const MatrixFile& file, const Matrix<T>& matrix,
            const std::function<void(Index, Index)>& each = {}) {
    load(file, matrix.array_, scalar_of<T>(), false, each);
  }
  /// Likewise for any shape and any values, NaN among them. The elements are of the file's own
  /// type, or real or complex in single or double precision.
  void load(const ArrayFile& file, const Array& array);

  /// Adds the tasks that write `array` to an output, which appears whole when the run has
  /// succeeded. A file is `.npy`, or for a matrix also `.mtx` or `.mtx.gz`.
  void save(const Array& array, const Output& output);
  /// `dimensions` below 2 stores a single row or column as a vector, or a single element as a
  /// scalar, where the format has them.
  template <class T>
  void save(const Matrix<T>& matrix, const Output& output, int dimensions = 2) {
    save(matrix.array_, scalar_of<T>(), output, dimensions);
  }

  /// Adds a task that copies a block to `destination`, which must outlive the run.
  template <class T>
  void fetch(Block<T> block, T* destination) {
    task("fetch", read(block))
        .flops(0)
        .cpu([destination](View<const T> source) {
          std::copy_n(source.data, source.rows * source.cols, destination);
        })
        .for_host();
  }

  /// Lets an exception that a kernel throws reach the host program as an E on every rank, and when
  /// a run is resumed. Its `members` are integers, from which an E can be constructed. Any other
  /// exception arrives there as an `Error`.
  template <class E, class... Members>
  void may_throw(Members E::*... members) {
    add_status({[=](const std::exception& thrown) -> std::optional<std::vector<Index>> {
                  const auto* own = dynamic_cast<const E*>(&thrown);
                  if (own == nullptr) return std::nullopt;
                  return std::vector<Index>{static_cast<Index>(own->*members)...};
                },
                [](const Index* values) {
                  [[maybe_unused]] const auto next = [&values] { return *values++; };
                  return std::make_exception_ptr(E{static_cast<Members>(next())...});
                },
                sizeof...(members)});
  }

  /// Says that nothing needs `matrix` after this graph: each block is dropped at its last use, and
  /// holds zeros afterwards.
  template <class T>
  void discard(const Matrix<T>& matrix) {
    discard(*matrix.array_);
  }
  void discard(const Array& array);

  /// Starts a new loop nest. The planner orders each phase on its own, and progress reports name
  /// it. It is no barrier: tasks of neighbouring phases overlap where their blocks allow.
  void phase(std::string_view name);

  /// Counts memory that the kernels' libraries hold for each worker during the run, such as BLAS
  /// buffers.
  void reserve_per_worker(std::uint64_t bytes);

  /// Counts memory that the host program holds for the kernels during the run, such as tables.
  void reserve(std::uint64_t bytes);

  /// Takes the order in which the tasks are added for the best one, and searches for no other.
  void keep_order();

  /// Ends the recording. Throws `BudgetError`, with the least that would do, if the budgets are too
  /// small.
  Plan plan();

 private:
  template <class...>
  friend class Task;
  friend struct detail::Internals;

  explicit Graph(std::shared_ptr<detail::GraphBuilder> builder) : builder_(std::move(builder)) {}

  void begin_task(std::string_view name);
  void add_block(detail::Mode mode, const detail::BlockRef& block);
  void end_argument();
  void add_argument(detail::Mode mode, Index workspace_bytes);
  void add_argument(detail::Mode mode, const detail::BlockRef& block) {
    add_block(mode, block);
    end_argument();
  }
  template <class T>
  void add_argument(detail::Mode mode, const std::vector<Block<T>>& blocks) {
    for (const Block<T>& block : blocks) add_block(mode, block);
    end_argument();
  }
  std::size_t end_task();

  void set_flops(std::size_t task, double flops, Arithmetic kind, Precision precision);
  void set_touched(std::size_t task, double bytes);
  void set_width(std::size_t task, Index workers);
  void set_position(std::size_t task, double position);
  void set_for_host(std::size_t task);
  void set_on_workers(std::size_t task);
  void set_repeatable(std::size_t task, const std::function<FileCost(Index)>& cost_of_block);
  void set_output(std::size_t task, const ArrayOutput& output);
  void add_status(detail::Status status);
  void set_traffic(std::size_t task, std::uint64_t read_bytes, std::uint64_t written_bytes,
                   std::uint64_t requests);
  /// Notes that the task can run at `place`. Returns storage for its kernel, or null if none is
  /// needed.
  void* allocate_kernel(std::size_t task, detail::Place place, std::size_t bytes,
                        std::size_t alignment);
  void attach(std::size_t task, detail::Place place, detail::Kernel* kernel,
              void (*destroy)(detail::Kernel*));

  void load(const MatrixFile& file, const std::shared_ptr<detail::ArrayState>& matrix,
            Scalar scalar, bool lengths, const std::function<void(Index, Index)>& each);
  void save(const std::shared_ptr<detail::ArrayState>& matrix, Scalar scalar, const Output& output,
            int dimensions);
  void discard(detail::ArrayState& array);

  std::shared_ptr<detail::GraphBuilder> builder_;
};

/// Gives a task its cost and its kernels. With a CPU kernel and a CUDA one, it runs on a device
/// when there is one; with a single kernel, only on that kind of processor.
template <class... Parameters>
class Task {
 public:
  /// The simulator times the task as `count` operations at the machine's rate for such kernels.
  Task& flops(double count, Arithmetic kind = Arithmetic::product,
              Precision precision = Precision::float64) {
    graph_->set_flops(index_, count, kind, precision);
    return *this;
  }

  /// The bytes of memory that it reads and writes, where that is far from the size of its blocks.
  Task& touches(double bytes) {
    graph_->set_touched(index_, bytes);
    return *this;
  }

  /// Where it lies, from 0 to 1, along work that ranks and devices share. Each takes one stretch,
  /// so neighbours stay together, in every graph.
  Task& near(std::optional<double> position) {
    if (position) graph_->set_position(index_, *position);
    return *this;
  }

  /// Says that it changes the host program's own data. So it runs on every rank, and again when a
  /// run is resumed, for which the checkpoint keeps all that it reads.
  Task& for_host() {
    graph_->set_for_host(index_);
    return *this;
  }

  /// Says that it reads no block, and writes the same contents whenever it is called. The planner
  /// may then drop one of its blocks and call it again, instead of writing that block to scratch.
  /// In such a call, the views of its other blocks have no `data`. `cost_of_block(n)` is the cost
  /// of the call for its `n`th block; by default it is the task's own, so this comes after `flops`
  /// and `io`.
  Task& repeatable(const std::function<FileCost(Index)>& cost_of_block = {}) {
    graph_->set_repeatable(index_, cost_of_block);
    return *this;
  }

  /// For an `io` task that mostly computes, as in decoding: it runs on a CPU worker.
  Task& on_workers(bool condition = true) {
    if (condition) graph_->set_on_workers(index_);
    return *this;
  }

  /// Says that it writes to `output`. Until that is published, a checkpoint keeps what it reads.
  Task& into(const ArrayOutput& output) {
    graph_->set_output(index_, output);
    return *this;
  }

  /// `kernel(views...)` runs on one CPU worker.
  template <class Function>
  Task& cpu(Function kernel) {
    return attach(detail::Place::cpu, plain(std::move(kernel)));
  }

  /// `kernel(Workers&, views...)` runs on a CPU worker and may borrow the others. `width` is how
  /// many it keeps busy throughout. Tasks that keep all of them busy run one at a time.
  template <class Function>
  Task& parallel(Function kernel, Index width = 1) {
    graph_->set_width(index_, width);
    return attach(detail::Place::cpu, [kernel = std::move(kernel)](const detail::Call& call) {
      detail::invoke<Parameters...>([&](auto... views) { kernel(*call.workers, views...); }, call);
    });
  }

  /// `kernel(views...)` runs beside the workers, so it may wait for a file. The planner delays one
  /// that only produces blocks until they are wanted, and hastens one that consumes them. The byte
  /// counts go into the planned traffic, and each of its `requests` waits for the disk once.
  template <class Function>
  Task& io(Function kernel, std::uint64_t read_bytes = 0, std::uint64_t written_bytes = 0,
           std::uint64_t requests = 0) {
    graph_->set_traffic(index_, read_bytes, written_bytes, requests);
    return attach(detail::Place::io, plain(std::move(kernel)));
  }

  /// `kernel(Stream, views...)` queues work on the stream. The views point to device memory.
  template <class Function>
  Task& cuda(Function kernel) {
    return attach(detail::Place::cuda, [kernel = std::move(kernel)](const detail::Call& call) {
      detail::invoke<Parameters...>([&](auto... views) { kernel(call.stream, views...); }, call);
    });
  }

 private:
  friend class Graph;
  friend struct detail::Internals;
  Task(Graph& graph, std::size_t index) : graph_(&graph), index_(index) {}

  template <class Function>
  static auto plain(Function kernel) {
    return [kernel = std::move(kernel)](const detail::Call& call) {
      detail::invoke<Parameters...>(kernel, call);
    };
  }

  template <class Body>
  Task& attach(detail::Place place, Body body) {
    struct Stored : detail::Kernel {
      Body body;
    };
    void* storage = graph_->allocate_kernel(index_, place, sizeof(Stored), alignof(Stored));
    if (storage == nullptr) return *this;
    const auto run = [](const detail::Kernel& self, const detail::Call& call) {
      static_cast<const Stored&>(self).body(call);
    };
    void (*destroy)(detail::Kernel*) = nullptr;
    if constexpr (!std::is_trivially_destructible_v<Body>) {
      destroy = [](detail::Kernel* self) { static_cast<Stored*>(self)->~Stored(); };
    }
    graph_->attach(index_, place, new (storage) Stored{{run}, std::move(body)}, destroy);
    return *this;
  }

  Graph* graph_;
  std::size_t index_;
};

}  // namespace outcore
