/// What the executor needs of a back end. Every call blocks until its work is done and may come
/// from any thread; the executor's lanes supply the overlap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/task_graph.h"

namespace outcore {

/// The scratch space on disk. Buffers, offsets and lengths are multiples of `page_bytes`. A block
/// is read as a whole, and one that has changed since it was written is an error.
class Store {
 public:
  virtual ~Store() = default;
  virtual void read(std::uint64_t offset, std::span<std::byte> to) = 0;
  virtual void write(std::uint64_t offset, std::span<const std::byte> from) = 0;
};

/// A processor with a memory of its own.
class Device {
 public:
  virtual ~Device() = default;

  /// Replaces the arena, contents and all, with one of `bytes`.
  virtual void reserve(std::uint64_t bytes) = 0;
  virtual std::byte* arena() = 0;
  /// Makes the host memory that copies will use ready for them, in place of any earlier range.
  virtual void pin(std::span<std::byte> host) = 0;
  /// Prepares to receive from a device of the same kind, over a link of about `rate`.
  virtual void connect(Device& peer, double rate) = 0;

  virtual void upload(std::span<const std::byte> from, std::byte* to) = 0;
  virtual void download(const std::byte* from, std::span<std::byte> to) = 0;
  virtual void receive(Device& peer, std::span<const std::byte> from, std::byte* to) = 0;
  /// `queue` is below the `workers` of the device's memory, and used by one thread at a time.
  virtual void fill(int queue, std::span<std::byte> bytes, std::byte value) = 0;
  virtual void launch(int queue, const TaskInfo& task, const detail::Call& call) = 0;
};

}  // namespace outcore
