#include "job/glance.h"

#include "runtime/files.h"

namespace outcore::job {

Runtime& Glance::runtime() {
  if (runtime_) return *runtime_;
  return runtime_.emplace(Options{.memory = given_.memory,
                                  .whole_process = given_.whole_process,
                                  .device = "cpu",
                                  .stop = given_.stop,
                                  .alone = true,
                                  .lent = given_.lent});
}

std::uint64_t Glance::bytes_of(const std::filesystem::path& path) const {
  if (const auto lent = given_.lent ? given_.lent(path) : std::nullopt) return lent->bytes;
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  const auto bytes = std::filesystem::file_size(is_folder ? path / "indices.npy" : path, error);
  return error ? 0 : bytes;
}

bool Glance::is_large_pair(const Input& a, const std::optional<Input>& b, const ExpectedShape& of_a,
                           const std::function<bool(const MatrixFile&)>& stays_sparse) {
  const MatrixFile left = open_matrix(runtime(), a, of_a);
  if (stays_sparse(left)) return bytes_of(a.name()) + (b ? bytes_of(b->name()) : 0) >= many_bytes;
  const ExpectedShape of_b{.rows = left.dimensions() == 1 ? left.size().rows : left.size().cols};
  const double in_b = b ? elements_of(open_matrix(runtime(), *b, of_b).size()) : 0;
  return elements_of(left.size()) + in_b >= many_elements;
}

}  // namespace outcore::job
