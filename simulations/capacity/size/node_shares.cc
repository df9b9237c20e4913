#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "policies/fit/fit.h"
#include "simulations/capacity/size/cost_bound.h"

namespace slicepack {
namespace {

using ShareRow = std::vector<double>;
using Rounding = std::function<double(double)>;

constexpr double kShareSlack = 1e-9;
// Of each kind of group whose pods keep apart. Leaving some out only makes the bound lower.
constexpr size_t kMostGroups = 32;

// At most `steps` parts above 1/(steps + 1) fit in 1, so each counts as 1/steps. A part above
// k/(steps + 1) counts as k/steps.
double RoundToSteps(double part, int steps) {
  const double scaled = part * (steps + 1);
  return std::abs(scaled - std::round(scaled)) < kShareSlack ? part : std::floor(scaled) / steps;
}

// What leaves less than `least` counts as all, and what is less than that as nothing.
double RoundEnds(double part, double least) {
  if (part > 1 - least + kShareSlack) return 1;
  return part < least ? 0 : part;
}

std::vector<Rounding> CardRoundings() {
  std::vector<Rounding> roundings = {std::identity()};
  for (const int steps : {1, 2, 3, 4, 5}) {
    roundings.emplace_back([=](double part) { return RoundToSteps(part, steps); });
  }
  for (const double least : {0.1, 0.2, 0.3, 0.4}) {
    roundings.emplace_back([=](double part) { return RoundEnds(part, least); });
  }
  return roundings;
}

double PartOfDevice(const Device& device, const Load& load, int resource) {
  if (resource == 0) return load.milli / double{kWholeGpu};
  if (resource == 1) return load.clients / static_cast<double>(device.max_clients);
  if (device.usable_mib == 0) return 0;
  return static_cast<double>(load.memory_mib) / static_cast<double>(device.usable_mib);
}

// How many devices of `pool`, or of the node if that is -1, the pod takes at the least. `options`
// are the devices that it fits, if it is pinned.
double DevicesTaken(const Node& node, int pool, const Pod& pod,
                    const std::vector<DeviceLoad>& options, int resource, const Rounding& round) {
  double least = 1;
  for (const auto& [index, load] : options) {
    const Device& device = node.devices[index];
    if (pool >= 0 && device.pool != pool) return 0;
    least = std::min(least, round(PartOfDevice(device, load, resource)));
  }
  double taken = least * pod.gpu.count;
  for (const PluginRequest& request : pod.gpu.plugin) {
    const int index = node.FindPool(request.resource);
    if (pool >= 0 && index != pool) continue;
    const Pool& own = node.pools[index];
    if (own.has_surplus()) continue;
    const Device& device = node.devices[own.devices[0]];
    // A pool of several devices has only plugin pods while it has any.
    taken +=
        own.is_certain()
            ? round(PartOfDevice(device, pod.gpu.PluginLoad(device, own, request.units), resource))
            : request.units / static_cast<double>(own.replicas);
  }
  return taken;
}

void AddGpuRows(const Node& node, std::span<const Pod* const> pods, std::set<ShareRow>& rows) {
  const Usage empty(node);
  std::vector<std::vector<DeviceLoad>> options(pods.size());
  for (size_t i = 0; i < pods.size(); ++i) {
    if (pods[i]->gpu.is_pinned()) FindLoads(node, empty, *pods[i], options[i]);
  }
  for (int pool = node.pools.size() > 1 ? -1 : 0; pool < std::ssize(node.pools); ++pool) {
    const auto devices =
        static_cast<double>(pool < 0 ? node.devices.size() : node.pools[pool].devices.size());
    if (devices == 0) continue;
    for (const Rounding& round : CardRoundings()) {
      for (const int resource : {0, 1, 2}) {
        ShareRow row;
        for (size_t i = 0; i < pods.size(); ++i) {
          row.push_back(DevicesTaken(node, pool, *pods[i], options[i], resource, round) / devices);
        }
        rows.insert(std::move(row));
      }
    }
  }
}

void AddHostRows(const Node& node, std::span<const Pod* const> pods, std::set<ShareRow>& rows) {
  const auto add = [&](const auto& amount_in) {
    const auto total = static_cast<double>(std::invoke(amount_in, node.allocatable));
    ShareRow row;
    for (const Pod* pod : pods) {
      row.push_back(static_cast<double>(std::invoke(amount_in, pod->resources)) /
                    std::max(1.0, total));
    }
    rows.insert(std::move(row));
  };
  add(&Resources::cpu_milli);
  add(&Resources::memory_bytes);
  add(&Resources::pods);
  for (const auto& entry : node.allocatable.other) {
    add([&](const Resources& resources) { return resources.Other(entry.first); });
  }
}

// The pods of one `separate` group need a card each.
void AddGroupRows(const Node& node, std::span<const Pod* const> pods, std::set<ShareRow>& rows) {
  std::set<std::pair<std::string, std::string>> groups;
  for (const Pod* pod : pods) {
    const bool is_kept_apart = !pod->gpu.separate.empty() && pod->gpu.wants_gpu();
    if (is_kept_apart && groups.size() < kMostGroups) groups.emplace(pod->ns, pod->gpu.separate);
  }
  for (const auto& [ns, group] : groups) {
    ShareRow row;
    for (const Pod* pod : pods) {
      const bool is_member = pod->ns == ns && pod->gpu.separate == group && pod->gpu.wants_gpu();
      row.push_back(is_member ? 1 / static_cast<double>(node.gpus.size()) : 0);
    }
    rows.insert(std::move(row));
  }
}

// Pods whose anti-affinity selects one another need a node each. The largest such groups count.
void AddAntiAffinityRows(const Node& node, const PodClasses& classes, std::span<const int> fitting,
                         std::set<ShareRow>& rows) {
  std::map<int, std::vector<size_t>> members;  // Indexes into `fitting`, by counter.
  for (size_t i = 0; i < fitting.size(); ++i) {
    const int role = classes.all()[fitting[i]].role;
    for (const int counter : classes.peers().ExclusiveCounters(role, node))
      members[counter].push_back(i);
  }
  std::set<std::pair<int, std::vector<size_t>>, std::greater<>> groups;
  for (auto& [counter, group] : members) {
    int pods = 0;
    for (const size_t i : group) pods += classes.all()[fitting[i]].input_pods;
    groups.emplace(pods, std::move(group));
    if (groups.size() > kMostGroups) groups.erase(std::prev(groups.end()));
  }
  for (const auto& [pods, group] : groups) {
    ShareRow row(fitting.size());
    for (const size_t i : group) row[i] = 1;
    rows.insert(std::move(row));
  }
}

}  // namespace

std::vector<ShareRow> SharesOfNode(const Node& node, const PodClasses& classes,
                                   std::span<const int> fitting) {
  std::vector<const Pod*> pods;
  pods.reserve(fitting.size());
  for (const int pod_class : fitting) pods.push_back(classes.all()[pod_class].example);
  std::set<ShareRow> plain;
  AddAntiAffinityRows(node, classes, fitting, plain);
  AddHostRows(node, pods, plain);
  AddGpuRows(node, pods, plain);
  AddGroupRows(node, pods, plain);
  std::set<ShareRow, std::greater<>> all(plain.begin(), plain.end());
  for (const ShareRow& row : plain) {
    for (const int steps : {1, 2, 3, 4}) {
      ShareRow rounded;
      for (const double part : row) rounded.push_back(RoundToSteps(part, steps));
      all.insert(std::move(rounded));
    }
  }
  // A row that is nowhere above another adds nothing. It sorts after that other.
  std::vector<ShareRow> rows;
  for (const ShareRow& row : all) {
    const auto covers = [&](const ShareRow& kept) {
      return std::ranges::equal(kept, row, std::greater_equal());
    };
    if (std::ranges::none_of(rows, covers)) rows.push_back(row);
  }
  return rows;
}

}  // namespace slicepack
