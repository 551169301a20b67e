#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outcore/file.h"
#include "outcore/matrix.h"

namespace outcore {

std::string_view version();

/// Reads `512M`, `1.5G`, `2GiB` or `2gb`. Units are powers of 1024; a bare number is bytes.
std::uint64_t parse_size(std::string_view text);
/// Writes a size for people, as in `1.5 GiB`.
std::string format_size(std::uint64_t bytes);
/// Likewise `4.20 s`, `3 min 20 s` or `2 h 5 min`.
std::string format_duration(double seconds);

struct Progress {
  std::string_view phase;
  double fraction = 0;  ///< Of the running plan's estimated work.
  double elapsed_seconds = 0;
};

/// This process's number among those that `mpirun` or `srun` started; 0 with no such launcher.
int this_rank();
int count_ranks();
/// For the program's outermost handler. It ends the other ranks' work, and returns the failure that
/// came first on any of them.
std::exception_ptr share_failure(const std::exception_ptr& failure);

struct Checkpoints {
  /// One that all ranks see. If it holds a checkpoint of this job, the run goes on from there.
  std::filesystem::path folder = {};
  /// By default it follows from what a checkpoint costs, and one failure a day.
  std::optional<double> every_seconds = {};
  /// All that the results depend on, beside the contents of the files that the runtime opens.
  std::string job = {};
};

/// An input that the program holds itself: the bytes of a `.npy` or `.npz` file, or of a program.
struct LentFile {
  std::uint64_t bytes = 0;
  /// Copies a range that lies within them. It is called from any threads at once.
  std::function<void(std::uint64_t offset, std::span<std::byte> to)> read;
};

struct Options {
  /// Cap on resident memory. By default, most of what the process may use.
  std::optional<std::uint64_t> memory = {};
  /// Whether `memory` also covers what the process holds already, or only what outcore adds.
  bool whole_process = false;
  /// `auto`, `cpu`, `cuda`, `cuda:0,1` or `emulated:N`. With `auto`, or with `cpu+` before one of
  /// the last three, the CPU shares the devices' tasks where that pays.
  std::string device = "auto";
  /// Cap on all that is taken on each device.
  std::optional<std::uint64_t> device_memory = {};
  /// By default `$TMPDIR`, unless that is in RAM, else `/var/tmp`.
  std::filesystem::path scratch = {};
  /// The most CPU workers to use; 0 for the cores that the process may use.
  int threads = 0;
  /// Called about ten times a second, on the thread that runs a plan.
  std::function<void(const Progress&)> progress = {};
  /// Setting this flag, from any thread or a signal handler, ends the work with an `Error`.
  const std::atomic<bool>* stop = nullptr;
  /// Use only this many GPUs, the best connected; 0 for all.
  int gpus = 0;
  /// A machine file to plan for, in place of this computer. Such plans cannot run.
  std::filesystem::path machine = {};
  /// A machine file whose GPUs the emulated devices stand for: their sizes, links and speeds.
  std::filesystem::path emulate = {};
  /// Under a launcher, the ranks share every graph, and so must all make the same calls. Each has
  /// the budgets and the threads above to itself. With `alone`, this runtime ignores the others.
  bool alone = false;
  /// With these, `stop` writes a checkpoint first. Call `Runtime::finish` when the job is done.
  std::optional<Checkpoints> checkpoints = {};
  /// Is asked for each input before the disk is.
  std::function<std::optional<LentFile>(const std::filesystem::path&)> lent = {};
  /// For debugging. A task that changes a block which it declared as read is then an error, and a
  /// block that a task must write starts as NaNs. Kernels run one at a time.
  bool check = false;
};

/// Bytes moved. Disk traffic includes the input and output files.
struct Traffic {
  std::uint64_t disk_read = 0;
  std::uint64_t disk_write = 0;
  std::uint64_t to_device = 0;
  std::uint64_t from_device = 0;
  std::uint64_t between_devices = 0;
  std::uint64_t between_ranks = 0;

  bool operator==(const Traffic&) const = default;
  Traffic& operator+=(const Traffic& more) {
    disk_read += more.disk_read;
    disk_write += more.disk_write;
    to_device += more.to_device;
    from_device += more.from_device;
    between_devices += more.between_devices;
    between_ranks += more.between_ranks;
    return *this;
  }
};

/// The cost of one plan, or the totals of a runtime. Traffic is summed over the ranks, and sizes
/// are the largest rank's.
struct Statistics {
  std::uint64_t tasks = 0;
  Traffic traffic;
  std::uint64_t scratch_bytes = 0;
  /// Planned: an upper bound. Measured: the peak resident size of the process.
  std::uint64_t peak_bytes = 0;
  int workers = 0;
  double plan_seconds = 0;
  double stall_seconds = 0;  ///< How long the average worker had no task.
  /// Set when a text file is read or written, whose traffic cannot be known ahead.
  bool estimated = false;
  /// Planned: the most that is taken on any device.
  std::uint64_t device_peak_bytes = 0;
  /// Planned, by the simulator: `Plan::run`, and the planning and starting of GPUs before it.
  double predicted_seconds = 0;
  double predicted_setup_seconds = 0;
  /// Measured: whether the run went on from a checkpoint, and those that it has written.
  bool resumed = false;
  std::uint64_t checkpoints = 0;
  std::uint64_t checkpoint_bytes = 0;
  double checkpoint_seconds = 0;

