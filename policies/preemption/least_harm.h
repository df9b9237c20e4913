// Lower bounds on the harm of making room on a node, which cost far less than a search.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/ledger.h"
#include "policies/preemption/cover.h"
#include "policies/preemption/victim_roll.h"

namespace slicepack {

// No set of victims on the node does less harm than a bound. An empty one means that no set will
// do.
class HarmBounds {
 public:
  explicit HarmBounds(VictimRoll& roll) : roll_(roll), pod_(roll.pod()) {}

  // This reads no pod, so it takes each to hold nothing but its load on one device. It is only for
  // a node whose bookings are all firm, and where no pod is going.
  std::optional<Harm> Quick(const NodeState& state);
  // This counts all that each victim holds, and CPU and the like. It leaves out the sets that have
  // a pod above `most_priority`.
  std::optional<Harm> Close(const NodeState& state, int64_t most_priority);

 private:
  // Share, clients and memory of a device; or CPU, memory and pods of the host; or one count.
  using Amounts = std::array<int64_t, 3>;
  struct Offer {
    Harm harm;
    Amounts gives{};
    const Victim* gang = nullptr;
  };
  // What Close knows of the tenant at the same index.
  struct Whole {
    Harm harm;
    const Victim* gang = nullptr;
    bool is_first = true;  // Of its pod's tenancies.
  };
  struct Shortage {
    Amounts lack{};
    std::vector<Offer> offers;
  };
  struct DeviceShortage {
    int device = 0;
    size_t first = 0;  // The range of its tenants.
    size_t end = 0;
    Amounts lack{};
    int64_t priority = 0;  // The lowest that frees it.
  };

  void ListTenants(const NodeState& state, int64_t most_priority);
  template <typename Gives>
  void ListOffers(size_t first, size_t end, const Gives& gives, std::vector<Offer>& offers) const;
  void FindHostShortage(const Node& node, const Usage& usage);
  bool FindPoolShortage(const Node& node, const Usage& usage);

  std::optional<int64_t> FindDeviceShortages(const Node& node, const Usage& usage,
                                             std::span<const Tenancy> tenants, bool checks_kind);
  Harm ByLoads(const Node& node, std::span<const Tenancy> tenants, int64_t top);
  Harm ByWholeVictims(int64_t top);

  static std::optional<int64_t> LowestPriority(Shortage& shortage);
  static Harm Least(const Amounts& lack, std::vector<Offer>& offers, int64_t top);
  static Harm BestSubset(const Amounts& lack, std::span<const Offer> offers, Harm taken);
  static Harm Estimate(const Amounts& lack, std::vector<Offer>& offers, int64_t top);

  VictimRoll& roll_;
  const Pod& pod_;
  // These keep their memory from node to node.
  std::vector<Tenancy> tenants_;
  std::vector<Whole> wholes_;
  Shortage host_;
  Shortage pool_;
  std::vector<DeviceShortage> devices_;
  std::vector<Offer> offers_;
  std::vector<Harm> by_device_;
};

}  // namespace slicepack
