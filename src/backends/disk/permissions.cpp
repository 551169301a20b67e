#include "backends/disk/permissions.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>

#include "backends/disk/file.h"

namespace outcore {
namespace {

/// False if the list cannot be given to `fd`.
bool copy_access_list(const std::filesystem::path& older, int fd, const char* attribute) {
  const ssize_t bytes = getxattr(older.c_str(), attribute, nullptr, 0);
  if (bytes <= 0) {
    // The new one may have inherited a list from its directory.
    fremovexattr(fd, attribute);
    return true;
  }
  std::string list(static_cast<std::size_t>(bytes), '\0');
  return getxattr(older.c_str(), attribute, list.data(), list.size()) == bytes &&
         fsetxattr(fd, attribute, list.data(), list.size(), 0) == 0;
}

}  // namespace

void refuse_write_protected(const std::filesystem::path& older, const std::string& name) {
  struct stat status {};
  if (stat(older.c_str(), &status) != 0) return;
  if ((status.st_mode & S_IWUSR) != 0 && faccessat(AT_FDCWD, older.c_str(), W_OK, AT_EACCESS) == 0)
    return;
  throw Error(ErrorKind::bad_input,
              name + ": the output exists and is write-protected; name another, or remove it");
}

bool copy_permissions(const std::filesystem::path& older, int fd, const std::string& name) {
  struct stat old {};
  struct stat own {};
  if (stat(older.c_str(), &old) != 0) return false;
  const auto refuse = [&](const std::string& what) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the output exists, and a new one cannot be given its {}; name "
                            "another, or remove it",
                            name, what));
  };
  if (fstat(fd, &own) != 0) throw_errno(ErrorKind::failed, name, "cannot examine");
  if ((own.st_uid != old.st_uid || own.st_gid != old.st_gid) &&
      fchown(fd, old.st_uid, old.st_gid) != 0) {
    refuse(fmt::format("owner and group ({}:{})", old.st_uid, old.st_gid));
  }
  const auto copy_list = [&](const char* attribute) {
    if (!copy_access_list(older, fd, attribute)) refuse("access list");
  };
  // The mode of a file with a list holds the list's mask, which alone would let the group in.
  copy_list("system.posix_acl_access");
  if (S_ISDIR(own.st_mode)) copy_list("system.posix_acl_default");
  // This fails only on file systems that have no modes.
  fchmod(fd, old.st_mode & (S_ISDIR(own.st_mode) ? ALLPERMS : ACCESSPERMS));
  if (S_ISDIR(own.st_mode) == S_ISDIR(old.st_mode)) copy_list("system.nfs4_acl");
  return true;
}

}  // namespace outcore
