#include "backends/disk/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "machine/machine.h"
#include "outcore/runtime.h"

namespace outcore {
namespace {

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.fd(), &status) != 0) throw_errno(ErrorKind::failed, file.name(), "cannot examine");
  return status;
}

bool pages_suit_direct_io([[maybe_unused]] int fd) {
#ifdef STATX_DIOALIGN
  struct statx status {};
  if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 &&
      (status.stx_mask & STATX_DIOALIGN) != 0) {
    return status.stx_dio_offset_align != 0 && status.stx_dio_offset_align <= page_bytes &&
           status.stx_dio_mem_align <= page_bytes;
  }
#endif
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

void throw_errno(ErrorKind kind, const std::string& name, const std::string& action) {
  throw Error(kind,
              fmt::format("{}: {}: {}", name, action, std::generic_category().message(errno)));
}

void throw_changed(const std::string& name) {
  throw Error(ErrorKind::failed,
              name + ": it was changed during the run; run again when nothing writes to it");
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) throw_errno(ErrorKind::bad_input, folder, "cannot list");
  std::vector<std::string> names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::error_code create_private_folder(const std::filesystem::path& folder) {
  const std::filesystem::path named = folder.has_filename() ? folder : folder.parent_path();
  std::error_code error;
  if (std::filesystem::is_directory(named, error)) return {};
  error.clear();
  if (named.has_parent_path()) std::filesystem::create_directories(named.parent_path(), error);
  if (error || mkdir(named.c_str(), S_IRWXU) == 0) return error;
  const std::error_code cause(errno, std::generic_category());
  // Another process may have been quicker.
  return std::filesystem::is_directory(named, error) ? std::error_code() : cause;
}

void sync_folder(const std::filesystem::path& folder) {
  const Descriptor names(open(folder.c_str(), O_DIRECTORY | O_CLOEXEC));
  if (names.get() >= 0 && fsync(names.get()) != 0 && errno != EINVAL && errno != EOPNOTSUPP)
    throw_errno(ErrorKind::failed, folder, "cannot write");
}

File::File(Descriptor descriptor, std::string name, std::shared_ptr<DiskMeter> meter)
    : descriptor_(std::move(descriptor)), name_(std::move(name)), meter_(std::move(meter)) {}

File::File(LentFile lent, std::string name, std::shared_ptr<DiskMeter> meter)
    : name_(std::move(name)), meter_(std::move(meter)), lent_(std::move(lent)) {}

File File::open(const std::filesystem::path& path, std::shared_ptr<DiskMeter> meter) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (descriptor.get() < 0) throw_errno(ErrorKind::bad_input, path, "cannot open");
  File file(std::move(descriptor), path, std::move(meter));
  const mode_t mode = status_of(file).st_mode;
  if (!S_ISREG(mode)) {
    throw Error(ErrorKind::bad_input,
                file.name() + (S_ISDIR(mode) ? ": is a directory, not a file"
                                             : ": not a regular file; inputs are read more than "
                                               "once, so a pipe must be saved first"));
  }
  fcntl(file.fd(), F_SETFL, 0);
  return file;
}

void File::go_direct() {
  direct_ = !lent_ && pages_suit_direct_io(fd()) && fcntl(fd(), F_SETFL, O_DIRECT) == 0;
}

void File::watch() {
  if (lent_) return;
  watch_ = std::make_unique<Watch>();
  watch_->stamp = FileStamp::of(fd(), name_);
  watch_->stamp.wait_for_next_tick();
}

void File::check_read() const {
  // A write sets the file's time before it changes a byte, so a check after the read finds it.
  require_unchanged();
  if (watch_) watch_->was_read = true;
}

void File::require_unchanged() const {
  if (watch_ && !FileStamp::of(fd(), name_).has_contents_of(watch_->stamp, name_))
    throw_changed(name_);
}

std::size_t File::read(std::uint64_t offset, std::span<std::byte> to) const {
  if (lent_) {
    to = to.first(std::min(to.size(), lent_->bytes - std::min(offset, lent_->bytes)));
    if (!to.empty()) lent_->read(offset, to);
    return to.size();
  }
  std::size_t done = 0;
  while (done < to.size()) {
    const ssize_t count =
        pread(fd(), to.data() + done, to.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno(ErrorKind::failed, name_, "cannot read");
    done += static_cast<std::size_t>(count);
    if (count == 0 || (direct_ && done % page_bytes != 0)) break;
  }
  check_read();
  meter_->read += done;
  if (!direct_) drop_pages(offset, to.size());
  return done;
}

void File::write(std::uint64_t offset, std::span<const std::byte> from) const {
  for (std::size_t done = 0; done < from.size();) {
    const ssize_t count =
        pwrite(fd(), from.data() + done, from.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno(ErrorKind::failed, name_, "cannot write");
    done += static_cast<std::size_t>(count);
  }
  meter_->written += from.size();
}

void File::settle(std::uint64_t offset, std::uint64_t bytes) const {
  if (direct_) return;
  const unsigned flags =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (sync_file_range(fd(), static_cast<off_t>(offset), static_cast<off_t>(bytes), flags) != 0 &&
      errno != ENOSYS && errno != EINTR) {
    throw_errno(ErrorKind::failed, name_, "cannot write");
  }
  drop_pages(offset, bytes);
}

void File::sync() const {
  if (fsync(fd()) != 0) throw_errno(ErrorKind::failed, name_, "cannot write");
  drop_pages(0, 0);
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(fd(), static_cast<off_t>(bytes)) != 0)
    throw_errno(ErrorKind::failed, name_, "cannot write");
}

void File::drop_pages(std::uint64_t offset, std::uint64_t bytes) const {
  if (lent_) return;
  // The kernel keeps a folio that the range covers only in part, and a folio may be this large.
  constexpr std::uint64_t folio = 2 * mib;
  const std::uint64_t begin = round_down(offset, folio);
  const std::uint64_t length = bytes == 0 ? 0 : round_up(offset + bytes, page_bytes) - begin;
  posix_fadvise(fd(), static_cast<off_t>(begin), static_cast<off_t>(length), POSIX_FADV_DONTNEED);
}

void File::require_space(std::uint64_t bytes) const {
  struct statvfs disk {};
  // Some network file systems report no size at all.
  if (fstatvfs(fd(), &disk) != 0 || disk.f_blocks == 0) return;
  const std::uint64_t free = disk.f_bavail * disk.f_frsize;
  if (bytes > free) {
    throw Error(ErrorKind::failed,
                fmt::format("{}: not enough disk space: at least {} are needed and {} are free",
                            name_, format_size(bytes), format_size(free)));
  }
}

void File::allocate(std::uint64_t bytes) const {
  const std::uint64_t present = size();
  if (bytes <= present) return;
  require_space(bytes - present);
  if (fallocate(fd(), 0, static_cast<off_t>(present), static_cast<off_t>(bytes - present)) != 0 &&
      errno != EOPNOTSUPP && errno != EINTR) {
    throw_errno(ErrorKind::failed, name_, "cannot take " + format_size(bytes) + " of disk space");
  }
}

std::uint64_t File::size() const {
  return lent_ ? lent_->bytes : static_cast<std::uint64_t>(status_of(*this).st_size);
}

std::pair<std::uint64_t, std::uint64_t> File::identity() const {
  if (lent_) return {};
  const struct stat status = status_of(*this);
  return {status.st_dev, status.st_ino};
}

}  // namespace outcore
