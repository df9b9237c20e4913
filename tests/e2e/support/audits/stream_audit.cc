#include "tests/e2e/support/audits/stream_audit.h"

#include <utility>

#include "tests/e2e/support/audits/audit.h"
#include "tests/e2e/support/objects.h"

namespace slicepack {

StreamAudit::StreamAudit(kube::Client& api, std::map<std::string, int> gpus)
    : gpus_(std::move(gpus)),
      reflector_(api, "/api/v1/namespaces/default/pods",
                 {.on_list_begin =
                      [this] {
                        const std::lock_guard lock(mutex_);
                        for (const auto& [name, pod] : pods_) unlisted_.insert(name);
                      },
                  .on_change = [this](const Json& pod) { OnChange(pod); },
                  .on_delete =
                      [this](const Json& pod) {
                        const std::lock_guard lock(mutex_);
                        pods_.erase(NameOf(pod));
                      },
                  .on_list_end =
                      [this](const std::string&) {
                        const std::lock_guard lock(mutex_);
                        for (const std::string& name : std::exchange(unlisted_, {})) {
                          faults_.push_back(name + " went during a gap in the stream");
                          pods_.erase(name);
                        }
                      }},
                 {.max_backoff = std::chrono::milliseconds(400)}) {}

void StreamAudit::OnChange(const Json& pod) {
  const std::lock_guard lock(mutex_);
  unlisted_.erase(NameOf(pod));
  const Json before = std::exchange(pods_[NameOf(pod)], pod);
  if (NodeOf(pod).empty()) return;
  bindings_ += NodeOf(before).empty() ? 1 : 0;
  std::vector<Json> on_node;
  for (const auto& [name, other] : pods_) {
    if (NodeOf(other) == NodeOf(pod)) on_node.push_back(other);
  }
  // The reflector would only log an exception.
  try {
    const Audit audit(on_node, gpus_);
    faults_.insert(faults_.end(), audit.faults().begin(), audit.faults().end());
  } catch (const std::exception& error) {
    faults_.push_back(NameOf(pod) + " cannot be audited: " + error.what());
  }
}

std::vector<std::string> StreamAudit::faults() const {
  const std::lock_guard lock(mutex_);
  return faults_;
}

std::vector<std::string> StreamAudit::Names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(pods_.size());
  for (const auto& [name, pod] : pods_) names.push_back(name);
  return names;
}

bool StreamAudit::Has(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return pods_.contains(name);
}

bool StreamAudit::IsBound(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return pods_.contains(name) && !NodeOf(pods_.at(name)).empty();
}

int StreamAudit::bindings() const {
  const std::lock_guard lock(mutex_);
  return bindings_;
}

}  // namespace slicepack
