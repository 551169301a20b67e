#pragma once

#include "cli/command.h"

namespace outcore::cli {

/// The command line, parsed.
struct Arguments {
  std::unique_ptr<Command> command;
  job::Settings settings;
  Checkpoints checkpoints;  ///< Its `job` is set even if it has no folder.
  bool json = false;
  bool quiet = false;
};

/// Returns false if it has printed the help or the version instead. If it throws, `json`,
/// `settings.command` and `settings.runtime.alone` are still set as far as they can be.
bool parse_arguments(int argc, const char* const* argv, Arguments& arguments);

}  // namespace outcore::cli
