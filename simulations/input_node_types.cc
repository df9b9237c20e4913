// Naming some nodes, for --price and for events.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/text.h"
#include "simulations/input_amounts.h"
#include "simulations/input_assembly.h"
#include "simulations/input_text.h"

namespace slicepack::input {
namespace {

constexpr std::array kPoolLabels = {"cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup",
                                    "kubernetes.azure.com/agentpool",
                                    "node.kubernetes.io/instance-type"};

std::vector<std::string> NamesOfNode(const Node& node) {
  std::vector<std::string> names = {node.name};
  for (const char* key : kPoolLabels) {
    if (const auto label = node.labels.find(key); label != node.labels.end()) {
      names.push_back(label->second);
    }
  }
  return names;
}

// Another like the soundest of `members`, with none of its passing troubles.
Node LikeMembers(const std::vector<int>& members, const Inputs& inputs) {
  Node node = inputs.NodeAt(std::ranges::min(members, {}, [&](int member) {
    return std::pair(inputs.NodeAt(member).warnings.size(), inputs.NodeAt(member).taints.size());
  }));
  node.cordoned = false;
  for (Gpu& gpu : node.gpus) gpu.cordoned = false;
  std::erase_if(node.taints,
                [](const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); });
  for (const Job& job : inputs.jobs) {
    if (job.is_fixed && job.node == node.name) node.allocatable.Add(job.pod->resources, -1);
  }
  return node;
}

}  // namespace

NodeTemplate& FindNodeType(const std::string& name, Inputs& inputs) {
  const auto known = std::ranges::find(inputs.node_types, name, &NodeTemplate::name);
  if (known != inputs.node_types.end()) return *known;
  NodeTemplate type{.name = name};
  std::set<std::string> others;
  for (int i = 0; i < inputs.NodeCount(); ++i) {
    const std::vector<std::string> names = NamesOfNode(inputs.NodeAt(i));
    if (std::ranges::count(names, name) > 0) type.members.push_back(i);
    others.insert(names.begin(), names.end());
  }
  if (type.members.empty()) {
    for (const NodeTemplate& other : inputs.node_types) others.insert(other.name);
    throw Error(fmt::format("the input has no pool, instance type or node named {}{}", Quoted(name),
                            Suggest(name, {others.begin(), others.end()})));
  }
  type.node = LikeMembers(type.members, inputs);
  return inputs.node_types.emplace_back(std::move(type));
}

void ApplyPrice(std::string_view price, Inputs& inputs) {
  const size_t equals = price.rfind('=');
  if (equals == std::string_view::npos) {
    throw Error("write NAME=PRICE for one node and hour, such as g5.12xlarge=5.67");
  }
  const double hourly = ParsePrice("the price", price.substr(equals + 1));
  NodeTemplate& type = FindNodeType(std::string(Trim(price.substr(0, equals))), inputs);
  type.hourly_price = hourly;
  for (const int member : type.members) inputs.hourly_prices[inputs.NodeAt(member).name] = hourly;
}

}  // namespace slicepack::input
