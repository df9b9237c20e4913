#include "policies/planning/node_index.h"

#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "model/util/hash.h"
#include "policies/explain/refusals.h"
#include "policies/fit/fit.h"
#include "policies/reservation/node_room.h"
#include "policies/scoring/placer.h"

namespace slicepack {
namespace {

constexpr size_t kMostRemembered = 2'000'000;
constexpr double kNotCosted = std::numeric_limits<double>::quiet_NaN();

bool FitsWhole(const Node& node, const Usage& usage, const Pod& pod) {
  return CheckHostFit(node, usage, pod).fits() && CheckGpuFit(node, usage, pod).fits();
}

// Absent if the pod does not fit.
std::optional<double> CostOn(const NodeState& state, const Pod& pod, Placer& placer,
                             Usage& scratch) {
  const Usage& usage = state.UsageFor(pod, scratch);
  if (!FitsWhole(state.node, usage, pod)) return std::nullopt;
  return placer.Place(state.node, usage).cost;
}

}  // namespace

size_t NodeIndex::KeyHash::operator()(const Key& key) const {
  uint64_t hash = HashOf(key.model, key.usage.host().cpu_milli, key.usage.host().memory_bytes);
  for (const Load& load : key.usage.devices()) hash = HashOf(hash, load.milli);
  for (const int part : key.signature) hash = HashOf(hash, part);
  return hash;
}

size_t NodeIndex::NodeHash::operator()(const Node& node) const {
  uint64_t sum = HashOf(node.name, node.allocatable.cpu_milli, node.allocatable.memory_bytes);
  for (const auto& [key, value] : node.labels) sum = HashOf(sum, value);
  for (const Device& device : node.devices) sum = HashOf(sum, device.fingerprint);
  return sum;
}

NodeIndex::NodeIndex(const std::vector<const NodeState*>& nodes, const PodClasses& classes,
                     const PeerCounts& peers)
    : classes_(classes), peers_(peers), memories_(classes.all().size()) {
  for (const PodClasses::Class& pods : classes.all()) {
    label_keys_.merge(pods.example->node_selector.LabelKeys());
    pods_read_names_ |= pods.example->node_selector.ReadsName();
  }
  for (const NodeState* state : nodes) SetNode(*state);
}

int NodeIndex::ModelOf(const Node& node) {
  Node plain = node;
  if (!pods_read_names_) plain.name.clear();
  for (Gpu& gpu : plain.gpus) gpu.id.clear();  // UUIDs would make every node unique.
  for (Device& device : plain.devices) device.id.clear();
  std::erase_if(plain.labels, [&](const auto& one) { return !label_keys_.contains(one.first); });
  return model_by_node_.try_emplace(std::move(plain), model_by_node_.size()).first->second;
}

void NodeIndex::SetNode(const NodeState& state) {
  ++nodes_epoch_;
  const auto [entry, is_new] = numbers_.try_emplace(&state, nodes_.size());
  if (!is_new) {
    models_[entry->second] = ModelOf(state.node);
    return Update(state);
  }
  nodes_.push_back(&state);
  models_.push_back(ModelOf(state.node));
  slot_by_node_.emplace_back();
  Join(entry->second);
}

void NodeIndex::RemoveNode(const NodeState& state) {
  ++nodes_epoch_;
  const int node = numbers_.extract(&state).mapped();
  Leave(node);
  nodes_[node] = nullptr;
}

void NodeIndex::Update(const NodeState& state) {
  const int node = numbers_.at(&state);
  Leave(node);
  Join(node);
  if (births_.size() > slot_by_key_.size() * 5 / 4 + 16) {
    std::erase_if(births_,
                  [&](const auto& birth) { return slots_[birth.second].born != birth.first; });
  }
}

void NodeIndex::Join(int node) {
  const NodeState& state = *nodes_[node];
  if (state.reserved > 0) {
    reserved_nodes_.insert(node);
    return;
  }
  const auto [entry, is_new] =
      slot_by_key_.try_emplace({models_[node], state.usage, peers_.SignatureOf(state.node)});
  int& slot = entry->second;
  if (is_new) {
    if (free_slots_.empty()) {
      free_slots_.push_back(static_cast<int>(slots_.size()));
      slots_.emplace_back();
      groups_.emplace_back();
    }
    slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot].born = ++last_born_;
    groups_[slot].key = &entry->first;
    births_.emplace_back(last_born_, slot);
  }
  groups_[slot].members.insert(node);
  slots_[slot].first_member = *groups_[slot].members.begin();
  slot_by_node_[node] = slot;
}

void NodeIndex::Leave(int node) {
  if (reserved_nodes_.erase(node) > 0) return;
  const int slot = slot_by_node_[node];
  Group& group = groups_[slot];
  group.members.erase(node);
  if (!group.members.empty()) {
    slots_[slot].first_member = *group.members.begin();
    return;
  }
  slot_by_key_.erase(slot_by_key_.find(*group.key));
  slots_[slot].born = 0;
  free_slots_.push_back(slot);
}

