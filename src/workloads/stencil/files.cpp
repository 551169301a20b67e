#include "workloads/stencil/files.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/files.h"
#include "workloads/stencil/stepper.h"

namespace outcore::stencil {
namespace {

constexpr Index most_pixels_across = 2048;

ArrayPart part_of(const Program& program, const Variable& variable, const Box& box) {
  const auto if_family = [&](Index value) {
    return variable.is_family ? std::optional(value) : std::nullopt;
  };
  return {program.in_file(box.begin, if_family(0)),
          program.in_file(box.size(), if_family(static_cast<Index>(variable.members)))};
}

Index bytes_of(const Program& program, const Variable& variable, const Box& box) {
  return box.cells() * static_cast<Index>(variable.members) * program.element_bytes();
}

/// Copies between `blocks` and `dense`, which holds `box` in the order of the file, member after
/// member.
template <class Byte>
void exchange(const Program& program, const Variable& variable, const Partition& partition,
              const Box& box, Views<Byte> blocks, std::byte* dense) {
  const Cell strides = strides_of(box.size(), program.order);
  with_real(program, [&]<class T>(T) {
    Patch(partition, box).for_each_fragment(box, [&](const Fragment& fragment) {
      for (Index member = 0; member < static_cast<Index>(variable.members); ++member) {
        T* there = reinterpret_cast<T*>(dense) + member * box.cells() +
                   dot(fragment.box.begin - box.begin, strides);
        const Index offset = fragment.offset + member * fragment.member_stride;
        if constexpr (std::is_const_v<Byte>) {
          const auto* here = reinterpret_cast<const T*>(blocks[fragment.block].data) + offset;
          copy_cells(fragment.box.size(), here, fragment.strides, there, strides);
        } else {
          T* here = reinterpret_cast<T*>(blocks[fragment.block].data) + offset;
          copy_cells<T>(fragment.box.size(), there, strides, here, fragment.strides);
        }
      }
    });
  });
}

/// Every `stride`-th cell along each axis of the grid, or of its middle slice.
struct Sampling {
  explicit Sampling(const Program& program) : cells(program.grid()), order(program.order) {
    const Index middle = program.size[order[0]] / 2;
    if (program.dimensions == 3) cells = cells.with(order[0], middle, middle + 1);
    stride =
        ceil_div(std::max({cells.length(0), cells.length(1), cells.length(2)}), most_pixels_across);
    pixels = Tiles(cells.size(), {stride, stride, stride}).counts();
  }

  std::vector<Index> shape() const {
    return {pixels[order[0]] * pixels[order[1]], pixels[order[2]]};
  }
  /// The pixels that show cells of `box`.
  Box within(const Box& box) const {
    Box found = box & cells;
    for (std::size_t a = 0; a < axes; ++a) {
      found = found.with(a, ceil_div(found.begin[a] - cells.begin[a], stride),
                         ceil_div(found.end[a] - cells.begin[a], stride));
    }
    return found;
  }
  Cell cell_of(const Cell& pixel) const {
    return cells.begin + Cell{pixel[0] * stride, pixel[1] * stride, pixel[2] * stride};
  }

  Box cells;
  Order order;
  Index stride;
  Cell pixels;
};

ArrayOutput::Contents contents_of(const Program& program, const Variable& variable,
                                  const Output& output, const Shape* shape) {
  if (!is_picture(output.name())) {
    ArrayOutput::Contents contents{variable.name, program.shape_of(variable), program.precision,
                                   variable.is_family};
    if (shape != nullptr)
      contents.tile =
          part_of(program, variable, Box{{}, shape->tile}.with(0, 0, shape->slice)).size;
    return contents;
  }
  if (!variable.is_family) return {variable.name, Sampling(program).shape(), program.precision};
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: \"{}\" is a family, and a picture shows one field; set one in a stage",
                  output.name(), variable.name));
}

}  // namespace

