/// Exceptions as bytes, for other ranks and for later runs.
#pragma once

#include <exception>
#include <span>
#include <string>

#include "outcore/graph.h"

namespace outcore {

using Statuses = std::span<const detail::Status>;

/// An `Error` in place of the standard library's word that memory or threads have run out.
std::exception_ptr explained(const std::exception_ptr& failure);

std::string pack_failure(const std::exception_ptr& failure, Statuses statuses);
bool is_packed_failure(std::string_view bytes, Statuses statuses);
/// `origin` goes before an error's message.
std::exception_ptr unpack_failure(std::string_view packed, Statuses statuses,
                                  const std::string& origin = {});

/// Whether it came from `Options::stop`, and says nothing of the job.
bool is_stop(const std::exception_ptr& failure);

}  // namespace outcore
