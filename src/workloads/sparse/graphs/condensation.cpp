#include "workloads/sparse/graphs/condensation.h"

namespace outcore::sparse {

Condensation::Condensation(const GraphJob& job, Vertex capacity, std::byte* block,
                           std::span<Vertex> workspace)
    : job_(job),
      vertices_(static_cast<Vertex>(job.vertices)),
      capacity_(capacity),
      totals_(*reinterpret_cast<Totals*>(block)),
      nodes_(reinterpret_cast<Node*>(block + 64)),
      links_(reinterpret_cast<Link*>(nodes_ + vertices_)),
      stack_(workspace.data()),
      cursors_(workspace.data() + workspace.size() / 2) {}

void Condensation::start() {
  totals_ = {1, 0, false, false};
  std::fill_n(nodes_, vertices_, Node{flag | 1U, flag | 1U, 0});
}

void Condensation::add(const Piece& piece, const Edges& edges) {
  constexpr std::ptrdiff_t lead = 32;
  const Vertex* last = edges.indices() + piece.entries - 1;
  for (Index row = 0; row < piece.rows; ++row) {
    const auto vertex = static_cast<Vertex>(piece.row + row);
    for (const Vertex& other : neighbours(edges, row)) {
      if (is_full()) contract(Keep::longest);
      Vertex tail = vertex;
      Vertex head = other;
      if (totals_.has_contracted) {
        __builtin_prefetch(nodes_ + (&other)[std::min(lead, last - &other)]);
        if (nodes_[other].mark < nodes_[vertex].mark) continue;
        tail = root_of(vertex);
        head = root_of(other);
      }
      if (tail == head) continue;
      const Vertex link = totals_.freed != 0
                              ? std::exchange(totals_.freed, links_[totals_.freed].next)
                              : totals_.used++;
      links_[link] = {head, std::exchange(nodes_[tail].first, link)};
      totals_.has_kept = true;
    }
  }
}

bool Condensation::end_pass() {
  if (!std::exchange(totals_.has_kept, false)) return true;
  const bool has_all_edges = !totals_.has_contracted;
  contract(has_all_edges ? Keep::none : Keep::all);
  return has_all_edges;
}

void Condensation::contract(Keep keep) {
  totals_.has_contracted = true;
  const std::span nodes(nodes_, vertices_);
  for (Node& node : nodes) node.mark = node.leader < flag ? flag : 0;
  for (Vertex vertex = 0, index = 1; vertex < vertices_; ++vertex) {
    if (nodes[vertex].mark == 0) search_from(vertex, index, keep);
  }
  // A leader is less than those that it leads, so it has had its turn.
  for (Node& node : nodes) {
    if (node.leader >= flag) continue;
    node.leader = root_of(node.leader);
    node.mark = nodes[node.leader].mark;
  }
}

void Condensation::search_from(Vertex start, Vertex& index, Keep keep) {
  Vertex depth = 0;
  Vertex top = vertices_;
  // On the path, the flag says that no edge has yet led to an earlier vertex.
  const auto enter = [&](Vertex vertex) {
    if (index % 65536 == 0) job_.runtime.check_stop();
    nodes_[vertex].mark = index++;
    stack_[depth] = vertex | flag;
    cursors_[depth++] = nodes_[vertex].first;
  };
  enter(start);
  while (depth > 0) {
    const Vertex vertex = stack_[depth - 1] & ~flag;
    Vertex least = nodes_[vertex].mark;
    Vertex link = cursors_[depth - 1];
    for (; link != 0; link = links_[link].next) {
      const Vertex mark = nodes_[links_[link].head].mark;
      if (mark == 0) break;
      least = std::min(least, mark);
    }
    if (least < std::exchange(nodes_[vertex].mark, least)) stack_[depth - 1] = vertex;
    if (link != 0) {
      cursors_[depth - 1] = link;
      enter(links_[link].head);
      continue;
    }
    const bool is_first_of_component = stack_[--depth] >= flag;
    stack_[--top] = vertex;
    if (!is_first_of_component) continue;
    const Vertex begin = top;
    while (top < vertices_ && nodes_[stack_[top]].mark >= least) ++top;
    merge({stack_ + begin, stack_ + top}, keep);
  }
}

void Condensation::merge(std::span<const Vertex> members, Keep keep) {
  const Vertex root = std::ranges::min(members);
  Vertex size = 0;
  for (const Vertex member : members) {
    size += std::exchange(nodes_[member].leader, root) & ~flag;
    nodes_[member].mark = flag;
  }
  nodes_[root].leader = flag | size;
  if (keep == Keep::none) return;

  Vertex highest = flag;
  Vertex kept = 0;
  const auto free_link = [this](Vertex link) {
    links_[link].next = std::exchange(totals_.freed, link);
  };
  for (const Vertex member : members) {
    for (Vertex link = std::exchange(nodes_[member].first, 0), next = 0; link != 0; link = next) {
      next = links_[link].next;
      const Vertex head = root_of(links_[link].head);
      if (head == root || (keep == Keep::longest && nodes_[head].mark <= highest)) {
        free_link(link);
        continue;
      }
      if (keep == Keep::longest && kept != 0) free_link(std::exchange(kept, 0));
      highest = std::max(highest, nodes_[head].mark);
      links_[link] = {head, std::exchange(kept, link)};
    }
  }
  nodes_[root].mark = highest + size;
  nodes_[root].first = kept;
}

}  // namespace outcore::sparse
