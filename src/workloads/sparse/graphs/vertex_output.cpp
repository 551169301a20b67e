#include "workloads/sparse/graphs/vertex_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "outcore/error.h"
#include "runtime/files.h"
#include "support/parse.h"
#include "support/units.h"
#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

namespace {

/// A tab for a name that ends in `.tsv`, and otherwise a comma. Throws if the name promises a
/// format that is no such text.
char separator_for_table(const std::filesystem::path& path) {
  constexpr std::array other_formats{
      ".npy",  ".npz",   ".mtx",  ".mat",     ".parquet", ".pq",   ".feather", ".arrow",  ".orc",
      ".avro", ".xls",   ".xlsx", ".ods",     ".h5",      ".hdf5", ".hdf",     ".nc",     ".zarr",
      ".json", ".jsonl", ".pkl",  ".pickle",  ".pt",      ".rds",  ".db",      ".sqlite", ".xml",
      ".html", ".gml",   ".gexf", ".graphml", ".dot",     ".png",  ".pdf",     ".zip",    ".tar",
      ".tgz",  ".bz2",   ".xz",   ".zst",     ".7z"};
  const std::string extension = extension_of(extension_of(path) == ".gz" ? path.stem() : path);
  if (std::ranges::find(other_formats, extension) == other_formats.end())
    return extension == ".tsv" ? '\t' : ',';
  throw Error(ErrorKind::bad_input, path.string() + ": this output is a table of text, not " +
                                        extension +
                                        "; name it .csv, .tsv or .csv.gz, or .npy for a vector");
}

/// A vertex's name as a cell. One that a spreadsheet would run as a formula gets an apostrophe in
/// front, and so does one that looks as if it had got one.
std::string as_cell(std::string name) {
  const std::size_t start = name.find_first_not_of('\'');
  if (start != std::string::npos &&
      std::string_view("=+-@\t").find(name[start]) != std::string::npos)
    name.insert(0, 1, '\'');
  // Quotes also tell many readers that 007 is no number, and that #tag is no comment.
  if (name.find_first_of(",;\t\"#") == std::string::npos &&
      name.find_first_of("0123456789.%' ") != 0)
    return name;
  std::string cell = "\"";
  for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

/// How the vertices lie in an array.
struct IdLayout {
  Scalar scalar = Scalar::int64;  ///< Of ids, or of the places that stand for names.
  Index longest_name = 1;
};

IdLayout layout_of_ids(const GraphJob& job) {
  IdLayout layout;
  if (!job.ids.list || job.vertices == 0) return layout;
  job.look_at_ids([&](const VertexNames& names) {
    for (Index vertex = 0; job.ids.is_text && vertex < job.vertices; ++vertex)
      layout.longest_name = std::max(layout.longest_name, std::ssize(names.text(vertex)));
    if (!job.ids.is_signed && names.number(job.vertices - 1) > INT64_MAX)
      layout.scalar = Scalar::uint64;
  });
  return layout;
}

/// Saves an array with an element, or a row of `width`, for each vertex. `fill(names, values,
/// vertex, to)` writes that of one.
template <class Fill>
void save_per_vertex(const GraphJob& job, Graph& graph, const Output& output, Scalar scalar,
                     std::optional<Index> width, const Array& values, Fill fill) {
  // A block is small beside the vertices' own arrays, and there are few enough for the plan.
  const Index row_bytes = width.value_or(1) * static_cast<Index>(bytes_of(scalar));
  const Index rows = std::max<Index>(std::max<Index>(512 * kib, job.vertices / 4) / row_bytes, 1);
  const Array array = job.runtime.array(
      scalar, width ? Cuts({job.vertices, *width}, {rows, *width}) : Cuts({job.vertices}, {rows}));
  graph.discard(array);
  for (Index n = 0; n < array.cuts().blocks(); ++n) {
    graph.task("list", write(array.block(n)), read(blocks_of(job.ids)), read(values.block(0)))
        .cpu([&job, fill, row_bytes, first = n * rows](
                 View<std::byte> to, Views<const std::uint64_t> list, View<const std::byte> of) {
          const VertexNames names(job.ids, list);
          for (Index row = 0; row < to.rows; ++row)
            fill(names, of.data, first + row, to.data + row * row_bytes);
        });
  }
  graph.save(array, output);
}

/// Levels, colours and vertices are all below 2^31.
std::int32_t integer_at(const std::byte* values, Index vertex) {
  return reinterpret_cast<const std::int32_t*>(values)[vertex];
}
double real_at(const std::byte* values, Index vertex) {
  return reinterpret_cast<const double*>(values)[vertex];
}

void save_values(const GraphJob& job, Graph& graph, const Array& values, bool are_vertices,
                 const IdLayout& layout) {
  const bool is_real = values.scalar() == Scalar::float64;
  const Scalar scalar = is_real ? Scalar::float64 : are_vertices ? layout.scalar : Scalar::int64;
  save_per_vertex(job, graph, *job.options.output, scalar, {}, values,
                  [=](const VertexNames& names, const std::byte* of, Index vertex, std::byte* to) {
                    if (is_real)
                      return (void)(*reinterpret_cast<double*>(to) = real_at(of, vertex));
                    const std::int64_t value = integer_at(of, vertex);
                    *reinterpret_cast<std::uint64_t*>(to) =
                        are_vertices ? names.number(value) : value;
                  });
}

void save_ids(const GraphJob& job, Graph& graph, const Array& values, const IdLayout& layout) {
  const Output& output = *job.options.vertices;
  if (!job.ids.is_text) {
    return save_per_vertex(job, graph, output, layout.scalar, {}, values,
                           [](const VertexNames& names, auto, Index vertex, std::byte* to) {
                             *reinterpret_cast<std::uint64_t*>(to) = names.number(vertex);
                           });
  }
  const Index width = layout.longest_name;
  save_per_vertex(job, graph, output, Scalar::uint8, width, values,
                  [width](const VertexNames& names, auto, Index vertex, std::byte* to) {
                    std::fill_n(to, width, std::byte{});
                    names.text(vertex).copy(reinterpret_cast<char*>(to), width);
                  });
}

}  // namespace

std::optional<Index> VertexNames::find(std::string_view id, Index vertices) const {
  const std::string_view digits = id.substr(id.starts_with('+') ? 1 : 0);
  std::optional<std::uint64_t> bits = parse_number<std::uint64_t>(digits);
  if (ids_.is_signed) bits = parse_number<std::int64_t>(digits);
  if (!bits && !ids_.is_text) return std::nullopt;
  const std::uint64_t flip = ids_.is_signed ? std::uint64_t{1} << 63U : 0;
  for (Index low = 0, high = vertices; low < high;) {
    const Index middle = low + (high - low) / 2;
    const auto order =
        ids_.is_text ? text(middle) <=> id : (number(middle) ^ flip) <=> (*bits ^ flip);
    if (order == 0) return middle;
    order < 0 ? low = middle + 1 : high = middle;
  }
  return std::nullopt;
}

std::string VertexNames::operator()(Index vertex) const {
  if (ids_.is_text) return std::string(text(vertex));
  return ids_.is_signed ? std::to_string(static_cast<std::int64_t>(number(vertex)))
                        : std::to_string(number(vertex));
}

std::string VertexNames::shown(Index vertex) const { return without_controls((*this)(vertex)); }

std::string VertexNames::cell(Index vertex) const {
  return ids_.is_text ? as_cell((*this)(vertex)) : (*this)(vertex);
}

VertexOutput::VertexOutput(Runtime& runtime, const GraphOptions& options) {
  const std::optional<Output>& output = options.output;
  if (output && !takes_any_array(runtime, *output)) {
    separator_ = separator_for_table(*output->path());
    table_.emplace(runtime, *output->path());
  }
  if (!options.vertices) return;
  const std::string name = options.vertices->name();
  if (!takes_any_array(runtime, *options.vertices))
    throw Error(ErrorKind::bad_input, name + ": the vertices are an array; name their file .npy");
  if (output && output->path() != nullptr && options.vertices->path() != nullptr &&
      identity_of(*output->path()) == identity_of(*options.vertices->path()))
    throw Error(ErrorKind::bad_input, name + ": it cannot hold both the values and the vertices");
}

void VertexOutput::refuse_lost_ids(const GraphJob& job) const {
  if (!job.options.output || table_ || job.options.vertices || job.vertices == 0) return;
  bool count_from_zero = !job.ids.list && job.ids.first == 0;
  if (job.ids.list && !job.ids.is_text) {
    job.look_at_ids([&](const VertexNames& names) {
      const auto last = static_cast<std::uint64_t>(job.vertices - 1);
      count_from_zero = names.number(0) == 0 && names.number(job.vertices - 1) == last;
    });
  }
  if (count_from_zero) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the vertices of {} are not 0 to {}, so a vector would not show "
                          "whose each value is; give --vertices FILE too, or write a .csv file",
                          job.options.output->name(), job.file.name, job.vertices - 1));
}

