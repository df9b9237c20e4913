#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <thread>

#include "extender/commands/commands.h"
#include "extender/commands/cordon.h"
#include "extender/commands/snapshot.h"
#include "extender/kube/cluster_api.h"
#include "extender/util/clock.h"
#include "formats/codec/messages.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// Between looks at the node. A pod that was being bound as the cordon landed shows within this.
constexpr auto kDrainPause = std::chrono::seconds(1);
constexpr int kTooManyRequests = 429;

struct DrainFlags : CordonFlags {
  bool force = false;
  int timeout_s = 600;
};

class Drain {
 public:
  explicit Drain(const DrainFlags& flags) : flags_(flags), client_(flags.cluster.source) {}

  void Run() {
    cordon_.Close();
    if (flags_.dry_run) {
      Rehearse();
    } else {
      EvictAll();
    }
    if (!holdouts_.empty()) {
      throw Error(fmt::format("{} {} not drained: {} would remain", cordon_.Target(),
                              flags_.dry_run ? "could be cordoned, but" : "is cordoned, but",
                              fmt::join(holdouts_, ", ")));
    }
    if (flags_.dry_run) return;
    Say(cordon_.Target() + (cards_.empty() ? " is drained of pinned pods" : " is drained"));
  }

 private:
  // Each line once, however many rounds it takes.
  void Say(const std::string& line) {
    if (said_.insert(line).second) std::cout << OneLine(line) << std::endl;
  }

  bool MayUseTheCards(const Booking& booking) const {
    if (!booking.is_pinned() && !booking.pod->gpu.is_plugin()) return false;
    if (cards_.empty() || IsUnlocated(node_, booking)) return true;
    const auto is_drained = [&](int device) { return cards_.contains(node_.devices[device].gpu); };
    for (const PluginRequest& request : booking.pod->gpu.plugin) {
      const int pool = node_.FindPool(request.resource);
      if (pool < 0 || node_.pools[pool].has_surplus() ||
          std::ranges::any_of(node_.pools[pool].devices, is_drained)) {
        return true;
      }
    }
    return std::ranges::any_of(CertainLoads(node_, booking), is_drained, &DeviceLoad::device);
  }

  // Those that have yet to go. It names the others that use the cards.
  std::vector<PodObject> FindPods(bool is_first_look) {
    static const Taint kUnschedulable{.key = "node.kubernetes.io/unschedulable"};
    std::vector<PodObject> pods;
    holdouts_.clear();
    client_.List(LivePodsOn(flags_.node), [&](const Json& listed) {
      PodObject object = ReadPodObject(listed);
      if (!MayUseTheCards(object.ToBooking())) return;
      const Pod& pod = *object.pod;
      if (is_first_look) first_seen_.insert(pod.uid);
      const auto leave = [&](std::string_view why, bool is_holdout) {
        Say(fmt::format("left {}: {}", pod.FullName(), why));
        if (is_holdout) holdouts_.push_back(pod.FullName());
      };
      const Protection protection =
          ProtectionOf(pod, flags_.force ? EvictionCause::kForcedDrain : EvictionCause::kDrain);
      // A card is drained so that it can be reset, which any user of it prevents.
      if (pod.gpu.is_plugin()) {
        leave("it requests an nvidia.com resource; kubectl drain evicts it", !cards_.empty());
      } else if (protection == Protection::kBelongsToNode) {
        leave("it is a DaemonSet's or a static pod", !cards_.empty());
      } else if (!cards_.empty() && IsUnlocated(node_, object.ToBooking())) {
        leave("without the agent's inventory, nothing says which card it is on", true);
      } else if (protection == Protection::kNoController && object.leaves_s == 0) {
        leave("no controller would replace it; --force evicts it", true);
      } else if (cards_.empty() && !first_seen_.contains(pod.uid) &&
                 Tolerates(pod.tolerations, kUnschedulable)) {
        leave("it tolerates the cordon, and came since; drain its cards with --gpu", true);
      } else {
        pods.push_back(std::move(object));
      }
    });
    return pods;
  }

