/// What a `Runtime` may use.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "outcore/sizes.h"

namespace outcore {

struct Progress {
  std::string_view phase;
  double fraction = 0;  ///< Of the running plan's estimated work.
  double elapsed_seconds = 0;
};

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
  /// the budgets and the threads above to itself. They must open inputs of the same contents. With
  /// `alone`, or `OUTCORE_ALONE=1` in the environment, this runtime ignores the others.
  bool alone = false;
  /// With these, `stop` writes a checkpoint first. Call `Runtime::finish` when the job is done.
  std::optional<Checkpoints> checkpoints = {};
  /// Is asked for each input before the disk is.
  std::function<std::optional<LentFile>(const std::filesystem::path&)> lent = {};
  /// For debugging. A task that changes a block which it declared as read is then an error, and a
  /// block that a task must write starts as NaNs. Kernels run one at a time.
  bool check = false;
};

}  // namespace outcore
