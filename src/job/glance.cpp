#include "job/glance.h"

#include "runtime/files.h"
#include "support/parts.h"

namespace outcore::job {

Runtime& Glance::runtime() {
  if (runtime_) return *runtime_;
  return runtime_.emplace(Options{.memory = given_.memory,
                                  .whole_process = given_.whole_process,
                                  .device = "cpu",
                                  .stop = given_.stop,
                                  .alone = true});
}

std::uint64_t count_bytes(const Input& input) {
  if (const SparseArrays* sparse = input.sparse())
    return count_bytes(sparse->data) + count_bytes(sparse->minor);
  if (const Input::Source* source = input.source())
    return product_of((*source)->info().shape) * bytes_of((*source)->info().scalar);
  if (input.path() == nullptr) return 0;
  const std::filesystem::path& path = *input.path();
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  const auto bytes = std::filesystem::file_size(is_folder ? path / "indices.npy" : path, error);
  return error ? 0 : bytes;
}

bool Glance::is_large_pair(const Input& a, const std::optional<Input>& b, const ExpectedShape& of_a,
                           const std::function<bool(const MatrixFile&)>& stays_sparse) {
  if (a.source() != nullptr && (!b || b->source() != nullptr)) {
    const auto count = [](const Input& input) {
      return static_cast<double>(product_of((*input.source())->info().shape));
    };
    return count(a) + (b ? count(*b) : 0) >= many_elements;
  }
  const MatrixFile left = open_matrix(runtime(), a, of_a);
  if (stays_sparse(left)) return count_bytes(a) + (b ? count_bytes(*b) : 0) >= many_bytes;
  const ExpectedShape of_b{.rows = left.dimensions() == 1 ? left.size().rows : left.size().cols};
  const double in_b = b ? elements_of(open_matrix(runtime(), *b, of_b).size()) : 0;
  return elements_of(left.size()) + in_b >= many_elements;
}

}  // namespace outcore::job
