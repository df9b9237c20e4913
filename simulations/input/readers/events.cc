// A scenario's events.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/kubernetes/gpu_request.h"
#include "model/util/text.h"
#include "simulations/input/assembly.h"
#include "simulations/input/fields.h"
#include "simulations/input/text.h"

namespace slicepack::input {
namespace {

using Action = Event::Action;

constexpr size_t kMaxEvents = 1000;

Action ReadAction(const Fields& row) {
  const auto* const found = std::ranges::find(Event::kActionNames, Lowercase(row.Text("action")));
  if (found == Event::kActionNames.end()) {
    row.Fail("action", fmt::format("action is {}; write one of {}", Quoted(row.Text("action")),
                                   fmt::join(Event::kActionNames, ", ")));
  }
  return static_cast<Action>(found - Event::kActionNames.begin());
}

void RequireKeys(const Fields& row, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (!row.Has(key)) row.Fail(key, fmt::format("this event needs the key {}", key));
  }
}

// Reads which nodes the event applies to, and returns that in words.
std::string ReadTarget(const Fields& row, DraftEvent& draft) {
  RequireKeys(row, {"nodes"});
  std::vector<std::string> words;
  if (row.Value("nodes").is_object() && draft.event.action != Action::kAdd) {
    draft.labels = row.TextMap("nodes");
    for (const auto& [key, value] : *draft.labels) words.push_back(key + "=" + value);
    if (words.empty()) words.emplace_back("the nodes");
  } else {
    words.push_back(draft.target = row.Text("nodes"));
  }
  std::string part;
  if (row.Has("count") && row.Has("share")) row.Fail("share", "write count or share, not both");
  if (row.Has("count") || draft.event.action == Action::kAdd) {
    draft.event.count = row.Integer("count", 1, kMaxNodes, 1);
    part = fmt::format("{} of ", draft.event.count);
  } else if (row.Has("share")) {
    try {
      draft.event.share = ParseShare(row.Text("share"));
    } catch (const Error&) {
      row.Fail("share", fmt::format("share is {}; write a part of the nodes, such as 0.5 or 50%",
                                    Quoted(row.Text("share"))));
    }
    part = fmt::format("{}% of ", draft.event.share / 10.0);
  }
  return fmt::format("{}{}", part, fmt::join(words, ","));
}

DraftEvent ReadEvent(const Fields& row) {
  RequireKeys(row, {"at", "action"});
  DraftEvent draft{.event = {.at_s = row.Parse("at", ParseSeconds), .action = ReadAction(row)},
                   .where = row.Where()};
  Event& event = draft.event;
  switch (event.action) {
    case Action::kAdd:
      row.AllowOnly({"at", "action", "nodes", "count"});
      event.description = "add " + ReadTarget(row, draft);
      break;
    case Action::kDrain:
    case Action::kLose:
      row.AllowOnly({"at", "action", "nodes", "count", "share"});
      event.description = Lowercase(row.Text("action")) + " " + ReadTarget(row, draft);
      break;
    case Action::kFailGpu:
      row.AllowOnly({"at", "action", "nodes", "count", "share", "gpu"});
      event.gpu = row.Integer("gpu", 0, kMaxGpusPerNode - 1, 0);
      event.description = fmt::format("fail GPU {} of {}", event.gpu, ReadTarget(row, draft));
      break;
    case Action::kTimeShare:
      row.AllowOnly({"at", "action", "nodes", "count", "share", "clients"});
      RequireKeys(row, {"clients"});
      event.clients = row.Integer("clients", 1, 100, 1);
      event.description =
          fmt::format("set the clients of {} to {}", ReadTarget(row, draft), event.clients);
      break;
    case Action::kScale:
      row.AllowOnly({"at", "action", "workload", "replicas"});
      RequireKeys(row, {"workload", "replicas"});
      draft.target = WithNamespace(row.Text("workload"));
      event.replicas = row.Integer("replicas", 0, kMaxPods, 0);
      event.description = fmt::format("scale {} to {}", draft.target, event.replicas);
      break;
  }
  return draft;
}

void AddLaterNodes(NodeTemplate& type, Event& event, StringSet& names, Inputs& inputs,
                   Allowance& allowance) {
  if (inputs.NodeCount() + event.count > kMaxNodes) {
    throw Error(fmt::format("there are more than {} nodes, the limit", kMaxNodes));
  }
  allowance.TakeNodes(type.node, event.count);
  for (size_t ordinal = type.members.size(); std::ssize(event.nodes) < event.count; ++ordinal) {
    const std::string name = fmt::format("{}-{}", type.name, ordinal);
    if (!names.insert(name).second) continue;
    event.nodes.push_back(type.members.emplace_back(inputs.NodeCount()));
    inputs.later_nodes.push_back(type.Make(name));
    if (type.hourly_price) inputs.hourly_prices[name] = *type.hourly_price;
  }
}

void FindTarget(DraftEvent& draft, StringSet& names, Inputs& inputs, Allowance& allowance) {
  Event& event = draft.event;
  if (event.action == Action::kScale) {
    event.input_pod = FindPattern(draft.target, inputs.input_pods);
    allowance.TakePods(*inputs.input_pods[event.input_pod].pod, event.replicas);
    if (inputs.input_pods[event.input_pod].pod->belongs_to_node) {
      throw Error("a DaemonSet or static pod has no replicas");
    }
    return;
  }
  if (event.action == Action::kAdd) {
    return AddLaterNodes(FindNodeType(draft.target, inputs), event, names, inputs, allowance);
  }
  if (!draft.labels) event.nodes = FindNodeType(draft.target, inputs).members;
  for (int i = 0; draft.labels && i < inputs.NodeCount(); ++i) {
    if (std::ranges::includes(inputs.NodeAt(i).labels, *draft.labels)) event.nodes.push_back(i);
  }
  if (event.nodes.empty()) throw Error("no node matches `nodes` by then");
  if (event.action != Action::kFailGpu) return;
  std::erase_if(event.nodes, [&](int i) { return std::ssize(inputs.NodeAt(i).gpus) <= event.gpu; });
  if (event.nodes.empty()) {
    throw Error(fmt::format("those nodes have no GPU {}; the first is 0", event.gpu));
  }
}

}  // namespace

void AddEvents(const Fields& scenario, Draft& draft) {
  const std::vector<Fields> rows = scenario.Rows("events");
  if (rows.size() > kMaxEvents) {
    scenario.Fail("events", fmt::format("there are more than {} events, the limit", kMaxEvents));
  }
  for (const Fields& row : rows) draft.events.push_back(ReadEvent(row));
}

void ResolveEvents(std::vector<DraftEvent> events, Inputs& inputs, Allowance& allowance) {
  std::ranges::stable_sort(events, {}, [](const DraftEvent& draft) { return draft.event.at_s; });
  StringSet names;
  for (const Node& node : inputs.nodes) names.insert(node.name);
  size_t pods = inputs.input_pods.size();
  for (DraftEvent& draft : events) {
    Within(draft.where, [&] {
      CheckPodCount(pods += draft.event.replicas);
      FindTarget(draft, names, inputs, allowance);
    });
    inputs.events.push_back(std::move(draft.event));
  }
}

}  // namespace slicepack::input
