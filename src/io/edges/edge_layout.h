/// Finds from its first lines how a text file lists edges, and what it says of itself.
#pragma once

#include "io/edges/edge_header.h"
#include "io/entries/entry_source.h"

namespace outcore::sources {

struct EdgeLayout {
  char separator = ' ';  ///< See `Cells`.
  EdgeColumns columns;
  bool has_header = false;
  std::string repeated_header;  ///< Parts that were joined end to end have this line inside.
  bool has_names = false;
  bool is_bipartite = false;    ///< So each end has ids of its own.
  bool has_attributes = false;  ///< See `attributes.h`.
  std::string value_key;        ///< Among those attributes.
  /// The columns of the header, or else the leading numbers of the first edge. A line has no more
  /// numbers than that, unless this is 0.
  std::size_t width = 0;
  bool refuses_fewer = false;
  bool lacks_third_column = false;  ///< In its first lines, and it has no header.
  bool may_split_values = false;    ///< `1,2,0,5` may have a decimal comma.
  GraphTraits traits;
  TextPosition body;
  bool compressed = false;
  std::uint64_t edges = 0;  ///< A guess.

  /// The rest are doubts that only the end of the file settles.
  SampleLine first_row;
  /// If the first line gave sizes, the file would have one of these numbers of edges below it.
  std::vector<std::uint64_t> counts_as_sizes;
  /// The first line's vertices, if it would be a header should no other edge have them.
  /// A repeat of the whole line is no other edge.
  std::vector<std::string> names_as_header;
  /// From a comment.
  std::uint64_t claimed_edges = 0;
  std::uint64_t line_of_claim = 0;
};

/// Throws if the file is no edge list, or leaves in doubt how it is meant.
EdgeLayout find_edge_layout(const File& file, const TextSample& sample,
                            const SourceRequest& request);

/// Whether its first comment is like `% sym unweighted`.
bool is_konect(const TextSample& sample);

/// Whether a line that looks like a comment could also be an edge from a name such as `#tag`.
bool may_be_edge(std::string_view comment, const EdgeLayout& layout);
[[noreturn]] void refuse_as_comment(const LinePlace& place, std::string_view line);

}  // namespace outcore::sources
