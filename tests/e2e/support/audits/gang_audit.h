#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "extender/kube/reflector.h"

namespace slicepack {

// The pod's `gang` annotation or, if it has only a size, its controller's name. Otherwise empty.
std::string GangOf(const Json& pod);

// Follows the Bindings of gangs in the API server's own stream of pods. A gang is partly bound from
// its first Binding until as many pods as its size have been bound, or one of its pods is deleted.
// A gang's name must not be used twice. Thread-safe.
class GangAudit {
 public:
  explicit GangAudit(kube::Client& api);

  // One for each time that a gang became partly bound while another was.
  std::vector<std::string> faults() const;
  // The gangs that were bound whole, in that order.
  std::vector<std::string> started() const;
  // How many pods are bound of the gangs that are partly bound.
  int CountPartlyBound() const;
  double longest_partly_bound_s() const;

 private:
  using Steady = std::chrono::steady_clock;

  void OnChange(const Json& pod);
  void OnDelete(const Json& pod);
  void NoteOverlap(const std::string& moment);

  mutable std::mutex mutex_;
  std::map<std::string, std::set<std::string>> bound_;  // The names of the pods, by gang.
  std::map<std::string, Steady::time_point> partly_bound_since_;
  std::set<std::string> ended_;
  bool is_listing_ = false;
  std::vector<std::string> faults_;
  std::vector<std::string> started_;
  std::chrono::duration<double> longest_{};
  kube::Reflector reflector_;
};

}  // namespace slicepack
