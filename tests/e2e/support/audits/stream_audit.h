#pragma once

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "extender/kube/reflector.h"

namespace slicepack {

// Audits a node at each event of the API server's own stream of pods. Thread-safe.
//
// A restart of the API server leaves a gap in the stream. If no pod goes during the gap, use only
// grows, so the list after it shows the peak. A pod that did go in a gap is therefore a fault.
class StreamAudit {
 public:
  // `gpus` is the number of cards, by node.
  StreamAudit(kube::Client& api, std::map<std::string, int> gpus);

  std::vector<std::string> faults() const;
  // The pods that exist, in order.
  std::vector<std::string> Names() const;
  bool Has(const std::string& name) const;
  bool IsBound(const std::string& name) const;
  int bindings() const;

 private:
  void OnChange(const Json& pod);

  const std::map<std::string, int> gpus_;
  mutable std::mutex mutex_;
  std::map<std::string, Json> pods_;
  std::set<std::string> unlisted_;
  std::vector<std::string> faults_;
  int bindings_ = 0;
  kube::Reflector reflector_;
};

}  // namespace slicepack
