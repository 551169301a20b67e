#include "workloads/stencil/points.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "outcore/error.h"
#include "outcore/graph.h"

namespace outcore::stencil {
namespace {

Box corners_of(const Program& program, const Operation& operation) {
  Box corners{{}, {1, 1, 1}};
  for (std::size_t a = 0; a < axes && operation.kind == Operation::Kind::inject; ++a) {
    if (operation.positions.may_lie_between(a, program.size[a])) corners.end[a] = 2;
  }
  return corners;
}

Index count_of(const Program& program, const Operation& operation) {
  if (!operation.is_at_points()) return 0;
  return operation.positions.count() * corners_of(program, operation).cells();
}

std::vector<double> read_rows(Runtime& runtime, const Program& program, const ArrayFile& file) {
  const ArrayPart whole{{0, 0}, file.shape()};
  std::vector<double> rows(static_cast<std::size_t>(whole.size[0] * whole.size[1]));
  if (is_plain(file)) {
    file.read(whole, Precision::float64, rows.data());
    return rows;
  }
  Graph graph(runtime);
  graph.reserve(rows.size() * sizeof(double) + count_points(program) * sizeof(Point));
  graph.task("points", read(file.blocks(whole)), scratch<std::byte>(file.workspace_bytes()))
      .for_host()
      .io(
          [&](Views<const std::byte> blocks, std::span<std::byte> staging) {
            file.read(whole, Precision::float64, rows.data(), staging, blocks);
          },
          file.cost(whole).bytes);
  graph.plan().run();
  return rows;
}

template <class Visit>
void for_each_position(Runtime& runtime, const Program& program, const Positions& positions,
                       const Visit& visit) {
  std::array<double, axes> at{};
  if (!positions.file) {
    const Order& order = program.order;
    const Cell& counts = positions.counts;
    const Box in_file{{}, {counts[order[0]], counts[order[1]], counts[order[2]]}};
    return for_each_cell(in_file, [&](const Cell& cell) {
      for (std::size_t n = 0; n < axes; ++n)
        at[order[n]] = positions.first[order[n]] + static_cast<double>(cell[n]);
      visit(at);
    });
  }
  const std::size_t width = program.dimensions;
  const std::vector<double> rows = read_rows(runtime, program, *positions.file);
  for (std::size_t row = 0; row < rows.size() / width; ++row) {
    const auto given = std::span(rows).subspan(row * width, width);
    for (std::size_t n = 0; n < width; ++n) {
      at[program.axis(n)] = given[n];
      const Index last = program.size[program.axis(n)] - 1;
      if (given[n] >= 0 && given[n] <= static_cast<double>(last)) continue;
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}: row {} (counting from 0) is ({}), outside the grid, where {} "
                              "runs from 0 to {}; positions are in cells",
                              positions.file->path().string(), row, fmt::join(given, ", "),
                              "ijk"[n], last));
    }
    visit(at);
  }
}

}  // namespace

PointRange points_of(const Program& program, std::size_t operation) {
  PointRange range{0, count_of(program, program.operations[operation])};
  for (std::size_t n = 0; n < operation; ++n)
    range.first += count_of(program, program.operations[n]);
  return range;
}

Index count_points(const Program& program) {
  Index count = 0;
  for (const Operation& operation : program.operations) count += count_of(program, operation);
  return count;
}

std::vector<Point> locate_points(Runtime& runtime, const Program& program) {
  std::vector<Point> points;
  points.reserve(static_cast<std::size_t>(count_points(program)));
  for (const Operation& operation : program.operations) {
    if (!operation.is_at_points()) continue;
    const auto first = std::ssize(points);
    Index number = 0;
    for_each_position(
        runtime, program, operation.positions, [&](const std::array<double, axes>& at) {
          Point point{0, number++, {}};
          for (std::size_t a = 0; a < axes; ++a) {
            point.cell = point.cell * program.size[a] + static_cast<Index>(at[a]);
            point.shares[a] = at[a] - std::floor(at[a]);
          }
          if (operation.kind == Operation::Kind::record) return points.push_back(point);
          for_each_cell(corners_of(program, operation), [&](const Cell& corner) {
            const double weight = weight_of(point, corner);
            const Index step = weight != 0 ? dot(corner, strides_of(program.size)) : 0;
            points.push_back({point.cell + step, point.number, {weight}});
          });
        });
    std::sort(points.begin() + first, points.end(), [](const Point& a, const Point& b) {
      return std::pair(a.cell, a.number) < std::pair(b.cell, b.number);
    });
  }
  return points;
}

}  // namespace outcore::stencil
