#include "tests/e2e/support/audits/gang_audit.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/e2e/support/objects.h"

namespace slicepack {

std::string GangOf(const Json& pod) {
  const std::string& name = AnnotationOf(pod, "gang");
  if (!name.empty() || AnnotationOf(pod, "gang-size").empty()) return name;
  return pod.at("metadata").at("ownerReferences").at(0).at("name");
}

GangAudit::GangAudit(kube::Client& api)
    : reflector_(api, "/api/v1/namespaces/default/pods",
                 {.on_list_begin =
                      [this] {
                        const std::lock_guard lock(mutex_);
                        is_listing_ = true;
                      },
                  .on_change = [this](const Json& pod) { OnChange(pod); },
                  .on_delete = [this](const Json& pod) { OnDelete(pod); },
                  // A list is in the order of the names, so only its end shows a real state.
                  .on_list_end =
                      [this](const std::string&) {
                        const std::lock_guard lock(mutex_);
                        is_listing_ = false;
                        NoteOverlap("a list");
                      }},
                 {.max_backoff = std::chrono::milliseconds(400)}) {}

void GangAudit::OnChange(const Json& pod) {
  const std::string gang = GangOf(pod);
  if (gang.empty() || NodeOf(pod).empty()) return;
  const std::lock_guard lock(mutex_);
  std::set<std::string>& bound = bound_[gang];
  if (ended_.contains(gang) || !bound.insert(NameOf(pod)).second) return;
  if (bound.size() == 1) {
    partly_bound_since_[gang] = Steady::now();
    NoteOverlap("the Binding of " + NameOf(pod));
  }
  if (bound.size() != std::stoul(AnnotationOf(pod, "gang-size"))) return;
  longest_ = std::max<decltype(longest_)>(longest_, Steady::now() - partly_bound_since_.at(gang));
  partly_bound_since_.erase(gang);
  started_.push_back(gang);
}

void GangAudit::OnDelete(const Json& pod) {
  const std::lock_guard lock(mutex_);
  ended_.insert(GangOf(pod));
  partly_bound_since_.erase(GangOf(pod));
}

void GangAudit::NoteOverlap(const std::string& moment) {
  if (is_listing_ || partly_bound_since_.size() < 2) return;
  std::string& fault = faults_.emplace_back("partly bound after " + moment + ":");
  for (const auto& [gang, since] : partly_bound_since_) {
    fault += fmt::format(" {} for {:.1f} s", gang,
                         std::chrono::duration<double>(Steady::now() - since).count());
  }
}

std::vector<std::string> GangAudit::faults() const {
  const std::lock_guard lock(mutex_);
  return faults_;
}

std::vector<std::string> GangAudit::started() const {
  const std::lock_guard lock(mutex_);
  return started_;
}

int GangAudit::CountPartlyBound() const {
  const std::lock_guard lock(mutex_);
  size_t pods = 0;
  for (const auto& [gang, since] : partly_bound_since_) pods += bound_.at(gang).size();
  return static_cast<int>(pods);
}

double GangAudit::longest_partly_bound_s() const {
  const std::lock_guard lock(mutex_);
  return longest_.count();
}

}  // namespace slicepack
