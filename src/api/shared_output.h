#pragma once

#include "api/engine.h"
#include "backends/disk/output_file.h"

namespace outcore::detail {

/// Opens the first rank's `output` on the others, which give null. Each rank calls it, and the
/// first gets none.
std::optional<File> open_on_other_ranks(Engine& engine, OutputFile* output,
                                        const std::string& name);

/// An output whose parts any rank may write, and which a resumed run writes again unless it had
/// been published. Every rank makes all the calls but `file`.
class SharedOutput {
 public:
  /// Takes the space for `bytes`.
  SharedOutput(Engine& engine, const std::filesystem::path& path, std::uint64_t bytes);
  ~SharedOutput();
  SharedOutput(const SharedOutput&) = delete;
  SharedOutput& operator=(const SharedOutput&) = delete;

  LogId log() const { return log_; }
  /// Whether this rank writes what no task does.
  bool is_own() const { return own_.has_value(); }
  const File& file() const { return own_ ? own_->file() : others_.value(); }

  void flush() const;
  void publish();

 private:
  Engine& engine_;
  LogId log_ = no_log;
  std::optional<OutputFile> own_;
  std::optional<File> others_;
};

}  // namespace outcore::detail