void VertexOutput::write(const GraphJob& job, const char* column, const Array& values,
                         bool are_vertices) const {
  const bool has_vector = job.options.output && !table_;
  if (table_) write_table(job, column, values, are_vertices);
  if (has_vector || job.options.vertices) {
    const IdLayout layout = layout_of_ids(job);
    job.run("writing", [&](Graph& graph) {
      if (has_vector) save_values(job, graph, values, are_vertices, layout);
      if (job.options.vertices) save_ids(job, graph, values, layout);
    });
  }
  if (!table_) return;
  job.runtime.check_stop();
  table_->publish();
}

void VertexOutput::write_table(const GraphJob& job, const char* column, const Array& values,
                               bool are_vertices) const {
  const bool is_real = values.scalar() == Scalar::float64;
  const auto write_lines = [&](Views<const std::uint64_t> list, View<const std::byte> of) {
    const VertexNames names(job.ids, list);
    std::string text = fmt::format("vertex{}{}\n", separator_, column);
    for (Index vertex = 0; vertex < job.vertices; ++vertex) {
      text.append(names.cell(vertex)).append(1, separator_);
      text += is_real        ? fmt::to_string(real_at(of.data, vertex))
              : are_vertices ? names.cell(integer_at(of.data, vertex))
                             : std::to_string(integer_at(of.data, vertex));
      text += '\n';
      if (text.size() < 32 * kib) continue;
      job.runtime.check_stop();
      table_->append(text);
      text.clear();
    }
    table_->append(text);
  };
  job.run("writing", [&](Graph& graph) {
    graph.task("names", read(blocks_of(job.ids)), read(values.block(0))).for_host().io(write_lines);
  });
}

}  // namespace outcore::sparse
