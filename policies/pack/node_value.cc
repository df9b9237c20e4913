#include "policies/pack/node_value.h"

#include <utility>

#include "policies/device_kind.h"

namespace slicepack::pack {
namespace {

constexpr double kCpuStranding = 0.35;
constexpr double kMemoryStranding = 0.18;
constexpr double kSpareCpu = 0.04;
constexpr double kCpuMilliPerGpu = 12'000;
// Far above the noise in the prices, so that a pod shares a GPU when it is all the same.
constexpr double kIdleGpu = 0.01;
constexpr double kTieBreak = 0.0003;

}  // namespace

// What is free on a node.
struct NodeValue::Room {
  double gpus = 0;    // The worth of all leftovers.
  double priced = 0;  // The same, with surcharges.
  int empty = 0;
  int devices = 0;
  int64_t cpu_milli = 0;
  int64_t memory_bytes = 0;

  void Add(const KindPrices& kind, const Device& device, const Load& used, int sign) {
    const Milli left = Leftover(device, used);
    const bool is_empty = used.clients == 0;
    const double weight = sign * device.part_of_gpu / double{kWholeGpu};
    const double worth =
        weight * std::min<double>((*kind.leftover)[left],
                                  kind.slot_worth * std::max(0, device.max_clients - used.clients));
    gpus += worth;
    priced += worth * (1 + (is_empty ? kind.empty_surcharge + kIdleGpu : kind.surcharge));
    empty += is_empty ? sign : 0;
    devices += sign;
  }
};

NodeValue::NodeValue(Prices prices)
    : prices_(std::move(prices)),
      unknown_kind_{.leftover = std::make_shared<LeftoverWorth>(LinearWorth())} {}

const KindPrices& NodeValue::PricesOf(const Node& node, const Device& device) const {
  const auto found =
      std::ranges::find(prices_.kinds, DeviceKind::KeyOf(node, device), &KindPrices::key);
  return found == prices_.kinds.end() ? unknown_kind_ : *found;
}

double NodeValue::ValueOf(const Room& room, const Node& node, const KindPrices& kind) const {
  const double gpus = std::max(0.0, room.gpus);
  const double stranded =
      kCpuStranding * prices_.cpu_stranding->Of(gpus, static_cast<double>(room.cpu_milli)) +
      kMemoryStranding * prices_.memory_stranding->Of(gpus, static_cast<double>(room.memory_bytes));
  const double spare_cpu = kSpareCpu * prices_.spare_cpu->Of(room.cpu_milli) / kCpuMilliPerGpu;
  double wide_room = 0;
  double drain = 0;
  for (const WidePod& pod : kind.wide_pods) {
    if (pod.devices > room.devices) break;
    wide_room += pod.place_worth * pod.PlacesIn(room.empty, room.cpu_milli, room.memory_bytes);
    if (pod.cpu_milli <= node.allocatable.cpu_milli &&
        pod.memory_bytes <= node.allocatable.memory_bytes) {
      drain += pod.drain_worth;
    }
  }
  if (drain > 0) drain *= gpus * gpus / room.devices;
  return room.priced - stranded + spare_cpu + wide_room + drain;
}

double NodeValue::Cost(const Node& node, const Usage& usage, const Pod& pod,
                       std::span<const Claim> claims) const {
  Room before{.cpu_milli = node.allocatable.cpu_milli - usage.host().cpu_milli,
              .memory_bytes = node.allocatable.memory_bytes - usage.host().memory_bytes};
  const KindPrices& first = node.devices.empty() ? unknown_kind_ : PricesOf(node, node.devices[0]);
  const auto prices_of = [&](const Device& device) -> const KindPrices& {
    return device.fingerprint == node.devices[0].fingerprint ? first : PricesOf(node, device);
  };
  for (size_t i = 0; i < node.devices.size(); ++i) {
    const Device& device = node.devices[i];
    if (TakesPods(node, device)) before.Add(prices_of(device), device, usage.devices()[i], 1);
  }

  Room after = before;
  after.cpu_milli -= pod.resources.cpu_milli;
  after.memory_bytes -= pod.resources.memory_bytes;
  for (const auto& [index, load] : claims) {
    const Device& device = node.devices[index];
    if (!TakesPods(node, device)) continue;
    Load used = usage.devices()[index];
    after.Add(prices_of(device), device, used, -1);
    used.Add(load);
    after.Add(prices_of(device), device, used, 1);
  }

  double cost = ValueOf(before, node, first) - ValueOf(after, node, first);
  if (before.devices > 0 && before.empty == before.devices) {
    cost += (prices_.idle_node + (claims.empty() ? 0 : first.uncommitted)) * before.devices;
  }
  return cost + kTieBreak * (claims.empty()
                                 ? static_cast<double>(before.cpu_milli) / kCpuMilliPerGpu
                                 : before.gpus);
}

}  // namespace slicepack::pack
