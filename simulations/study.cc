#include "simulations/study.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>

#include "simulations/engine/no_sharing.h"

namespace slicepack {
namespace {

std::optional<ClusterTotals> StockAsRead(const Inputs& inputs) {
  const std::vector<InputPod>& input_pods = PodsAsRead(inputs);
  if (std::ranges::all_of(input_pods, [](const InputPod& input_pod) {
        return input_pod.node.empty() || input_pod.is_fixed;
      })) {
    return std::nullopt;
  }
  Inputs as_read = inputs;
  as_read.input_pods = input_pods;
  Ledger ledger;
  as_read.LoadInto(ledger);
  return TakeStock(ledger, as_read, PodClasses(as_read.input_pods, TakeCensus(ledger)));
}

Study::Start StartOf(const Inputs& inputs) {
  Study::Start start{.nodes = static_cast<int>(inputs.nodes.size())};
  for (const Node& node : inputs.nodes) {
    for (const int gpu : AdvertisedGpus(node)) {
      const std::string& model = node.gpus[gpu].model;
      ++start.gpus_by_model[model.empty() ? "unknown" : model];
    }
  }
  for (const InputPod& input_pod : PodsAsRead(inputs)) {
    if (!KeepsNodeInUse(*input_pod.pod)) continue;
    ++(input_pod.node.empty() ? start.pending_pods : start.running_pods);
  }
  return start;
}

// No report shows these for a later seed, and a thousand seeds' would fill the memory.
Outcome WithoutLists(Outcome outcome) {
  outcome.timeline = std::vector<Outcome::Step>();
  outcome.dropped = std::vector<Outcome::Dropped>();
  outcome.delayed = std::vector<Outcome::Delayed>();
  if (outcome.against_input) outcome.against_input->moves = std::vector<AgainstInput::Move>();
  return outcome;
}

}  // namespace

Study RunStudy(const Inputs& inputs, const Experiment& experiment,
               const std::vector<std::string>& policies, int seeds, const Progress& progress) {
  Study study{.start = StartOf(inputs), .before = StockAsRead(inputs), .warnings = inputs.warnings};
  std::optional<Inputs> unshared;
  for (const std::string& policy : policies) {
    if (policy == kNoSharing) {
      unshared = WithoutSharing(inputs);
    } else {
      MakePolicy(policy);  // A misspelt name should not cost the other policies' time.
    }
    study.series.push_back({policy, std::vector<Outcome>(seeds)});
  }

  const size_t runs = policies.size() * seeds;
  std::mutex mutex;
  std::vector<double> done(runs);
  const auto run_one = [&](size_t run) {
    Study::Series& series = study.series[run / seeds];
    const bool shares = series.policy != kNoSharing;
    Experiment one = experiment;
    one.policy = shares ? series.policy : "best-fit";
    one.seed += run % seeds;
    one.keep_details &= run % seeds == 0;
    Outcome outcome = Simulate(shares ? inputs : *unshared, one, [&](double part) {
      if (!progress) return;
      const std::lock_guard lock(mutex);
      done[run] = part;
      progress(std::accumulate(done.begin(), done.end(), 0.0) / static_cast<double>(runs));
    });
    series.runs[run % seeds] =
        run % seeds == 0 ? std::move(outcome) : WithoutLists(std::move(outcome));
  };
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(
      std::clamp<size_t>(std::thread::hardware_concurrency(), 1, runs));
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t run = next++; run < runs; run = next++) run_one(run);
    });
  }
  for (auto& worker : workers) worker.get();
  return study;
}

}  // namespace slicepack
