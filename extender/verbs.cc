#include "extender/verbs.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "extender/object_name.h"
#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

Json WithLowercaseKeys(Json sent, std::string_view what) {
  if (!sent.is_object()) throw Error(fmt::format("{} must be a JSON object", what));
  Json object = Json::object();
  for (const auto& [key, value] : sent.items()) object[Lowercase(key)] = std::move(value);
  return object;
}

Json ReadEnvelope(std::string_view body) { return WithLowercaseKeys(ParseJson(body), "the body"); }

PodObject ReadOfferedPod(const Json& envelope) {
  const Json& sent = ObjectAt(envelope, "pod");
  if (sent.is_null()) throw Error("Pod is missing");
  PodObject pod = ReadPodObject(sent);
  // Only the API server says where a pod runs.
  pod.node.clear();
  pod.finished = false;
  return pod;
}

const std::string& Required(const Json& envelope, std::string_view key) {
  const std::string& value = StringAt(envelope, Lowercase(key));
  if (value.empty()) throw Error(fmt::format("{} is missing", key));
  return value;
}

// It becomes a segment of a path.
const std::string& RequiredName(const Json& envelope, std::string_view key) {
  const std::string& name = Required(envelope, key);
  if (!IsObjectName(name))
    throw Error(fmt::format("{} is {}, which is no name", key, Quoted(name)));
  return name;
}

}  // namespace

ExtenderArgs ReadExtenderArgs(std::string_view body) {
  ExtenderArgs args{.body = std::make_shared<const Json>(ReadEnvelope(body))};
  args.pod = ReadOfferedPod(*args.body);
  if (const Json& names = ArrayAt(*args.body, "nodenames"); !names.is_null()) {
    for (const Json& name : names) {
      if (!name.is_string()) throw Error("NodeNames must hold strings");
      args.nodes.emplace_back(name.get_ref<const std::string&>());
    }
    return args;
  }
  const Json& list = ObjectAt(*args.body, "nodes");
  if (list.is_null()) throw Error("both Nodes and NodeNames are missing");
  args.node_objects = &ArrayAt(list, "items");
  for (const Json& node : *args.node_objects) {
    args.nodes.emplace_back(Required(ObjectAt(node, "metadata"), "name"));
  }
  return args;
}

BindArgs ReadBindArgs(std::string_view body) {
  const Json envelope = ReadEnvelope(body);
  return {.pod = {.uid = Required(envelope, "PodUID"),
                  .ns = RequiredName(envelope, "PodNamespace"),
                  .name = RequiredName(envelope, "PodName")},
          .node = Required(envelope, "Node")};
}

PreemptArgs ReadPreemptArgs(std::string_view body) {
  const Json envelope = ReadEnvelope(body);
  PreemptArgs args{ReadOfferedPod(envelope)};
  const Json& by_uid = ObjectAt(envelope, "nodenametometavictims");
  const Json& whole = ObjectAt(envelope, "nodenametovictims");
  for (const auto& [node, sent] : (by_uid.empty() ? whole : by_uid).items()) {
    VictimList& list = args.victims.emplace_back(node, std::vector<std::string>());
    if (sent.is_null()) continue;
    const Json entry = WithLowercaseKeys(sent, "each node's victims");
    args.budget_violations[node] = IntegerAt(entry, "numpdbviolations");
    for (const Json& pod : ArrayAt(entry, "pods")) {
      const Json victim = WithLowercaseKeys(pod, "each victim");
      list.second.push_back(
          Required(by_uid.empty() ? ObjectAt(victim, "metadata") : victim, "UID"));
    }
  }
  return args;
}

std::string WriteFilterReply(const ExtenderArgs& args, const Verdicts& verdicts) {
  Json passed = Json::array();
  Json failed = Json::object();
  Json unresolvable = Json::object();
  for (size_t i = 0; i < args.nodes.size(); ++i) {
    if (verdicts.by_node[i] == Verdicts::kFits) {
      passed.push_back(args.node_objects == nullptr ? Json(args.nodes[i])
                                                    : (*args.node_objects)[i]);
    } else {
      const Verdicts::Refusal& refusal = verdicts.refusals[verdicts.by_node[i]];
      (refusal.resolvable ? failed : unresolvable)[std::string(args.nodes[i])] = refusal.words;
    }
  }
  Json reply = {{"Error", ""}};
  reply["FailedNodes"] = std::move(failed);
  reply["FailedAndUnresolvableNodes"] = std::move(unresolvable);
  (args.node_objects == nullptr ? reply["NodeNames"] : reply["Nodes"]["items"]) = std::move(passed);
  return DumpJson(reply);
}

std::string WritePrioritizeReply(const ExtenderArgs& args, const std::vector<int>& scores) {
  Json reply = Json::array();
  for (size_t i = 0; i < args.nodes.size(); ++i) {
    Json& entry = reply.emplace_back();
    entry["Host"] = args.nodes[i];
    entry["Score"] = scores[i];
  }
  return DumpJson(reply);
}

std::string WritePreemptReply(const PreemptArgs& args, const std::vector<VictimList>& victims) {
  Json by_node = Json::object();
  for (const auto& [node, uids] : victims) {
    const auto violations = args.budget_violations.find(node);
    Json& entry = by_node[node];
    entry["NumPDBViolations"] = violations == args.budget_violations.end() ? 0 : violations->second;
    for (const std::string& uid : uids) entry["Pods"].push_back({{"UID", uid}});
  }
  return DumpJson({{"NodeNameToMetaVictims", by_node}});
}

std::string WriteErrorReply(std::string_view message) { return DumpJson({{"Error", message}}); }

}  // namespace slicepack
