#include "run/failure.h"

#include <system_error>

#include "outcore/error.h"
#include "support/serialize.h"

namespace outcore {
namespace {

constexpr std::uint64_t no_status = UINT64_MAX;

std::string packed(std::uint64_t status, ErrorKind kind, const std::string& message,
                   const std::vector<Index>& numbers = {}) {
  return pack(status, static_cast<std::uint64_t>(kind), message, numbers);
}

struct Fields {
  explicit Fields(std::string_view bytes) { Unpacker{bytes}(status, kind, message, numbers); }

  std::uint64_t status = 0;
  std::uint64_t kind = 0;
  std::string message;
  std::vector<Index> numbers;
};

}  // namespace

std::exception_ptr explained(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const std::bad_alloc&) {
  return std::make_exception_ptr(Error(
      ErrorKind::failed,
      "out of memory: the system gives less than the budget; see `ulimit -v` and `ulimit -d`, "
      "or give a smaller budget"));
} catch (const std::system_error& error) {
  if (error.code() != std::errc::resource_unavailable_try_again) return failure;
  return std::make_exception_ptr(
      Error(ErrorKind::failed,
            "cannot start a thread: see `ulimit -u` and `ulimit -v`, or use fewer threads"));
} catch (...) {
  return failure;
}

std::string pack_failure(const std::exception_ptr& failure, Statuses statuses) try {
  std::rethrow_exception(explained(failure));
} catch (const std::exception& thrown) {
  const auto* error = dynamic_cast<const Error*>(&thrown);
  const ErrorKind kind = error != nullptr ? error->kind() : ErrorKind::failed;
  for (std::size_t n = 0; n < statuses.size(); ++n) {
    if (const auto numbers = statuses[n].pack(thrown))
      return packed(n, kind, thrown.what(), *numbers);
  }
  const auto* refusal = dynamic_cast<const BudgetError*>(&thrown);
  if (refusal == nullptr) return packed(no_status, kind, thrown.what());
  return packed(no_status, kind, thrown.what(),
                {static_cast<Index>(refusal->least_memory()),
                 static_cast<Index>(refusal->least_device_memory())});
} catch (...) {
  return packed(no_status, ErrorKind::failed, "a kernel threw something that is no std::exception");
}

bool is_packed_failure(std::string_view bytes, Statuses statuses) try {
  const auto [status, kind, message, numbers] = Fields(bytes);
  return status < statuses.size() ? numbers.size() == statuses[status].members
                                  : kind <= static_cast<std::uint64_t>(ErrorKind::suspended);
} catch (const std::out_of_range&) {
  return false;
}

std::exception_ptr unpack_failure(std::string_view bytes, Statuses statuses,
                                  const std::string& origin) {
  const auto [status, kind, message, numbers] = Fields(bytes);
  if (status < statuses.size()) return statuses[status].unpack(numbers.data());
  if (status == no_status && numbers.size() == 2) {
    return std::make_exception_ptr(BudgetError(origin + message, numbers[0], numbers[1]));
  }
  return std::make_exception_ptr(Error(static_cast<ErrorKind>(kind), origin + message));
}

bool is_stop(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Error& error) {
  return error.kind() == ErrorKind::interrupted || error.kind() == ErrorKind::suspended;
} catch (...) {
  return false;
}

}  // namespace outcore