  // A drain evicts only what uses the cards, and so may take a part of a gang.
  void SayWhichGangsAreSplit(const std::vector<PodObject>& pods) {
    struct Split {
      int going = 0;
      std::vector<std::string> staying;
    };
    std::map<std::string, Split> by_gang;
    std::set<std::string> namespaces;
    std::optional<GangSources> sources;
    StringSet going;
    for (const PodObject& object : pods) {
      const Pod& pod = *object.pod;
      if (pod.gang.size == 0 || object.leaves_s != 0) continue;
      if (!sources) sources = FetchSettings(client_, flags_.cluster.settings).gang_sources;
      if (!sources->Includes(pod.gang)) continue;
      ++by_gang[pod.GangId()].going;
      namespaces.insert(pod.ns);
      going.insert(pod.uid);
    }
    for (const std::string& ns : namespaces) {
      client_.List(kLivePodsPath + kube::Escape(",metadata.namespace=" + ns),
                   [&](const Json& listed) {
                     const PodObject other = ReadPodObject(listed);
                     const auto split = by_gang.find(other.pod->GangId());
                     if (split != by_gang.end() && other.holds_room() && other.leaves_s == 0 &&
                         !going.contains(other.pod->uid)) {
                       split->second.staying.push_back(other.pod->FullName());
                     }
                   });
    }
    for (const auto& [id, split] : by_gang) {
      if (split.staying.empty()) continue;
      Say(fmt::format("the gang {} {} {} of its {} running pods; this leaves {}", id,
                      flags_.dry_run ? "would lose" : "loses", split.going,
                      split.going + std::ssize(split.staying), SomeOf(split.staying)));
    }
  }

  // Returns whether the eviction is done, or would be.
  bool TryEviction(const Pod& pod, Eviction mode) {
    try {
      api_->Evict(pod, mode);
      return true;
    } catch (const kube::ApiError& error) {
      if (error.status() == 401 || error.status() == 403) throw;
      Say(fmt::format("{} for {}: {}", flags_.dry_run ? "would wait" : "waiting", pod.FullName(),
                      error.status() == kTooManyRequests
                          ? "its disruption budget allows no eviction now"
                          : error.what()));
      return false;
    }
  }

  // The API server tries each eviction alone, so the budgets are counted down here.
  void Rehearse() {
    const DisruptionBudgets budgets = FetchBudgets(client_);
    BudgetCountdown countdown{&budgets};
    const std::vector<PodObject> pods = FindPods(/*is_first_look=*/true);
    SayWhichGangsAreSplit(pods);
    for (const PodObject& object : pods) {
      const Pod& pod = *object.pod;
      if (object.leaves_s != 0 || !TryEviction(pod, Eviction::kDryRun)) continue;
      const BudgetCountdown::Allowance allowance = countdown.Spend(pod);
      const bool waits = allowance.left <= 0 && !allowance.is_ambiguous;
      Say("would evict " + pod.FullName() +
          (waits ? ", once the budget " + allowance.budget->name + " allows" : ""));
    }
  }

  void EvictAll() {
    const Time deadline = Clock::now() + std::chrono::seconds(flags_.timeout_s);
    for (bool is_first = true;; is_first = false) {
      const std::vector<PodObject> pods = FindPods(is_first);
      if (is_first) SayWhichGangsAreSplit(pods);
      if (!is_first && pods.empty()) return;
      if (!is_first && Clock::now() >= deadline) {
        for (const PodObject& object : pods) holdouts_.push_back(object.pod->FullName());
        return Say(fmt::format("gave up after {} s", flags_.timeout_s));
      }
      for (const PodObject& object : pods) {
        if (object.leaves_s != 0) {
          Say("waiting for " + object.pod->FullName() + " to stop");
        } else if (TryEviction(*object.pod, Eviction::kPlain)) {
          Say("evicted " + object.pod->FullName());
        }
      }
      std::this_thread::sleep_for(kDrainPause);
    }
  }

  const DrainFlags& flags_;
  kube::Client client_;
  const std::unique_ptr<ClusterApi> api_ = MakeClusterApi(client_);
  Cordon cordon_{client_, flags_};
  const Node& node_ = cordon_.node();
  const std::set<int>& cards_ = cordon_.cards();  // Empty for the whole node.
  StringSet first_seen_;
  std::vector<std::string> holdouts_;  // The pods that keep the drain from succeeding.
  StringSet said_;
};

}  // namespace

void AddDrainCommand(CLI::App& app) {
  const auto flags = std::make_shared<DrainFlags>();
  CLI::App& command = *app.add_subcommand(
      "drain", "Cordon a node or its cards, and evict their pinned pods within their budgets");
  AddCordonFlags(command, *flags);
  command.add_flag("--force", flags->force, "Also evict pods that no controller would replace");
  command.add_option("--timeout", flags->timeout_s, "How long to wait for budgets and pods")
      ->type_name("SECONDS")
      ->check(CLI::Range(0, 86400).description(""))
      ->capture_default_str();
  command.callback([flags] { Drain(*flags).Run(); });
}

}  // namespace slicepack
