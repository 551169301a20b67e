/// What a job did, for people and for scripts.
#pragma once

#include <exception>
#include <string_view>

#include "job/job.h"

namespace outcore::job {

/// The workload's own part of the summary for people.
struct Account {
  std::string headline;
  std::string results = {};  ///< Whole lines. A dry run shows none.
  std::string output = {};
  std::string tile = {};  ///< By default, the rows and columns of the report's.
  std::string note = {};
  /// What a dry run's time is for, if that is not the whole job: "an iteration".
  std::string timed = {};
  std::string choices = {};  ///< Whole lines, which a dry run shows too.
};

/// One line of a summary.
std::string labelled(std::string_view label, std::string_view value);
/// "double precision", for example.
std::string describe(Scalar scalar);

std::string format_summary(const Account& account, const Settings& settings,
                           const Outcome& outcome);

using WriteText = std::function<void(std::string_view)>;

/// The keys that every command prints, even if it fails.
Json start_json(const Settings& settings);
/// File names need not be UTF-8. Numbers that are not finite come out as null.
std::string format_json(const Json& json, int indent = 2);
void write_json(const Job& job, const Settings& settings, const Outcome& outcome,
                const WriteText& write);
std::string format_json(const std::exception& failure, const Settings& settings,
                        std::uint64_t budget);

}  // namespace outcore::job
