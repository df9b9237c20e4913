#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "formats/discovery/inventory.h"

namespace slicepack::agent {

struct HealthRules {
  // A card is unhealthy for this long after a critical Xid error.
  std::chrono::duration<double> recover_after = std::chrono::minutes(5);
  // NVIDIA's device plugin blames these errors on the application, and not on the card.
  std::vector<int> ignored_xids = {13, 31, 43, 45, 68, 109};
};

// Turns what the driver sees now into the inventory to publish. A card keeps the index that it was
// first seen with, since pods may be booked by it, and stays listed when it is lost. No I/O.
class CardHistory {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit CardHistory(HealthRules rules) : rules_(std::move(rules)) {}

  // Carries on from what an earlier agent published. Its Xid errors count as of `now`.
  void Resume(Inventory published, Time now);
  void NoteXid(const std::string& uuid, int xid, Time now);
  // Call when the device plugin withholds no card that has recovered.
  void ForgetRecoveries();

  // Takes in a result of Driver::Scan, and returns the inventory to publish.
  const Inventory& Update(const Inventory& scan, Time now);
  const Inventory& inventory() const { return inventory_; }

 private:
  struct RecentError {
    std::string fault;
    Time time;
  };

  HealthRules rules_;
  Inventory inventory_;
  std::map<std::string, RecentError> errors_;  // By UUID.
};

}  // namespace slicepack::agent
