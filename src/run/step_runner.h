#pragma once

#include <functional>
#include <vector>

#include "plan/residency.h"
#include "run/backend.h"

namespace outcore {

class Team;

/// Is shown each task's blocks on the host before its kernel runs. It fills those of a restore.
using Witness = std::function<void(TaskId, std::span<const detail::Buffer>)>;

struct Backends {
  std::byte* host_arena = nullptr;
  Store* scratch = nullptr;  ///< May be null if the plan never uses the disk.
  std::vector<Device*> devices;
  Team* team = nullptr;  ///< If the plan is one rank's share.
  Witness witness = {};
};

/// Carries out single steps, for one thread.
class StepRunner {
 public:
  /// With `poison`, blocks that a task must write, and its workspace, are first filled with ones.
  StepRunner(const Problem& problem, const Backends& backends, Workers& workers, int queue,
             bool poison);

  int queue() const { return queue_; }
  void run(const Step& step, std::span<const std::uint64_t> addresses);

 private:
  void launch(const Step& step, std::span<const std::uint64_t> addresses);
  void move(const Step& step, std::uint64_t from, std::uint64_t to);
  void fill(const Location& at, std::byte value);
  std::span<std::byte> bytes_at(const Location& at) const;
  Device& device(MemoryId memory) const;

  const Problem& problem_;
  const Backends& backends_;
  Workers& workers_;
  int queue_;
  bool poison_;
  std::vector<detail::Buffer> buffers_;
  std::vector<std::uint32_t> starts_;
};

}  // namespace outcore
