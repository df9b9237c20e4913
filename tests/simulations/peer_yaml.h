// Workloads with anti-affinity and topology spread, and nodes in zones, as YAML.
#pragma once

#include <fmt/core.h>

#include <string>

#include "tests/simulations/dumps.h"

namespace slicepack {

inline constexpr const char* kByHost = "kubernetes.io/hostname";
inline constexpr const char* kByZone = "topology.kubernetes.io/zone";

// Its zone is the first letter of its name.
inline std::string ZonedNode(const std::string& name, int gpus = 1,
                             const std::string& labels = "") {
  return T4Node(name, gpus, fmt::format("{}: {}, {}", kByZone, name[0], labels));
}

// The next two are pieces of a pod's spec. `more` has further members of the rule.
inline std::string Avoiding(const std::string& app, const std::string& key,
                            const std::string& more = "") {
  return fmt::format(
      "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: ["
      "{{topologyKey: {}, labelSelector: {{matchLabels: {{app: {}}}}}, {}}}]}}}}, ",
      key, app, more);
}

inline std::string Spreading(const std::string& app, const std::string& key,
                             const std::string& more = "") {
  return fmt::format(
      "topologySpreadConstraints: [{{topologyKey: {}, maxSkew: 1, whenUnsatisfiable: "
      "DoNotSchedule, labelSelector: {{matchLabels: {{app: {}}}}}, {}}}], ",
      key, app, more);
}

// As with a DumpedPod, the label `app` is the first letter of the name.
struct Replicas {
  std::string name;
  int replicas = 1;
  std::string spec;
  std::string share = "0.1";  // Empty for none.
  std::string ns = "default";
  std::string labels;
  std::string requests;
};

inline std::string DeploymentYaml(const Replicas& given) {
  return fmt::format(R"(---
{{kind: Deployment, metadata: {{name: {}, namespace: {}}}, spec: {{replicas: {}, template: {{
  metadata: {{annotations: {{{}}}, labels: {{app: {}, {}}}}},
  spec: {{containers: [{{name: c, resources: {{requests: {{{}}}}}}}], {}}}}}}}}}
)",
                     given.name, given.ns, given.replicas,
                     given.share.empty() ? "" : "slicepack.io/share: '" + given.share + "'",
                     given.name[0], given.labels, given.requests, given.spec);
}

}  // namespace slicepack
