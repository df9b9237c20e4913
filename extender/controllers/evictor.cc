#include "extender/controllers/evictor.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace slicepack {

void Evictor::TakeTasks() {
  std::vector<PreemptionTask> tasks = state_.LockScheduler()->TakePreemptionTasks();
  for (PreemptionTask& task : tasks) queue_.Post([this, task = std::move(task)] { Run(task); });
}

void Evictor::Run(const PreemptionTask& task) {
  const PodCore& pod = *task.pod;
  try {
    switch (task.kind) {
      case PreemptionTask::Kind::kWithdraw:
        Store(task);
        return;
      case PreemptionTask::Kind::kAnnounce:
        for (const auto& victim : task.victims) ReportVictim(task, *victim);
        Store(task);
        break;
      case PreemptionTask::Kind::kEvict:
        if (!Evict(task)) return;
        break;
    }
  } catch (const Error& error) {
    spdlog::warn("cannot preempt for pod {}: {}", pod.FullName(), error.what());
    return;
  }
  if (task.victims.empty()) return;
  std::string names;
  for (const auto& victim : task.victims) names += (names.empty() ? "" : ", ") + victim->FullName();
  context_.events.Warn(SubjectOf(pod), "Preempting",
                       fmt::format("Displaced {} from node {}", names, task.nomination.node));
}

bool Evictor::Evict(const PreemptionTask& task) {
  const auto evict_all = [&](Eviction mode) {
    return std::ranges::all_of(task.victims,
                               [&](const auto& victim) { return EvictOne(task, *victim, mode); });
  };
  if (!evict_all(Eviction::kDryRun)) return false;
  try {
    if (const PodCore* victim = FindOverBudget(task)) {
      state_.LockScheduler()->FailNomination(task.pod->uid, victim->uid, context_.time.Now());
      return false;
    }
    // Before the first eviction, so that a restart finds the nomination.
    Store(task);
  } catch (const Error&) {
    state_.LockScheduler()->FailNomination(task.pod->uid, "", context_.time.Now());
    throw;
  }
  if (!evict_all(Eviction::kReal)) return false;
  // kube-scheduler clears the nominated node for as long as it sees no victim stopping.
  Store(task);
  return true;
}

const PodCore* Evictor::FindOverBudget(const PreemptionTask& task) {
  if (task.victims.size() < 2) return nullptr;
  DisruptionBudgets budgets;
  BudgetCountdown countdown{&budgets};
  StringSet listed;
  for (const auto& victim : task.victims) {
    if (listed.insert(victim->ns).second) context_.api.ListBudgets(victim->ns, budgets);
    if (countdown.Spend(*victim).left <= 0) return victim.get();
  }
  return nullptr;
}

bool Evictor::EvictOne(const PreemptionTask& task, const PodCore& victim, Eviction mode) {
  const auto evict = [&] {
    const Leadership::Term term = context_.leadership.Leading();
    if (!state_.LockScheduler()->HasNomination(task.pod->uid, task.nomination.node)) return false;
    context_.leadership.Confirm(term);
    if (context_.api.Evict(victim, mode) && mode == Eviction::kReal) ReportVictim(task, victim);
    return true;
  };
  try {
    return RetryPolicy{.most_tries = 3}.Run<kube::ApiError>(
        evict, std::not_fn(&kube::ApiError::is_definite));
  } catch (const kube::ApiError& error) {
    spdlog::warn("cannot evict {} for {}: {}", victim.FullName(), task.pod->FullName(),
                 error.what());
    const bool was_refused = error.status() != kube::ApiError::kNotSent;
    state_.LockScheduler()->FailNomination(task.pod->uid, was_refused ? victim.uid : "",
                                           context_.time.Now());
    return false;
  }
}

void Evictor::Store(const PreemptionTask& task) {
  if (!state_.LockCache()->IsPending(task.pod->uid)) return;
  const bool withdraws = task.kind == PreemptionTask::Kind::kWithdraw;
  const PodObject object =
      context_.api.StoreNomination(*task.pod, withdraws ? nullptr : &task.nomination);
  state_.LockCache()->Refresh(object);
}

void Evictor::ReportVictim(const PreemptionTask& task, const PodCore& victim) {
  meters_.NoteEviction();
  context_.events.Warn(
      SubjectOf(victim), "Preempted",
      fmt::format("Displaced from node {} by {}, of priority {}, which needs the room",
                  task.nomination.node, task.pod->FullName(), task.pod->priority));
}

}  // namespace slicepack