void NodeIndex::LookAtNewGroups(const Pod& pod, Memory& memory) {
  std::erase_if(memory.candidates,
                [&](const Candidate& one) { return slots_[one.slot].born != one.born; });
  if (remembered_ > kMostRemembered) {
    for (Memory& any : memories_) any = Memory();
    remembered_ = 0;
  }
  remembered_ -= memory.candidates.capacity();
  const auto first_new =
      std::ranges::upper_bound(births_, memory.seen, {}, &std::pair<uint64_t, int>::first);
  for (const auto& [born, slot] : std::span(first_new, births_.end())) {
    if (slots_[slot].born != born) continue;
    const NodeState& state = *nodes_[slots_[slot].first_member];
    if (FitsWhole(state.node, state.usage, pod)) {
      memory.candidates.push_back({born, kNotCosted, slot});
    }
  }
  memory.seen = last_born_;
  remembered_ += memory.candidates.capacity();
}

int NodeIndex::FirstOpenMember(int slot, int role) const {
  if (role == 0) return slots_[slot].first_member;
  for (const int node : groups_[slot].members) {
    const PeerCounts::Verdict verdict = peers_.Check(role, nodes_[node]->node);
    if (verdict.fits()) return node;
    if (verdict.is_shared) break;
  }
  return -1;
}

const NodeState* NodeIndex::Best(const Pod& pod, int pod_class, const Scorer& scorer) {
  const int role = classes_.all()[pod_class].role;
  if (scorer.traits().reads_names) return BestOfAll(pod, role, scorer);
  Memory& memory = memories_[classes_.all()[pod_class].kin];
  LookAtNewGroups(pod, memory);
  const bool are_stale = std::exchange(memory.costs_epoch, costs_epoch_) != costs_epoch_;
  Placer placer(scorer, pod);
  std::pair best(std::numeric_limits<double>::infinity(), -1);
  for (Candidate& candidate : memory.candidates) {
    const int node = slots_[candidate.slot].first_member;
    if (are_stale || std::isnan(candidate.cost)) {
      candidate.cost = placer.Place(nodes_[node]->node, nodes_[node]->usage).cost;
    }
    if (best <= std::pair(candidate.cost, node)) continue;
    const int open = FirstOpenMember(candidate.slot, role);
    if (open >= 0) best = std::min(best, {candidate.cost, open});
  }
  Usage scratch;
  for (const int node : reserved_nodes_) {
    const std::optional<double> cost = CostOn(*nodes_[node], pod, placer, scratch);
    if (cost && (role == 0 || peers_.Check(role, nodes_[node]->node).fits())) {
      best = std::min(best, {*cost, node});
    }
  }
  return best.second < 0 ? nullptr : nodes_[best.second];
}

bool NodeIndex::MayHaveRoom(int pod_class, int count) {
  const Pod& example = *classes_.all()[pod_class].example;
  const std::shared_ptr<const Pod> pod(std::shared_ptr<const Pod>(), &example);
  Memory& memory = memories_[classes_.all()[pod_class].kin];
  LookAtNewGroups(example, memory);
  int64_t room = 0;
  for (const Candidate& candidate : memory.candidates) {
    const NodeState& state = *nodes_[slots_[candidate.slot].first_member];
    room += std::ssize(groups_[candidate.slot].members) *
            CountRoom(state.node, state.usage, pod, count);
    if (room >= count) return true;
  }
  const PodCore stranger{.priority = example.priority};
  return std::ranges::any_of(reserved_nodes_, [&](int node) {
    const NodeState& state = *nodes_[node];
    room += CountRoom(state.node, state.UnheldUsageFor(stranger), pod, count);
    return room >= count;
  });
}

const NodeState* NodeIndex::BestOfAll(const Pod& pod, int role, const Scorer& scorer) const {
  Placer placer(scorer, pod);
  const NodeState* best = nullptr;
  double least = 0;
  Usage scratch;
  for (const NodeState* state : nodes_) {
    if (state == nullptr) continue;
    if (best != nullptr && scorer.LeastCost(state->node, pod) >= least) continue;
    if (role != 0 && !peers_.Check(role, state->node).fits()) continue;
    const std::optional<double> cost = CostOn(*state, pod, placer, scratch);
    if (cost && (best == nullptr || *cost < least)) std::tie(best, least) = std::pair(state, *cost);
  }
  return best;
}

Fit NodeIndex::Check(const Pod& pod, int pod_class, const NodeState& state) const {
  const Fit fit = CheckFit(state, pod);
  const Reason by_peers = peers_.Check(classes_.all()[pod_class].role, state.node).reason;
  return Nearness(by_peers) < Nearness(fit) ? Fit{by_peers} : fit;
}

Fit NodeIndex::NearestMiss(const Pod& pod, int pod_class) {
  constexpr size_t kGroupsPerStaleChange = 25;
  Memory& memory = memories_[pod_class];
  if (last_born_ < memory.miss_until && memory.nodes_epoch == nodes_epoch_) return memory.miss;
  memory.nodes_epoch = nodes_epoch_;
  memory.miss = {pod.request_error.empty() ? Reason::kUnknownNode : Reason::kBadRequest};
  const auto ask = [&](int node) {
    const Fit fit = Check(pod, pod_class, *nodes_[node]);
    if (memory.miss.reason == Reason::kUnknownNode || Nearness(fit) > Nearness(memory.miss)) {
      memory.miss = fit;
    }
  };
  for (const Slot& slot : slots_) {
    if (slot.born != 0) ask(slot.first_member);
  }
  std::ranges::for_each(reserved_nodes_, ask);
  memory.miss_until = last_born_ + slot_by_key_.size() / kGroupsPerStaleChange;
  return memory.miss;
}

}  // namespace slicepack
