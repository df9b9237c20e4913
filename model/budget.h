#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/pod.h"
#include "model/string_map.h"

namespace slicepack {

// A PodDisruptionBudget.
struct Budget {
  // A number of pods, or a percentage of them that rounds up.
  struct Amount {
    int value = 0;
    bool is_percent = false;

    int Of(int pods) const { return is_percent ? (value * pods + 99) / 100 : value; }
  };

  std::string ns;
  std::string name;
  std::optional<std::vector<Requirement>> selector;  // With none, it covers no pod.
  std::optional<Amount> min_available;
  std::optional<Amount> max_unavailable;
  int allowed = 0;  // Evictions, at present.

  // What the disruption controller would allow if `healthy` of `expected` pods ran.
  int AllowedAt(int healthy, int expected) const;
};

class Budgets {
 public:
  // Adds or replaces one. Pointers to the others stay valid.
  void Set(Budget budget);
  void Remove(const std::string& ns, const std::string& name);

  std::vector<Budget*> Covering(const Pod& pod);
  std::vector<const Budget*> Covering(const Pod& pod) const;

 private:
  StringMap<std::map<std::string, Budget>> by_namespace_;
};

}  // namespace slicepack