  double predicted_total() const { return predicted_setup_seconds + predicted_seconds; }
};

namespace detail {
struct Engine;
}

/// Owns the memories, the scratch space and the devices. Use a runtime, with its matrices and
/// graphs, from one thread at a time.
class Runtime {
 public:
  explicit Runtime(Options options = {});

  /// Declares a matrix of zeros. It takes no space until a task uses it.
  template <class T>
  Matrix<T> matrix(Extent size, Extent tile) {
    static_assert(std::is_trivially_copyable_v<T>, "blocks are moved as bytes");
    const Tiling tiling{size, tile};
    return {create(tiling, sizeof(T)), tiling};
  }

  /// Declares a column of blocks that is written once and then read in sweep after sweep, such as a
  /// sparse matrix. Kernels see block (i, 0) as one row of `lengths[i]` elements. Where memory is
  /// short these blocks leave it before any others, and always the same ones.
  template <class T>
  Matrix<T> swept(std::vector<Index> lengths) {
    static_assert(std::is_trivially_copyable_v<T>, "blocks are moved as bytes");
    Index longest = 1;
    for (const Index length : lengths) longest = std::max(longest, length);
    const Tiling tiling{{std::ssize(lengths), longest}, {1, longest}};
    return {create(tiling, sizeof(T), std::move(lengths)), tiling};
  }

  /// Opens an input file and checks its header. While it is open, no graph of this runtime will
  /// overwrite it. Where there is no such file, `spd:N`, `general:N` or `general:ROWSxCOLUMNS`,
  /// with `:f32`, `:f64`, `:c64` or `:c128` after it, describes one to plan with.
  MatrixFile open(const std::filesystem::path& path);
  /// The same for `Graph::load_lengths`, which also takes DIMACS files and edge lists. Those are
  /// read through once, and the distinct ids of an edge list, in rising order, are its vertices.
  MatrixFile open_graph(const std::vector<std::filesystem::path>& paths);
  /// All of a small input, such as a program. No graph of this runtime will overwrite it.
  std::string read_text(const std::filesystem::path& path, std::uint64_t most_bytes);

  std::uint64_t budget() const;
  const std::filesystem::path& scratch() const;
  int threads() const;
  int ranks() const;
  /// The number of GPUs that tasks are planned for, emulated ones left out.
  int gpus() const;
  /// For people: whose speeds the predictions rest on.
  std::string origin_of_speeds() const;

  /// Throws if blocks of `bytes` in all cannot be held at once by the memories and the scratch
  /// disk. A run makes the exact check; this one saves planning what is hopeless.
  void require_room(double bytes);

  /// Moves every block to scratch, and gives the memory back.
  void spill();
  /// For a kernel that hands its views to code which may keep them. While the result lives, their
  /// addresses stay mapped; after the next `spill` they belong to no block.
  std::shared_ptr<const void> keep_mapped() const;

  /// The result of `choose`, unless an earlier run of this job has left one in the checkpoint. All
  /// ranks get the first one's. It is for whatever shapes a graph and may differ between runs: a
  /// tile size that follows from the budget, a random seed.
  template <class Choose>
  auto pin(const Choose& choose) {
    std::invoke_result_t<Choose> value;
    static_assert(std::is_trivially_copyable_v<decltype(value)>, "it is stored as bytes");
    pin(&value, sizeof value, [&] { value = choose(); });
    return value;
  }
  bool has_checkpoints() const;
  /// Says that the job is done, which removes its checkpoint.
  void finish();

  /// What has been measured so far.
  Statistics statistics() const;

  /// Throws if `Options::stop` is raised. A long kernel may call this, from its own thread.
  void check_stop() const;

  void warn(std::string message);
  const std::vector<std::string>& warnings() const;

 private:
  friend struct detail::Engine;
  explicit Runtime(std::shared_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}
  std::shared_ptr<detail::Array> create(const Tiling& tiling, std::size_t element_bytes,
                                        std::optional<std::vector<Index>> lengths = {});
  void pin(void* value, std::size_t bytes, const std::function<void()>& choose);

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace outcore
