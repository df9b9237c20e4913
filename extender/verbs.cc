#include "extender/verbs.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "extender/object_name.h"
#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

Json ReadEnvelope(std::string_view body) {
  Json sent = ParseJson(body);
  if (!sent.is_object()) throw Error("the body must be a JSON object");
  Json envelope = Json::object();
  for (const auto& [key, value] : sent.items()) envelope[Lowercase(key)] = std::move(value);
  return envelope;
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
  const Json& pod = ObjectAt(*args.body, "pod");
  if (pod.is_null()) throw Error("Pod is missing");
  args.pod = ReadPodObject(pod);
  // Only the API server says where a pod runs.
  args.pod.node.clear();
  args.pod.finished = false;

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

std::string WriteErrorReply(std::string_view message) { return DumpJson({{"Error", message}}); }

}  // namespace slicepack
