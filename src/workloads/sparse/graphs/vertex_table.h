/// The table with a line for each vertex, which the graph algorithms write.
#pragma once

#include <filesystem>
#include <string>

namespace outcore::sparse {

/// A tab for a name that ends in `.tsv`, and otherwise a comma. Throws if the name promises a
/// format that is no such text.
char separator_for_table(const std::filesystem::path& path);

/// A vertex's name as a cell. One that a spreadsheet would run as a formula gets an apostrophe in
/// front, and so does one that looks as if it had got one.
std::string as_cell(std::string name);

}  // namespace outcore::sparse
