#include "simulations/study.h"

#include <atomic>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>

#include "simulations/engine/no_sharing.h"

namespace slicepack {
namespace {

std::optional<ClusterTotals> StockAsRead(const Inputs& inputs) {
  const std::vector<InputPod>& input_pods =
      inputs.input_pods_as_read.empty() ? inputs.input_pods : inputs.input_pods_as_read;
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

}  // namespace

Study RunStudy(const Inputs& inputs, const Experiment& experiment,
               const std::vector<std::string>& policies, int seeds, const Progress& progress) {
  Study study{.before = StockAsRead(inputs), .warnings = inputs.warnings};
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
    one.repack |= !shares;
    one.seed += run % seeds;
    one.keep_details &= run % seeds == 0;
    series.runs[run % seeds] = Simulate(shares ? inputs : *unshared, one, [&](double part) {
      if (!progress) return;
      const std::lock_guard lock(mutex);
      done[run] = part;
      progress(std::accumulate(done.begin(), done.end(), 0.0) / static_cast<double>(runs));
    });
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
