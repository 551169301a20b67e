#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "backends/disk/file_stamp.h"
#include "outcore/error.h"
#include "outcore/runtime.h"

namespace outcore {

/// Counts the bytes that a runtime's files really transfer.
struct DiskMeter {
  std::atomic<std::uint64_t> read = 0;
  std::atomic<std::uint64_t> written = 0;
};

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// Throws "`name`: `action`: " and the text of `errno`.
[[noreturn]] void throw_errno(ErrorKind kind, const std::string& name, const std::string& action);

/// Throws for an input whose contents are no longer those that were opened.
[[noreturn]] void throw_changed(const std::string& name);

/// `std::filesystem::directory_iterator` would end the process if an allocation failed.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Makes the folder, which only its owner can enter, and any that are missing above it. One that
/// exists stays as it is.
std::error_code create_private_folder(const std::filesystem::path& folder);

/// Waits until the names in it are on the disk, if it may be read and its file system can do so.
void sync_folder(const std::filesystem::path& folder);

/// An open file whose transfers leave nothing in the page cache: they are direct, or their pages
/// are dropped at once. Any number of threads may use it.
class File {
 public:
  /// `name` is what messages call it.
  File(Descriptor descriptor, std::string name, std::shared_ptr<DiskMeter> meter);

  /// One that can only be read, and is no traffic.
  File(LentFile lent, std::string name, std::shared_ptr<DiskMeter> meter);

  /// Opens a regular file for reading.
  static File open(const std::filesystem::path& path, std::shared_ptr<DiskMeter> meter);

  /// Turns on direct I/O if the file system has it. From then on buffers, offsets and lengths must
  /// be multiples of `page_bytes`.
  void go_direct();

  /// From now on, a read throws if the contents have changed. So no reader sees a blend.
  void watch();
  /// As it was when `watch` was called. Zeros without that, and for a lent one.
  FileStamp stamp() const { return watch_ ? watch_->stamp : FileStamp{}; }
  /// What `read` does after each transfer. Whoever reads through `fd` calls it likewise.
  void check_read() const;
  /// Whether a watched file has been read since the last call.
  bool take_was_read() const { return watch_ && watch_->was_read.exchange(false); }
  void require_unchanged() const;

  /// Returns fewer bytes only at the end of the file.
  std::size_t read(std::uint64_t offset, std::span<std::byte> to) const;
  void write(std::uint64_t offset, std::span<const std::byte> from) const;
  /// Waits until a range that was written is on the disk, and drops its pages.
  void settle(std::uint64_t offset, std::uint64_t bytes) const;
  /// Likewise for all of it, with its length. Some file systems report a full disk only now.
  void sync() const;
  void resize(std::uint64_t bytes) const;
  /// Drops the clean pages of a range. A length of 0 means all that follows.
  void drop_pages(std::uint64_t offset, std::uint64_t bytes) const;

  /// Throws unless the disk has `bytes` free.
  void require_space(std::uint64_t bytes) const;
  /// Takes the space for a file of `bytes` now, so that a full disk is found before the work.
  void allocate(std::uint64_t bytes) const;

  std::uint64_t size() const;
  /// Equal for all names of one file. Zeros for a lent one.
  std::pair<std::uint64_t, std::uint64_t> identity() const;
  const std::string& name() const { return name_; }
  int fd() const { return descriptor_.get(); }
  DiskMeter& meter() const { return *meter_; }

 private:
  struct Watch {
    FileStamp stamp;
    std::atomic<bool> was_read = false;
  };

  Descriptor descriptor_;
  std::string name_;
  std::shared_ptr<DiskMeter> meter_;
  std::optional<LentFile> lent_;
  std::unique_ptr<Watch> watch_;
  bool direct_ = false;
};

}  // namespace outcore