void load_variable(Graph& graph, const Job& job, std::size_t number, const Store& store) {
  const Program& program = job.setting.program;
  const Variable& variable = program.variables[number];
  if (store.array()) return variable.file->load_finite(graph, store.array());
  const Shape& shape = job.setting.shape;
  const Partition& partition = job.setting.partitions[number];
  const Tiles tiles(variable.size, shape.tile);
  for (Index n = 0; n < tiles.count(); ++n) {
    for (Index at = tiles[n].begin[0]; at < tiles[n].end[0]; at += shape.slice) {
      const Box box = tiles[n] & tiles[n].with(0, at, at + shape.slice);
      Blocks blocks;
      store.append_blocks(Patch(partition, box), blocks);
      const FileCost cost = variable.file->cost(part_of(program, variable, box));
      // A single block is in the order of the file already.
      const Index copied = blocks.size() > 1 ? bytes_of(program, variable, box) : 0;
      graph
          .task("load", write(std::move(blocks)),
                scratch<std::byte>(variable.file->workspace_bytes()), scratch<std::byte>(copied))
          .near(job.position_of(tiles, n))
          .io(
              [&program, &variable, &partition, box](
                  Views<std::byte> to, std::span<std::byte> staging, std::span<std::byte> dense) {
                variable.file->read(part_of(program, variable, box), program.precision,
                                    to.size() > 1 ? dense.data() : to[0].data, staging);
                if (to.size() > 1) exchange(program, variable, partition, box, to, dense.data());
              },
              cost.bytes, 0, cost.requests);
    }
  }
}

FieldOutput::FieldOutput(Runtime& runtime, const Program& program, std::size_t variable,
                         const Output& output, const Shape* shape)
    : program_(program),
      variable_(variable),
      file_(runtime, output, contents_of(program, program.variables[variable], output, shape)) {
  if (!is_picture(output.name())) return;
  picture_ = equal_blocks(runtime, 1, 1,
                          Box{{}, Sampling(program).pixels}.cells() * program.element_bytes());
}

void FieldOutput::save(Graph& graph, const Box& box, const Partition& partition,
                       const Store& store) const {
  const Variable& variable = program_.variables[variable_];
  Blocks blocks;
  store.append_blocks(Patch(partition, box), blocks);
  if (!picture_) {
    const ArrayPart part = part_of(program_, variable, box);
    const FileCost cost = file_.cost(part);
    const Index copied = blocks.size() > 1 ? bytes_of(program_, variable, box) : 0;
    graph
        .task("save", read(std::move(blocks)), scratch<std::byte>(copied),
              update(file_.blocks(part)))
        .into(file_)
        .io(
            [this, &variable, &partition, box](Views<const std::byte> from,
                                               std::span<std::byte> dense, Views<std::byte> to) {
              if (from.size() > 1) exchange(program_, variable, partition, box, from, dense.data());
              file_.write(part_of(program_, variable, box),
                          from.size() > 1 ? dense.data() : from[0].data, to);
            },
            0, cost.bytes, cost.requests / 16 + cost.bytes / ArrayFile::staging_bytes);
    return;
  }
  if (Sampling(program_).within(box).empty()) return;
  graph.task("sample", update((*picture_)(0, 0)), read(std::move(blocks)))
      .touches(0)
      .cpu([this, &partition, box](View<std::byte> picture, Views<const std::byte> from) {
        const Sampling sampling(program_);
        const Index bytes = program_.element_bytes();
        Patch(partition, box).for_each_fragment(box, [&](const Fragment& fragment) {
          for_each_cell(sampling.within(fragment.box), [&](const Cell& pixel) {
            const Index at = fragment.offset +
                             dot(sampling.cell_of(pixel) - fragment.box.begin, fragment.strides);
            std::copy_n(
                from[fragment.block].data + at * bytes, bytes,
                picture.data + dot(pixel, strides_of(sampling.pixels, sampling.order)) * bytes);
          });
        });
      });
}

void FieldOutput::finish(Graph& graph) const {
  if (!picture_) return file_.finish(graph);
  constexpr double work_per_pixel = 2000;
  const ArrayPart whole{{0, 0}, Sampling(program_).shape()};
  graph.discard(*picture_);
  graph.task("draw", read((*picture_)(0, 0)))
      .flops(work_per_pixel * static_cast<double>(whole.size[0] * whole.size[1]))
      .into(file_)
      .io(
          [this](View<const std::byte> picture) {
            file_.write({{0, 0}, Sampling(program_).shape()}, picture.data);
          },
          0, file_.cost(whole).bytes);
}

}  // namespace outcore::stencil
