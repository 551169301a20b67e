#include "runtime/input_sources.h"

#include <fmt/ranges.h>

#include <numeric>

#include "backends/disk/checksum.h"
#include "io/npy/fingerprint.h"
#include "support/parts.h"

namespace outcore::detail {

bool InputSources::remember(const std::shared_ptr<const ArraySource>& source) {
  std::erase_if(sources_, [](const auto& other) { return other.expired(); });
  if (std::ranges::any_of(sources_, [&](const auto& other) { return other.lock() == source; }))
    return false;
  sources_.push_back(source);
  return true;
}

void InputSources::add(const std::shared_ptr<const ArraySource>& source) {
  if (!remember(source) || (!setup_.checkpointer && setup_.team.size() == 1)) return;
  try {
    require_agreement(source->info().name, fingerprint_of(*source));
  } catch (...) {
    sources_.pop_back();
    throw;
  }
}

void InputSources::add_stored(const std::shared_ptr<const ArraySource>& source,
                              const std::string& choice) {
  remember(source);
  require_agreement(source->info().name, {0, checksum(std::as_bytes(std::span(choice)))});
}

InputSources::Fingerprint InputSources::fingerprint_of(const ArraySource& source) {
  const ArrayInfo& info = source.info();
  const Manifest::Input earlier =
      setup_.checkpointer ? setup_.checkpointer->earlier_input().value_or(Manifest::Input{})
                          : Manifest::Input{};
  const std::uint64_t bytes =
      std::max(info.least_workspace, std::min(info.most_workspace, 512 * kib));
  // No graph that reads it can fit then, and the first one will name the budget that would do.
  if (bytes > setup_.budget().room_for_plans() && bytes == info.least_workspace)
    return {earlier.bytes, earlier.checksum};
  if (bytes > 512 * kib) setup_.memories.make_room(bytes);
  const Arena workspace(bytes);
  const auto& poll = setup_.check_stop;
  // Checkpoints that were begun on a `.npy` copy of a chunked array are told by their length.
  const std::uint64_t npy_bytes = npy_file_bytes(info);
  if (info.chunk.empty() || earlier.bytes == npy_bytes)
    return {npy_bytes, checksum_as_npy(source, {workspace.data(), bytes}, poll)};
  return {0, checksum_by_chunks(source, {workspace.data(), bytes}, poll)};
}

void InputSources::require_agreement(const std::string& name, Fingerprint fingerprint) {
  require_same_input(setup_.team, name, mix(fingerprint.bytes, fingerprint.checksum));
  if (setup_.checkpointer)
    setup_.checkpointer->note_input(name, {fingerprint.bytes, fingerprint.checksum});
}

std::shared_ptr<const InputFolder> InputSources::open_folder(const std::filesystem::path& path,
                                                             const std::filesystem::path& guarded) {
  auto folder = setup_.files.open_folder(path, guarded, setup_.check_stop);
  Team& team = setup_.team;
  const InputFolder::Survey& survey = folder->survey();
  require_same_input(team, path, survey.bytes);
  const std::vector<std::uint64_t> digests = team.gather_each(survey.digest);
  const bool is_one_folder = std::ranges::count(digests, survey.digest) == team.size();
  if (is_one_folder && !setup_.checkpointer) return folder;
  const std::uint64_t key = std::accumulate(digests.begin(), digests.end(), std::uint64_t{0}, mix);
  if (!checksums_.contains(key)) {
    const std::vector<std::uint64_t> sums =
        is_one_folder ? team.gather_each(folder->checksum(team.rank(), team.size()))
                      : std::vector{folder->checksum()};
    checksums_[key] = std::reduce(sums.begin(), sums.end());
  }
  require_agreement(path, {survey.bytes, checksums_[key]});
  return folder;
}

void InputSources::reserve_for_library(const std::string& name, std::uint64_t bytes,
                                       std::uint64_t per_worker) {
  Budget& budget = setup_.budget();
  auto& [had, had_per_worker] = budget.libraries[name];
  if (bytes <= had && per_worker <= had_per_worker) return;
  const std::uint64_t more = std::max(bytes, had) - had;
  const std::uint64_t more_per_worker = std::max(per_worker, had_per_worker) - had_per_worker;
  setup_.memories.give_up(more + more_per_worker * budget.threads);
  budget.base += more;
  budget.per_thread += more_per_worker;
  had = std::max(bytes, had);
  had_per_worker = std::max(per_worker, had_per_worker);
}

std::string InputSources::advice_on_chunks(std::uint64_t least_memory) const {
  std::string advice;
  std::uint64_t largest = least_memory / 8;
  for (const auto& each : sources_) {
    const auto source = each.lock();
    if (!source || source->info().chunk.empty() || source->info().least_workspace <= largest)
      continue;
    const ArrayInfo& info = source->info();
    largest = info.least_workspace;
    advice = fmt::format("; {} has chunks of {} ({}), and decoding one takes {}", info.name,
                         fmt::join(info.chunk, " x "),
                         format_size(product_of(info.chunk) * bytes_of(info.scalar)),
                         format_size(largest));
  }
  return advice;
}

}  // namespace outcore::detail
