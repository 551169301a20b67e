#include "runtime/matrix_file_state.h"

#include <fmt/ranges.h>

#include "io/npy/header.h"
#include "io/npz/zip_directory.h"
#include "runtime/description.h"

namespace outcore {
namespace {

std::optional<detail::Description> description_in(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? std::nullopt : detail::Description::parse(path);
}

detail::MatrixFileState listed(const detail::Listing& listing) {
  const SparseHeader& header = listing.source->header();
  return {listing.input->engine, listing.input->name, listing,
          header.type,           listing.size,        header.is_vector ? 1 : 2};
}

/// Null unless it is a `.npy` file.
std::shared_ptr<File> npy_file_at(detail::Engine& engine, const std::filesystem::path& path) {
  std::shared_ptr<File> file = is_folder(path) ? nullptr : engine.open_input(path);
  return file && !sources::starts_as_zip(*file) && starts_as_npy(*file) ? file : nullptr;
}

/// A dense array is read part by part, which takes less time and memory than its entries do.
bool has_own_reader(detail::Engine& engine, const Input& input) {
  if (input.path() == nullptr) return input.source() != nullptr || input.array() != nullptr;
  return detail::is_array_store(*input.path()) || npy_file_at(engine, *input.path()) != nullptr;
}

/// Whether it is an `Array` that can only be a matrix of lengths, and so needs no snapshot.
bool is_plain_adjacency(const Input& input, const GraphInput& how, bool undirected) {
  if (input.array() == nullptr || how.unweighted || !how.columns.empty()) return false;
  const std::vector<Index>& shape = input.array()->shape();
  const bool is_no_edge_list = shape.size() == 2 && shape[0] == shape[1] && shape[0] > 3;
  return !(undirected && how.directed) &&
         (how.format == GraphFormat::matrix ||
          (how.format == GraphFormat::automatic && is_no_edge_list));
}

detail::MatrixFileState as_matrix(const std::shared_ptr<detail::Engine>& engine,
                                  const detail::OpenArray& array) {
  const ArrayInfo& info = array.info;
  if (info.shape.empty() || info.shape.size() > 2) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: its shape ({}) has {} dimensions; a matrix or a vector is needed",
                            info.name, fmt::join(info.shape, ", "), info.shape.size()));
  }
  const Extent size{info.shape[0], info.shape.size() == 2 ? info.shape[1] : 1};
  return {engine, info.name,
          array,  element_type_of(info.scalar),
          size,   static_cast<int>(info.shape.size())};
}

}  // namespace

detail::MatrixFileState detail::open_input(const std::shared_ptr<Engine>& engine,
                                           const Input& input, const ExpectedShape& shape) {
  const auto as_listing = [&] {
    return listed(
        Listing(std::make_shared<SparseInput>(engine, input, SourceRequest{.shape = shape})));
  };
  if (input.sparse() != nullptr || input.table() != nullptr) return as_listing();
  if (input.path() == nullptr || is_array_store(*input.path()))
    return as_matrix(engine, open_array(*engine, input));
  const std::filesystem::path& path = *input.path();
  if (const auto described = description_in(path)) {
    MatrixFileState state =
        as_matrix(engine, as_open_array(raw_source(path, nullptr, described->array)));
    state.is_description = true;
    state.described_positive_definite = described->positive_definite;
    return state;
  }
  const std::shared_ptr<File> file = npy_file_at(*engine, path);
  return file ? as_matrix(engine, open_npy(file)) : as_listing();
}

std::pair<detail::MatrixFileState, GraphReading> detail::open_graph_input(
    const std::shared_ptr<Engine>& engine, const Inputs& inputs, const SourceRequest& request,
    bool undirected) {
  if (inputs.size() == 1 && inputs[0].path() != nullptr && description_in(*inputs[0].path()))
    return {open_input(engine, inputs[0]), {"description", {}, undirected, ""}};
  if (inputs.size() == 1 && is_plain_adjacency(inputs[0], request.input, undirected))
    return {open_input(engine, inputs[0]),
            {"dense matrix", {}, undirected, GraphTraits{}.origin_of_values}};
  const auto input = std::make_shared<const SparseInput>(engine, inputs, request, undirected);
  if (!input->source->header().is_graph && !request.input.unweighted &&
      has_own_reader(*engine, inputs[0]))
    return {open_input(engine, inputs[0]), input->reading};
  Listing listing(input);
  listing.find_vertices();
  return {listed(listing), input->reading};
}

Index detail::MatrixFileState::first_index() const {
  return listing() != nullptr ? listing()->source->header().first_index : 0;
}

std::string detail::MatrixFileState::name_of(Index index) const {
  if (listing() != nullptr && listing()->ids) return listing()->ids->name_of(index);
  return std::to_string(index + first_index());
}

}  // namespace outcore
