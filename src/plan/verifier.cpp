#include "plan/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace outcore {

Verifier::Verifier(const TaskGraph& graph, const BlockTable& blocks, const Machine& machine,
                   std::span<const Location> start)
    : graph_(graph),
      blocks_(blocks),
      machine_(machine),
      last_version_(blocks.size()),
      starts_as_zeros_(blocks.size(), true),
      launched_(graph.size()),
      models_(machine.memories.size()),
      last_seen_(blocks.size() * machine.memories.size()) {
  version_before_.reserve(graph.operand_count());
  for (std::uint32_t task = 0; task < graph.size(); ++task) {
    for (const Operand& operand : graph.operands(TaskId{task})) {
      version_before_.push_back(last_version_[index(operand.block)]);
      if (changes_contents(operand.mode)) ++last_version_[index(operand.block)];
    }
  }
  for (const Location& at : start) {
    starts_as_zeros_[index(at.block)] = false;
    write(at, 0);
  }
}

void Verifier::check(const Window& window) {
  for (Model& model : models_) {
    std::erase_if(model, [](const auto& entry) { return !entry.second.whole; });
    for (auto& [address, span] : model) {
      span.users = std::vector<std::uint32_t>();
      span.written = false;
    }
  }
  window_ = &window;
  for (step_ = 0; step_ < window.steps.size(); ++step_) {
    for (const std::uint32_t wait : window.waits_of(step_)) {
      if (wait >= step_) reject("it waits for a later step, which may form a cycle");
    }
    const Step& step = window.steps[step_];
    const auto addresses = window.addresses_of(step_);
    if (step.kind == StepKind::repeat) {
      check_repeat(step, addresses);
      continue;
    }
    const std::size_t due = step.kind == StepKind::launch ? graph_.operands(step.task).size()
                            : step.kind == StepKind::move ? 2
                                                          : 1;
    if (addresses.size() != due) reject("it has the wrong number of addresses");
    if (step.kind != StepKind::move && step.to == MemoryId::disk) reject("the disk cannot compute");
    if (step.kind == StepKind::launch) {
      check_launch(step, addresses);
    } else if (step.kind == StepKind::move) {
      if (machine_.link_rate(step.from, step.to) == 0) reject("there is no link");
      write({step.block, step.to, addresses[1]}, read({step.block, step.from, addresses[0]}));
    } else {
      if (!starts_as_zeros_[index(step.block)]) reject("it zeroes a block that has contents");
      write({step.block, step.to, addresses[0]}, 0);
    }
  }
  window_ = nullptr;
}

void Verifier::finish(std::span<const Location> end) {
  const auto missing = std::find(launched_.begin(), launched_.end(), false);
  if (missing != launched_.end()) {
    reject(fmt::format("task {} never runs", missing - launched_.begin()));
  }
  std::vector<bool> stored(blocks_.size());
  for (const Location& at : end) {
    if (holder(at).version != last_version_[index(at.block)]) {
      reject(fmt::format("block {} is left in an old version", index(at.block)));
    }
    stored[index(at.block)] = true;
  }
  for (std::uint32_t block = 0; block < blocks_.size(); ++block) {
    const bool zeros = starts_as_zeros_[block] && last_version_[block] == 0;
    if (!stored[block] && !zeros && !blocks_[BlockId{block}].discarded) {
      reject(fmt::format("block {} is lost", block));
    }
  }
}

void Verifier::check_launch(const Step& step, std::span<const std::uint64_t> addresses) {
  const TaskInfo& task = graph_[step.task];
  const auto operands = graph_.operands(step.task);
  const std::size_t first_operand = graph_.first_operand(step.task);
  if (launched_[index(step.task)]) reject("the task runs twice");
  launched_[index(step.task)] = true;
  if (!(is_device(step.to) ? task.runs_on_device : task.runs_on_host))
    reject("the task cannot run there");

  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!needs_contents(operands[i].mode)) continue;
    const std::uint32_t seen = read({operands[i].block, step.to, addresses[i]});
    const std::uint32_t due = version_before_[first_operand + i];
    if (seen != due) {
      reject(fmt::format("it sees version {} of block {}, not version {}", seen,
                         index(operands[i].block), due));
    }
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].mode == Mode::read) continue;
    write({operands[i].block, step.to, addresses[i]}, version_before_[first_operand + i] + 1);
  }
  // An operand that overlaps another has now been overwritten by it.
  for (std::size_t i = 0; i < operands.size(); ++i) {
    holder({operands[i].block, step.to, addresses[i]});
  }
}

