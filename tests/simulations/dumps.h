// Kubernetes objects as YAML documents, to be joined into a dump.
#pragma once

#include <fmt/core.h>

#include <string>

namespace slicepack {

inline std::string T4Node(const std::string& name, int gpus, const std::string& labels = "") {
  return fmt::format(R"(---
{{kind: Node, status: {{capacity: {{cpu: 8, memory: 32Gi, nvidia.com/gpu: {1}}}}},
 metadata: {{name: "{0}", labels: {{nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: "{1}", {2}}}}}}}
)",
                     name, gpus, labels);
}

// The last four members are pieces of YAML mappings.
struct DumpedPod {
  std::string name;
  std::string node;
  std::string share = "0.25";  // Empty for no GPU.
  std::string devices = "0";
  std::string owner = "ReplicaSet";  // Empty for none.
  std::string annotations;
  std::string metadata;
  std::string spec;
  std::string requests;

  // Its label `app`, and its owner's name, are the first letter of its name.
  std::string Yaml() const {
    const auto unless_empty = [](const std::string& value, std::string_view form) {
      return value.empty() ? "" : fmt::format(fmt::runtime(form), value);
    };
    return fmt::format(
        R"(---
{{kind: Pod, spec: {{containers: [{{name: c, resources: {{requests: {{{}}}}}}}], {}{}}},
 metadata: {{name: "{}", labels: {{app: {}}}, annotations: {{{}{}{}}}, {}{}}}}}
)",
        requests, unless_empty(node, "nodeName: \"{}\", "), spec, name, name[0],
        unless_empty(share, "slicepack.io/share: \"{}\", "),
        unless_empty(node.empty() || share.empty() ? "" : devices,
                     "slicepack.io/devices: \"{}\", "),
        annotations,
        unless_empty(owner, "ownerReferences: [{{kind: {}, controller: true, name: " +
                                name.substr(0, 1) + "}}], "),
        metadata);
  }
};

inline std::string PodYaml(const DumpedPod& pod) { return pod.Yaml(); }

// For the pods whose names start with the first letter of `name`.
inline std::string BudgetYaml(const std::string& name, const std::string& spec,
                              const std::string& status = "") {
  return fmt::format(R"(---
{{kind: PodDisruptionBudget, metadata: {{name: {}}}, status: {{{}}},
 spec: {{selector: {{matchLabels: {{app: {}}}}}, {}}}}}
)",
                     name, status, name[0], spec);
}

}  // namespace slicepack
