/// The inputs that are more than a file: sources, and folders of chunks. Ranks must agree on them,
/// and a checkpoint knows them again. Every rank makes the calls that are not const.
#pragma once

#include <map>

#include "checkpoint/checkpointer.h"
#include "outcore/source.h"
#include "runtime/memories.h"
#include "runtime/open_files.h"

namespace outcore::detail {

class InputSources {
 public:
  struct Setup {
    Team& team;
    OpenFiles& files;
    Memories& memories;
    const std::unique_ptr<Checkpointer>& checkpointer;
    std::function<Budget&()> budget;
    std::function<void()> check_stop;
  };

  explicit InputSources(Setup setup) : setup_(std::move(setup)) {}

  /// With ranks or checkpoints, this reads the source through, unless it has been added before.
  void add(const std::shared_ptr<const ArraySource>& source);
  /// For one whose files have been opened as inputs. `choice` tells which of their arrays it is.
  void add_stored(const std::shared_ptr<const ArraySource>& source, const std::string& choice);
  /// No output may lie in `guarded`, which is that folder or one above it, while it is open.
  std::shared_ptr<const InputFolder> open_folder(const std::filesystem::path& path,
                                                 const std::filesystem::path& guarded);

  /// Takes memory that a format's library holds outside the arena out of the budget: so much in all
  /// and for each worker. Of several calls with one name, the largest counts.
  void reserve_for_library(const std::string& name, std::uint64_t bytes, std::uint64_t per_worker);

  /// For a budget that is too small: names the chunks that take much of `least_memory`, if any do.
  std::string advice_on_chunks(std::uint64_t least_memory) const;

 private:
  struct Fingerprint {
    std::uint64_t bytes;
    std::uint64_t checksum;
  };

  /// False if it is there already.
  bool remember(const std::shared_ptr<const ArraySource>& source);
  Fingerprint fingerprint_of(const ArraySource& source);
  void require_agreement(const std::string& name, Fingerprint fingerprint);

  Setup setup_;
  std::vector<std::weak_ptr<const ArraySource>> sources_;
  /// The checksums of the folders that have been read through, by their surveys' digests.
  std::map<std::uint64_t, std::uint64_t> checksums_;
};

}  // namespace outcore::detail
