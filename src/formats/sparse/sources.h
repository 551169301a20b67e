/// The kinds of `EntrySource`, among which `open_entry_source` chooses.
#pragma once

#include "formats/npy_header.h"
#include "formats/sparse/entry_source.h"
#include "formats/sparse/line_format.h"

namespace outcore::sources {

using SourcePointer = std::unique_ptr<EntrySource>;

class Source : public EntrySource {
 public:
  const SparseHeader& header() const final { return header_; }
  int width() const final { return width_; }

 protected:
  /// Throws if the values are complex, and must be lengths.
  Source(const std::string& name, const SparseHeader& header, EntryValues values);
  bool lengths() const { return values_ == EntryValues::lengths; }

  SparseHeader header_;
  EntryValues values_;
  int width_;
};

/// Throws "`name`: `cause`".
[[noreturn]] void refuse(const std::string& name, const std::string& cause);
/// Throws unless `shape` is that of a matrix with sides below 2^31.
Extent checked_size(const std::string& name, const std::vector<Index>& shape);

/// One text file with a header that gives its size.
SourcePointer text_source(std::unique_ptr<const LineFormat> format, const SparseHeader& header,
                          EntryValues values);

SourcePointer open_market(std::shared_ptr<File> file, SparseRole role, EntryValues values);
bool is_dimacs_comment(std::string_view line);
bool is_dimacs_problem(std::string_view line);
SourcePointer open_dimacs(std::shared_ptr<File> file, EntryValues values);
SourcePointer open_dense(const std::shared_ptr<File>& file, SparseRole role, EntryValues values);
SourcePointer open_npz(const std::shared_ptr<File>& file, EntryValues values);
SourcePointer open_csr_folder(const std::filesystem::path& folder, EntryValues values,
                              const OpenFile& open);

struct EdgeFile {
  std::shared_ptr<File> file;
  bool is_text;
};
SourcePointer open_edge_list(const std::vector<EdgeFile>& files, EntryValues values);

}  // namespace outcore::sources
