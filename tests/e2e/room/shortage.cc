#include "tests/e2e/room/shortage.h"

namespace slicepack {

std::string ShortageName(Shortage shortage) {
  return std::array{"pinned", "plugin", "cpu"}.at(static_cast<size_t>(shortage));
}

std::vector<Json> PoolNodes(const std::string& pool, int count) {
  std::vector<Json> nodes;
  nodes.reserve(count);
  for (int i = 0; i < count; ++i) {
    Json& node = nodes.emplace_back(T4Node(pool + "-" + std::to_string(i), 8));
    node["metadata"]["labels"]["pool"] = pool;
    node["status"]["capacity"]["cpu"] = "16";
  }
  return nodes;
}

Json SizedPod(const std::string& name, const std::string& pool, Shortage shortage, int eighths) {
  const std::string count = std::to_string(eighths);
  Json pod;
  switch (shortage) {
    case Shortage::kCards:
      pod = PodJson(name, eighths == 1 ? Labels{{"share", "0.6"}} : Labels{{"count", count}});
      break;
    case Shortage::kPluginUnits:
      pod = PodJson(name, {}, {{"nvidia.com/gpu", count}});
      break;
    case Shortage::kCpu:
      pod = WithCpu(PodJson(name, {{"share", "0.05"}}), std::to_string(2 * eighths));
      break;
  }
  pod["spec"]["nodeSelector"]["pool"] = pool;
  pod["spec"]["terminationGracePeriodSeconds"] = 120;
  return pod;
}

void ForEachShortage(Stack& stack, const std::function<void(Shortage)>& scenario) {
  for (const Shortage shortage : kShortages) {
    SCOPED_TRACE(ShortageName(shortage));
    scenario(shortage);
    stack.DeletePods();
  }
}

}  // namespace slicepack