void Verifier::check_repeat(const Step& step, std::span<const std::uint64_t> addresses) {
  if (!graph_[step.task].repeatable || step.to != MemoryId::host)
    reject("the task cannot be repeated");
  const auto operands = graph_.operands(step.task);
  std::vector<BlockId> written;
  std::optional<std::uint32_t> version;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (needs_contents(operands[i].mode)) reject("a repeated task reads a block");
    if (operands[i].mode == Mode::scratch) written.push_back(operands[i].block);
    if (operands[i].mode == Mode::write && operands[i].block == step.block)
      version = version_before_[graph_.first_operand(step.task) + i] + 1;
  }
  written.push_back(step.block);
  if (!version) reject("the task does not write that block");
  if (addresses.size() != written.size()) reject("it has the wrong number of addresses");
  for (std::size_t i = 0; i < written.size(); ++i)
    write({written[i], step.to, addresses[i]}, *version);
  for (std::size_t i = 0; i < written.size(); ++i) holder({written[i], step.to, addresses[i]});
}

Verifier::Span& Verifier::holder(const Location& at) {
  Model& model = models_.at(index(at.memory));
  Model::value_type*& last = last_seen(at.block, at.memory);
  if (last != nullptr && last->first == at.address) return last->second;
  const auto found = model.find(at.address);
  if (found == model.end() || !found->second.whole || found->second.block != at.block) {
    reject(fmt::format("block {} is not at address {} of memory {}", index(at.block), at.address,
                       index(at.memory)));
  }
  last = &*found;
  return found->second;
}

std::uint32_t Verifier::read(const Location& at) {
  Span& span = holder(at);
  // Earlier readers follow the writer, so a wait for the last of them is a path too.
  if (span.written && !waits_for(span.users.back())) require_path_from(span.users.front());
  span.users.push_back(step_);
  return span.version;
}

void Verifier::write(const Location& at, std::uint32_t version) {
  Model& model = models_.at(index(at.memory));
  const std::uint64_t end = at.address + blocks_[at.block].bytes;
  if (at.address % page_bytes != 0) reject("an address is not aligned");
  if (std::max(at.address, end) > machine_[at.memory].capacity)
    reject("an address is over the budget");

  Model::value_type*& last = last_seen(at.block, at.memory);
  if (last != nullptr && last->first == at.address) {
    require_paths_from_users(last->second);
  } else {
    last = &*model.emplace_hint(clear(at.memory, at.address, end), at.address,
                                Span{end, at.block, version, true, {}, false});
  }
  Span& span = last->second;
  span.version = version;
  if (window_ == nullptr) return;
  span.users.assign(1, step_);
  span.written = true;
}

Verifier::Model::iterator Verifier::clear(MemoryId memory, std::uint64_t begin, std::uint64_t end) {
  Model& model = models_[index(memory)];
  for (const std::uint64_t cut : {begin, end}) {
    const auto after = model.lower_bound(cut);
    if (after == model.begin() || std::prev(after)->second.end <= cut) continue;
    Span& straddling = std::prev(after)->second;
    last_seen(straddling.block, memory) = nullptr;
    straddling.whole = false;
    model.emplace_hint(after, cut, straddling);
    straddling.end = cut;
  }
  auto covered = model.lower_bound(begin);
  for (; covered != model.end() && covered->first < end; covered = model.erase(covered)) {
    last_seen(covered->second.block, memory) = nullptr;
    require_paths_from_users(covered->second);
  }
  return covered;
}

void Verifier::require_paths_from_users(const Span& span) {
  // Each reader has been shown to follow the writer.
  const std::size_t first = span.written && span.users.size() > 1 ? 1 : 0;
  for (std::size_t i = first; i < span.users.size(); ++i) require_path_from(span.users[i]);
}

bool Verifier::waits_for(std::uint32_t earlier) const {
  const auto direct = window_->waits_of(step_);
  return std::binary_search(direct.begin(), direct.end(), earlier);
}

void Verifier::require_path_from(std::uint32_t earlier) {
  if (earlier == step_ || waits_for(earlier)) return;
  // Latest first, so that each step is visited once.
  std::set<std::uint32_t> open{step_};
  while (!open.empty() && *open.rbegin() > earlier) {
    const auto waits = window_->waits_of(open.extract(std::prev(open.end())).value());
    open.insert(waits.begin(), waits.end());
  }
  if (!open.contains(earlier)) reject(fmt::format("it races with step {}", earlier));
}

void Verifier::reject(const std::string& cause) const {
  throw InvalidPlan(window_ != nullptr ? fmt::format("invalid plan: step {}: {}", step_, cause)
                                       : "invalid plan: " + cause);
}

}  // namespace outcore
