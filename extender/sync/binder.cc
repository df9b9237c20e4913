#include "extender/sync/binder.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "formats/kubernetes/allocation.h"

namespace slicepack {
namespace {

constexpr int kForbidden = 403;
constexpr int kConflict = 409;
constexpr int kInvalid = 422;
constexpr RetryPolicy kWrites{.most_tries = 3};
constexpr RetryPolicy kFences{RetryPolicy::kUntilDone, std::chrono::milliseconds(200),
                              std::chrono::seconds(2)};
// The API server gives up on any write after 60 s.
constexpr auto kLongestWrite = std::chrono::seconds(70);

// A pod whose annotations are at the API server's limit has no room for one more.
PodObject ChangeRevision(ClusterApi& api, const Pod& pod) {
  try {
    return api.BumpAnnotation(pod);
  } catch (const kube::ApiError& error) {
    if (error.status() != kInvalid) throw;
    return api.BumpCondition(pod);
  }
}

// What admission answers, or says of a webhook that is down. Throttling and an expired token pass,
// so they prove nothing.
bool IsRefusedForGood(const kube::ApiError& error) {
  return error.status() == 400 || error.status() == kForbidden || error.status() == kInvalid ||
         std::string_view(error.what()).find("failed calling webhook") != std::string_view::npos;
}

}  // namespace

void Binder::Bind(const PodCore& pod, const std::string& node, Leadership::Term term) {
  // A bind names the pod but does not carry it, and slicepack may have restarted since filter.
  if (!state_.LockCache()->CanBind(pod.uid)) {
    const std::optional<PodObject> object = context_.api.GetPod(pod);
    if (!object) throw Error("the pod no longer exists");
    if (object->node == node) return;
    if (!object->is_pending()) throw Error("the pod is bound elsewhere, gated or being deleted");
    state_.LockCache()->Introduce(*object, context_.time.Now());
  }
  BindTicket ticket = state_.LockScheduler()->Reserve(pod.uid, node);
  const std::shared_ptr<const Pod> booked = ticket.pod;
  try {
    Write(std::move(ticket), node, term);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    const auto abandon = [this, uid = pod.uid] { state_.LockScheduler()->Unreserve(uid); };
    if (refusal != nullptr && refusal->is_definite()) {
      abandon();
    } else {
      Fence(booked, abandon);
    }
    throw;
  }
}

void Binder::Write(BindTicket ticket, const std::string& node, Leadership::Term term) {
  const Pod& pod = *ticket.pod;
  Labels annotations = ticket.grants ? WriteAllocation(*ticket.grants) : Labels();
  annotations.merge(ticket.handover.annotations);
  kWrites.Run<kube::ApiError>(
      [&] {
        // After the revision was learned: a later leader then finds the pod, and fences it.
        // Batched, since kube-scheduler goes on to the next pod during a bind.
        context_.leadership.Confirm(term, Leadership::Pace::kBatched);
        context_.api.Bind(pod, ticket.revision, node, annotations);
      },
      [&](const kube::ApiError& error) {
        if (error.status() != kConflict) return false;
        // Most often the pod has only a new status. The booking still holds if it asks the same.
        const std::optional<PodObject> current = Reread(pod);
        if (!current || !current->is_pending() || *current->pod != pod) return false;
        ticket.revision = current->revision;
        return true;
      });
  spdlog::debug("bound {} to {}", pod.FullName(), node);
  if (const std::string& warning = ticket.handover.warning; !warning.empty()) {
    context_.events.Warn(SubjectOf(pod), "DeviceNames", warning);
  }
}

std::optional<PodObject> Binder::Reread(const PodCore& pod) {
  std::optional<PodObject> object = context_.api.GetPod(pod);
  if (object) {
    state_.LockCache()->Refresh(*object);
  } else {
    state_.LockCache()->RemovePod(pod.uid);
  }
  return object;
}

void Binder::Fence(std::shared_ptr<const Pod> pod, std::function<void()> done,
                   Leadership::Term term) {
  const Time started = context_.time.Now();
  fences_.PostUntilDone(kFences,
                        [this, pod = std::move(pod), done = std::move(done), term, started] {
                          if (term != Leadership::kNoTerm && !context_.leadership.IsCurrent(term))
                            return true;
                          try {
                            if (!TryFence(*pod, started)) return false;
                          } catch (const std::exception& error) {
                            spdlog::warn("cannot read pod {}: {}", pod->FullName(), error.what());
                            return false;
                          }
                          done();
                          return true;
                        });
}

bool Binder::TryFence(const Pod& pod, Time started) {
  try {
    const PodObject object = ChangeRevision(context_.api, pod);
    state_.LockCache()->Refresh(object);
    return true;
  } catch (const kube::ApiError& error) {
    // A pod that may not be changed must not stop scheduling for ever: outwait the write instead.
    const bool outwaited = IsRefusedForGood(error) && context_.time.Now() > started + kLongestWrite;
    const std::optional<PodObject> object = Reread(pod);
    if (!object || !object->is_pending() || outwaited) return true;
    spdlog::warn("cannot fence pod {}: {}", pod.FullName(), error.what());
    return false;
  }
}

}  // namespace slicepack
