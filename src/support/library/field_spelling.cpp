/// Spells the options in a message as the fields that a C++ program sets. Only `liboutcore.so` has
/// this file: the command and the Python package take the library's objects without it.

#include <algorithm>
#include <array>
#include <string_view>

#include "outcore/error.h"

namespace outcore {
namespace {

struct Spelling {
  std::string_view option;
  std::string_view field;
};

/// The first that fits is taken. An option that is not here has its field's name, but for hyphens.
constexpr std::array irregular{
    Spelling{"--precision single", "precision = Precision::float32"},
    Spelling{"--precision double", "precision = Precision::float64"},
    Spelling{"--precision mixed", "mixed_precision"},
    Spelling{"--method cholesky", "method = Method::cholesky"},
    Spelling{"--method lu", "method = Method::lu"},
    Spelling{"--method ldlt", "method = Method::ldlt"},
    Spelling{"--method sparse", "method = Method::sparse"},
    Spelling{"--method cg", "method = Method::cg"},
    Spelling{"--method bicgstab", "method = Method::bicgstab"},
    Spelling{"--method gmres", "method = Method::gmres"},
    Spelling{"--method minres", "method = Method::minres"},
    Spelling{"--preconditioner amg", "preconditioner = Preconditioner::amg"},
    Spelling{"--preconditioner jacobi", "preconditioner = Preconditioner::jacobi"},
    Spelling{"--format edges", "format = GraphFormat::edges"},
    Spelling{"--format names", "format = GraphFormat::names"},
    Spelling{"--format edge-rows", "format = GraphFormat::edge_rows"},
    Spelling{"--format adjlist", "format = GraphFormat::adjacency_list"},
    Spelling{"--format metis", "format = GraphFormat::metis"},
    Spelling{"--format matrix", "format = GraphFormat::matrix"},
    Spelling{"--tol", "tolerance"},
    Spelling{"--set", "settings"},
    Spelling{"--in", "inputs"},
    Spelling{"--out", "outputs"},
};

constexpr std::string_view regular =
    " alone amplitudes columns damping depth device device-memory directed distance dry-run every "
    "expect first-step format gpus keep-unconverged max-iterations max-turns memory method modes "
    "no-zero-edges observable pivoting precision preconditioner restart scratch shots source state "
    "steps "
    "threads tile top undirected unweighted vertices x0 zero-edges "
    "angles arc center center-row detector-distance filter flat flat-level iterations "
    "line-integrals pixel radians size slices source-distance truncated voxel ";

/// The length of the word that starts `text`. It takes in the rest of a file's name.
std::size_t word_length(std::string_view text) {
  const std::size_t end = std::min(text.find_first_of(" ,;:)\n"), text.size());
  return end > 0 && text[end - 1] == '.' ? end - 1 : end;
}

/// Appends the field for the option that starts `text`, and returns that option's length, or 0.
std::size_t append_field(std::string_view text, std::string& to) {
  for (const auto& [option, field] : irregular) {
    if (!text.starts_with(option) || word_length(text.substr(option.size())) > 0) continue;
    to.append("`").append(field).append("`");
    return option.size();
  }
  std::string name(text.substr(2, word_length(text.substr(2))));
  if (regular.find(" " + name + " ") == std::string_view::npos) return 0;
  std::ranges::replace(name, '-', '_');
  to.append("`").append(name).append("`");
  return 2 + name.size();
}

/// A message shows what it has read either in quotes, or on lines of their own. Those stay.
std::string spell_as_fields(const std::string& message) {
  const std::string_view line = std::string_view(message).substr(0, message.find('\n'));
  std::string spelled;
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size();) {
    const bool may_be_option = !is_quoted && line.substr(at).starts_with("--") &&
                               (at == 0 || line[at - 1] == ' ' || line[at - 1] == '(');
    const std::size_t taken = may_be_option ? append_field(line.substr(at), spelled) : 0;
    if (taken == 0) {
      is_quoted = is_quoted != (line[at] == '"');
      spelled += line[at];
    }
    at += std::max<std::size_t>(taken, 1);
  }
  return spelled.append(message, line.size());
}

[[gnu::constructor]] void spell_for_cpp() { detail::respell_options = spell_as_fields; }

}  // namespace
}  // namespace outcore
