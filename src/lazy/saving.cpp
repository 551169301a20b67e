#include "lazy/saving.h"

#include <algorithm>

#include "lazy/copying.h"
#include "lazy/small.h"
#include "runtime/block_groups.h"
#include "runtime/internals.h"
#include "runtime/sink_output.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

using Take = std::function<void(Index, Block<std::byte>)>;

/// A result, and the cuts in which its target takes it.
struct Delivery {
  Product product;
  Cuts cuts;
  std::function<void()> finish = {};  ///< Adds the tasks that follow its pass.
};

/// The tile nearest to the natural one that consists of the sink's chunks, or holds whole runs.
Shape tile_for_sink(Stages& stages, const Expression& x, const ArrayInfo& sink) {
  const Shape natural = stages.natural_tile(x);
  const Shape granule = granule_of(sink, stages.grain());
  bool suits = true;
  for (std::size_t a = 0; a < x.axes(); ++a) {
    const bool fits =
        sink.chunk.empty() ? 2 * natural[a] > granule[a] : natural[a] % granule[a] == 0;
    suits = suits && (fits || natural[a] >= x.shape()[a]);
  }
  return suits ? natural : stages.tile_with(x, granule, stages.grain().tile_bytes);
}

Take save_to(Emitter& emitter, const std::shared_ptr<ArraySink>& sink, const Cuts& cuts) {
  detail::GraphBuilder& builder = detail::Internals::of(emitter.graph);
  const auto output = std::make_shared<detail::SinkOutput>(builder.engine, sink);
  builder.outputs.push_back(output);
  const std::uint64_t workspace = detail::workspace_for(sink->info(), 2 * emitter.grain.tile_bytes);
  const auto shared = std::make_shared<const Cuts>(cuts);
  return [&emitter, &builder, to = output.get(), shared, workspace](Index number,
                                                                    Block<std::byte> block) {
    const FileCost cost = to->sink().cost(shared->part(number));
    emitter.graph.task("save", read(block), scratch<std::byte>(static_cast<Index>(workspace)))
        .flops(cost.flops)
        .near(emitter.position)
        .on_workers(cost.flops > 0)
        .io(
            [to, shared, number](View<const std::byte> view, std::span<std::byte> buffer) {
              const Piece piece =
                  piece_at(shared->part(number), view.data, to->sink().info().scalar);
              to->write(piece.part, {&piece, 1}, buffer);
            },
            0, cost.bytes, cost.requests);
    to->claim(builder, builder.last_task());
  };
}

Take copy_to(Emitter& emitter, const Array& array) {
  return [&emitter, array](Index number, Block<std::byte> block) {
    const Index bytes = product_of(array.cuts().part(number).size) * element_bytes(array.scalar());
    emitter.graph.task("copy", read(block), write(array.block(number)))
        .near(emitter.position)
        .cpu([bytes](View<const std::byte> from, View<std::byte> to) {
          std::copy_n(from.data, bytes, to.data);
        });
  };
}

Delivery delivery_of(Stages& stages, const Expression& x, const Assignment& assignment,
                     bool writes_memory, std::vector<std::function<void()>>& after_run) {
  Emitter& emitter = stages.emitter();
  Delivery delivery{Product{x}, {x.shape(), stages.natural_tile(x)}};
  ArrayInfo info{"<result>", x.shape(), x.scalar(), delivery.cuts.tile()};
  if (const auto* memory = std::get_if<std::span<std::byte>>(&assignment.target)) {
    if (writes_memory) {
      delivery.product.memory = memory->data();
    } else {
      delivery.product.take = save_to(emitter, memory_sink(info, memory->data()), delivery.cuts);
    }
    return delivery;
  }
  const auto& output = std::get<Output>(assignment.target);
  if (Array* result = output.array()) {
    const Array array = emitter.runtime.array(x.scalar(), delivery.cuts);
    delivery.product.take = copy_to(emitter, array);
    after_run.emplace_back([result, array] { *result = array; });
    return delivery;
  }
  info.name = output.name();
  if (const auto sink = detail::sink_for(*detail::Engine::of(emitter.runtime), output, info)) {
    if (x.size() > 0) delivery.cuts = Cuts(x.shape(), tile_for_sink(stages, x, sink->info()));
    delivery.product.take = save_to(emitter, sink, delivery.cuts);
    return delivery;
  }
  // Text is written from whole columns of tiles.
  const Array array = emitter.temporary(x.scalar(), delivery.cuts);
  delivery.product.take = copy_to(emitter, array);
  delivery.finish = [&emitter, array, output] { emitter.graph.save(array, output); };
  return delivery;
}

std::function<void()> all_of(std::vector<std::function<void()>> functions) {
  return [functions = std::move(functions)] {
    for (const auto& function : functions) function();
  };
}

}  // namespace

std::function<void()> add_results(Stages& stages, Terms& terms, const OpenInputs& inputs,
                                  const std::vector<Assignment>& assignments) {
  std::map<Terms::Level, std::vector<const Assignment*>> levels;
  for (const Assignment& each : assignments)
    levels[terms.level_of_result(terms.of(each.value))].push_back(&each);
  std::vector<std::function<void()>> after_run;
  for (const auto& [level, own] : levels) {
    std::map<std::pair<Shape, Shape>, std::vector<Product>> passes;
    std::vector<std::function<void()>> after_passes;
    for (const Assignment* each : own) {
      const Expression& x = terms.of(each->value).value;
      Delivery delivery = delivery_of(stages, x, *each, inputs.writes_memory(), after_run);
      if (x.size() > 0) passes[{x.shape(), delivery.cuts.tile()}].push_back(delivery.product);
      if (delivery.finish) after_passes.push_back(delivery.finish);
    }
    for (const auto& [cuts, products] : passes) {
      // Each has its own block in every task, so a few share a pass.
      constexpr std::size_t most = 4;
      for (std::size_t n = 0; n < products.size(); n += most) {
        const auto some = std::span(products).subspan(n, std::min(most, products.size() - n));
        stages.add_pass({some.begin(), some.end()}, {cuts.first, cuts.second}, level);
      }
    }
    all_of(std::move(after_passes))();
  }
  return all_of(std::move(after_run));
}

std::function<void()> keep_small_results(Stages& stages, const Terms& terms, Index bytes) {
  std::vector<std::function<void()>> after_run;
  // The last terms stand for the most work.
  for (auto each = terms.first_terms().rbegin(); each != terms.first_terms().rend(); ++each) {
    const Term& term = **each;
    const Expression& x = term.value;
    const auto stored = stages.stored().find(term.number);
    if ((!term.definition.as<Reducing>() && !term.definition.as<Applying>()) ||
        bytes_in(x) > bytes || stored == stages.stored().end() || !stored->second.is_complete())
      continue;
    bytes -= bytes_in(x);
    stages.graph().reserve(bytes_in(x));
    const Holding held(x.scalar(), x.shape(), Holding::Purpose::kept);
    const Blocks& blocks = stored->second;
    const Take save =
        save_to(stages.emitter(), memory_sink({"<result>", x.shape(), x.scalar()}, held.data),
                blocks.cuts());
    for (Index n = 0; n < blocks.cuts().blocks(); ++n) save(n, blocks[n]);
    after_run.emplace_back([&term, held] {
      for (const Expression& original : term.originals) remember(original, held.elements);
    });
  }
  return all_of(std::move(after_run));
}

}  // namespace outcore::lazy
