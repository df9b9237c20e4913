#include "simulations/input/readers/scenario_gangs.h"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/kubernetes/gang.h"
#include "model/util/text.h"

namespace slicepack::input {
namespace {

Gang ReadNamedGang(const Fields& gang) {
  gang.AllowOnly({"name", "size"});
  if (!gang.Has("name") || !gang.Has("size")) {
    gang.Fail("", "a gang that workloads share needs a name and a size, as in {name: x, size: 5}");
  }
  // A name has no slash, so it is not that of a workload's own gang.
  return {.name = gang.Name("name", ""), .size = gang.Integer("size", 1, kMaxGangSize, 0)};
}

// Returns the size of each gang of a workload whose `gang` is no mapping, or 0 if it has none.
int ReadOwnGangSize(const Fields& workload, Controller& controller) {
  constexpr std::string_view kForms =
      "write true, a number of pods, or a mapping such as {name: x, size: 5}";
  if (workload.Value("gang").is_array())
    workload.Fail("gang", fmt::format("gang is a list; {}", kForms));
  const std::string text = Lowercase(workload.Text("gang"));
  if (text == "false" || text == "no" || text == "off") return 0;
  if (text == "true" || text == "yes" || text == "on") {
    if (controller.replicas <= kMaxGangSize) return controller.replicas;
    workload.Fail("gang", fmt::format("a gang has at most {} pods, and replicas is {}",
                                      kMaxGangSize, controller.replicas));
  }
  if (text.find_first_of("-0123456789") != 0) {
    workload.Fail("gang", fmt::format("gang is {}; {}", Quoted(workload.Text("gang")), kForms));
  }
  const int size = workload.Integer("gang", 1, kMaxGangSize, 0);
  if (controller.replicas % size != 0) {
    workload.Fail("gang", fmt::format("gang is {0} and replicas is {1}, so the last gang would "
                                      "never be complete; make replicas a multiple of {0}",
                                      size, controller.replicas));
  }
  controller.pods_per_gang = size;
  return size;
}

}  // namespace

void ScenarioGangs::Read(const Fields& workload, Entry& entry) {
  if (!workload.Has("gang") || !entry.controller) return;
  Controller& controller = *entry.controller;
  Pod pod = *entry.input_pod.pod;
  if (workload.Value("gang").is_object()) {
    pod.gang = ReadNamedGang(workload.Mapping("gang"));
    Join(workload, pod, controller.replicas);
  } else if (const int size = ReadOwnGangSize(workload, controller); size > 0) {
    pod.gang = {.name = ControllersGangName(controller.id.kind, controller.id.name), .size = size};
  }
  entry.input_pod.pod = std::make_shared<const Pod>(std::move(pod));
}

void ScenarioGangs::Join(const Fields& workload, const Pod& pod, int replicas) {
  Shared& gang = shared_.try_emplace(pod.GangId(), Shared{pod.name, pod.gang.size, pod.priority})
                     .first->second;
  const auto require_same = [&](std::string_view what, int32_t here, int32_t first) {
    if (here == first) return;
    workload.Fail(
        "gang", fmt::format("the gang {} has the {} {} here, but {} in the workload {}; "
                            "give all of its members the same",
                            Quoted(pod.gang.name), what, here, first, Quoted(gang.first_workload)));
  };
  require_same("size", pod.gang.size, gang.size);
  require_same("priority", pod.priority, gang.priority);
  gang.pods += replicas;
}

void ScenarioGangs::WarnOfShortGangs(WarningTally& tally) const {
  for (const auto& [id, gang] : shared_) {
    if (gang.pods == 0 || gang.pods >= gang.size) continue;
    tally.Count("a gang with fewer pods than its size cannot start", "gang",
                fmt::format("{} with {} of {}", id, gang.pods, gang.size));
  }
}

}  // namespace slicepack::input
