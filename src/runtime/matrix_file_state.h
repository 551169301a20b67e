#pragma once

#include <filesystem>
#include <memory>
#include <variant>

#include "outcore/runtime.h"
#include "runtime/listing.h"
#include "runtime/open_array.h"

namespace outcore::detail {

/// The state behind a `MatrixFile`.
struct MatrixFileState {
  std::shared_ptr<Engine> engine;
  std::filesystem::path path;
  std::variant<OpenArray, Listing> header;
  ElementType type;
  Extent size;
  int dimensions = 2;
  bool is_description = false;
  bool described_positive_definite = false;

  const Listing* listing() const { return std::get_if<Listing>(&header); }

  Index first_index() const;
  /// What the file calls a row or a column.
  std::string name_of(Index index) const;
};

/// The format is told from the contents, not from the name.
MatrixFileState open_input(const std::shared_ptr<Engine>& engine, const Input& input,
                           const ExpectedShape& shape = {});
/// See `open_graph`.
std::pair<MatrixFileState, GraphReading> open_graph_input(const std::shared_ptr<Engine>& engine,
                                                          const Inputs& inputs,
                                                          const SourceRequest& request,
                                                          bool undirected);

}  // namespace outcore::detail
