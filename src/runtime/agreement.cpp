#include "runtime/agreement.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/disk/checksum.h"
#include "backends/mpi/launch.h"
#include "machine/host.h"
#include "runtime/same_job.h"

namespace outcore {
namespace {

[[noreturn]] void refuse_other_jobs(const std::string& cause) {
  throw Error(ErrorKind::bad_input,
              fmt::format("the ranks were given different jobs: {}. All ranks share one job; for a "
                          "job of its own on each, give --alone or set OUTCORE_ALONE=1",
                          cause));
}

/// The first line of `job` that `other` lacks, in quotes.
std::string first_line_lacking(const std::string& job, const std::string& other) {
  for (std::size_t first = 0, end = 0; first < job.size(); first = end + 1) {
    end = std::min(job.find('\n', first), job.size());
    const std::string line = job.substr(first, end - first);
    if (!line.empty() && ('\n' + other + '\n').find('\n' + line + '\n') == std::string::npos)
      return '"' + line + '"';
  }
  return "no such option";
}

/// What a rank has opened.
struct OpenedFile {
  static constexpr std::string_view tag = "input ";

  std::string name;
  std::string system;
  std::uint64_t bytes = 0;
  FileStamp stamp;

  /// Each host numbers the devices in its own way. So between hosts, one file is told by its
  /// number, its length and its two times.
  bool is_same_file(const OpenedFile& other) const {
    FileStamp expected = other.stamp;
    if (system != other.system) expected.device = stamp.device;
    return stamp != FileStamp{} && stamp == expected;
  }
};

std::vector<OpenedFile> gather_opened(Team& team, const File& file) {
  std::vector<OpenedFile> all;
  const std::string own = pack(file.name(), system_id(), file.size(), file.stamp());
  for (const std::string_view text : team.gather(std::string(OpenedFile::tag) + own)) {
    if (!text.starts_with(OpenedFile::tag))
      refuse_other_jobs(fmt::format("rank {} does not open {}", all.size(), file.name()));
    OpenedFile& each = all.emplace_back();
    Unpacker{text.substr(OpenedFile::tag.size())}(each.name, each.system, each.bytes, each.stamp);
  }
  return all;
}

}  // namespace

void require_same_job(Team& team, const std::string& job) {
  if (team.size() == 1) return;
  // A job may name thousands of files, so the texts of all ranks are never gathered.
  const auto sums = team.gather_each(checksum(std::as_bytes(std::span(job))));
  const auto odd = std::ranges::find_if(sums, [&](std::uint64_t sum) { return sum != sums[0]; });
  if (odd == sums.end()) return;
  const auto rank = odd - sums.begin();
  const auto jobs = team.gather(team.leads() || team.rank() == rank ? job : "");
  refuse_other_jobs(fmt::format("rank 0 has {}, and rank {} has {}",
                                first_line_lacking(jobs[0], jobs[rank]), rank,
                                first_line_lacking(jobs[rank], jobs[0])));
}

void require_same_job(const std::string& job) { require_same_job(launched_team(), job); }

void require_same_input(Team& team, const std::string& name, std::uint64_t digest) {
  const std::vector<std::string> all = team.gather(fmt::format("array {}", digest));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] != all[0])
      refuse_other_jobs(fmt::format("{} has other contents on rank {} than on rank 0", name, rank));
  }
}

void InputComparer::require_same(Team& team, const File& file, const std::function<void()>& poll) {
  if (team.size() == 1) return;
  const std::vector<OpenedFile> all = gather_opened(team, file);
  const auto refuse = [&](std::size_t rank) {
    refuse_other_jobs(fmt::format("{} on rank {} has other contents than {} on rank 0",
                                  all[rank].name, rank, all[0].name));
  };
  bool is_one_file = true;
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].bytes != all[0].bytes) refuse(rank);
    is_one_file = is_one_file && all[rank].is_same_file(all[0]);
  }
  if (is_one_file) return;
  const std::vector<std::uint64_t> sums = team.gather_each(checksum_of(file, poll));
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (sums[rank] != sums[0]) refuse(rank);
  }
}

std::uint64_t InputComparer::checksum_of(const File& file, const std::function<void()>& poll) {
  for (const auto& [stamp, sum] : checksums_) {
    if (stamp == file.stamp()) return sum;
  }
  std::vector<std::byte> buffer(512 * kib);
  std::uint64_t sum = 0;
  for (std::uint64_t at = 0, bytes = file.size(); at < bytes; at += buffer.size()) {
    poll();
    sum = mix(sum, checksum(std::span(buffer).first(file.read(at, buffer))));
  }
  // A lent file has no stamp to know it by.
  if (file.stamp() != FileStamp{}) checksums_.emplace_back(file.stamp(), sum);
  return sum;
}

}  // namespace outcore
