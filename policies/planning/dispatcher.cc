#include "policies/planning/dispatcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/util/hash.h"
#include "policies/scoring/placer.h"
#include "policies/scoring/ranking.h"

namespace slicepack {
namespace {

std::vector<const NodeState*> InTieOrder(const Ledger& ledger, const ClusterSnapshot& snapshot,
                                         std::span<const int> order) {
  std::vector<const NodeState*> nodes;
  nodes.reserve(order.size());
  for (const int index : order) nodes.push_back(ledger.FindNode(snapshot.nodes[index].name));
  return nodes;
}

}  // namespace

std::vector<int> TieOrder(const std::vector<Node>& nodes, uint64_t seed) {
  std::vector<int> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) {
    const std::string& name = nodes[index].name;
    return std::pair(seed == kDefaultSeed ? 0 : HashOf(seed, name), Standing{.node = name});
  });
  return order;
}

Dispatcher::Dispatcher(const ClusterSnapshot& snapshot, const Placing& placing,
                       const PodClasses& classes, std::span<const int> tie_order, Ledger& ledger)
    : ledger_(ledger),
      nodes_(InTieOrder(ledger, snapshot, tie_order)),
      index_(nodes_, classes),
      learner_(placing.policy, placing.seed),
      spreads_cpu_pods_(placing.spread_cpu_pods) {
  std::vector<Shape> shapes;
  for (const InputPod& input_pod : snapshot.input_pods) {
    last_start_ = std::max(last_start_, input_pod.started_s);
    if (input_pod.is_fixed) continue;
    shapes.push_back(Shape::Of(*input_pod.pod));
    if (!input_pod.node.empty()) changes_.NoteExisting(input_pod.pod);
  }
  learner_.Learn(std::exchange(changes_, {}));
  learner_.Foresee(shapes);
}

const Scorer& Dispatcher::ScorerFor(const Pod& pod) {
  if (learner_.Learn(std::exchange(changes_, {}))) {
    scorer_ = learner_.Train(TakeCensus(ledger_));
    index_.ForgetCosts();
  }
  if (spreads_cpu_pods_ && !pod.gpu.wants_gpu()) return spread_;
  return *scorer_;
}

// A server trains at most ten times a second, so in a large cluster it too takes changes together.
void Dispatcher::NoteChanged(const Node& node) {
  constexpr size_t kNodesPerChange = 100;
  if (node.devices.empty() || ++changed_nodes_ < nodes_.size() / kNodesPerChange) return;
  changed_nodes_ = 0;
  changes_.NoteNode(node);
}

const NodeState* Dispatcher::Best(const Pod& pod, int pod_class) {
  return index_.Best(pod, pod_class, ScorerFor(pod));
}

std::vector<DeviceLoad> Dispatcher::Place(const std::shared_ptr<const Pod>& pod,
                                          const NodeState& state) {
  std::vector<DeviceLoad> loads =
      Placer(ScorerFor(*pod), *pod).Place(state.node, state.usage).loads;
  Booking booking = MakeBooking(pod, state.node, loads);
  booking.started_s = ++last_start_;
  Book(std::move(booking));
  return loads;
}

void Dispatcher::Book(Booking booking) {
  const NodeState& state = *ledger_.FindNode(booking.node);
  ledger_.Book(std::move(booking));
  index_.Update(state);
}

Booking Dispatcher::Release(const PodCore& pod) {
  Booking booking = *ledger_.FindBooking(pod.uid);
  ledger_.Release(pod.uid);
  index_.Update(*ledger_.FindNode(booking.node));
  return booking;
}

const NodeState& Dispatcher::SetNode(Node node) {
  const std::string name = node.name;
  const bool is_new = ledger_.FindNode(name) == nullptr;
  ledger_.SetNode(std::move(node));
  const NodeState& state = *ledger_.FindNode(name);
  if (is_new) nodes_.push_back(&state);
  index_.SetNode(state);
  NoteChanged(state.node);
  return state;
}

void Dispatcher::SetCordon(const NodeState& state, bool cordoned) {
  if (state.node.cordoned == cordoned) return;
  Node node = state.node;
  node.cordoned = cordoned;
  SetNode(std::move(node));
}

void Dispatcher::RemoveNode(const NodeState& state) {
  NoteChanged(state.node);
  index_.RemoveNode(state);
  std::erase(nodes_, &state);
  ledger_.RemoveNode(std::string(state.node.name));
}

}  // namespace slicepack
