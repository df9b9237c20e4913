// Small builders, so that a test reads like its sentence.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/ledger.h"

namespace slicepack {

inline constexpr Mib kT4Mib = 15360;

class PodBuilder {
 public:
  // Each pod gets a name of its own.
  explicit PodBuilder(GpuRequest request = {});

  PodBuilder Named(const std::string& name, const std::string& ns = "default") const;
  PodBuilder Share(Milli share) const;
  PodBuilder Memory(Mib memory_mib) const;
  PodBuilder Count(int count) const;
  PodBuilder Models(const std::vector<std::string>& models) const;
  PodBuilder Separate(const std::string& group) const;
  PodBuilder Cores(int cores) const;
  PodBuilder Priority(int priority) const;
  PodBuilder Polite() const;  // It preempts no one.
  PodBuilder Labelled(const Labels& labels) const;
  PodBuilder Tolerating(const Toleration& toleration) const;

  // NOLINTBEGIN(google-explicit-constructor)
  operator const Pod&() const { return pod_; }
  operator std::shared_ptr<const Pod>() const { return std::make_shared<Pod>(pod_); }
  operator std::shared_ptr<const PodCore>() const { return std::make_shared<PodCore>(pod_); }
  // NOLINTEND(google-explicit-constructor)

  Pod* operator->() { return &pod_; }
  const Pod* operator->() const { return &pod_; }

 private:
  Pod pod_;
};

PodBuilder Share(Milli share);
PodBuilder Memory(Mib memory_mib);
PodBuilder WholeGpus(int count);
// A plugin pod with one container.
PodBuilder Units(int units, const std::string& resource = "nvidia.com/gpu");
PodBuilder NoGpu();

// A node with pods on it. It starts pinnable, with its cards in one unshared pool.
class NodeBuilder {
 public:
  NodeBuilder(int gpus, const std::string& model, Mib memory_mib);

  NodeBuilder Named(const std::string& name) const;
  NodeBuilder Shared(int replicas, Sharing sharing = Sharing::kTimeSlicing) const;
  NodeBuilder Cores(int cores) const;
  NodeBuilder Tainted(const Taint& taint) const;
  // Cuts every card into equal slices, offered as nvidia.com/mig-<profile>.
  NodeBuilder Sliced(int slices, const std::string& profile) const;

  NodeBuilder Using(int gpu, Milli share) const { return Using(gpu, Share(share)); }
  NodeBuilder Using(int gpu, const PodBuilder& pinned) const;
  // Bound with no devices chosen.
  NodeBuilder Running(const PodBuilder& pod) const;

  Node* operator->() { return &node_; }
  const Node& node() const { return node_; }
  const std::vector<Booking>& bookings() const { return bookings_; }
  Usage usage() const;
  const NodeState& AddTo(Ledger& ledger) const;

 private:
  Node node_;
  std::vector<Booking> bookings_;
};

// With 64 cores and 256 GiB.
NodeBuilder NodeWith(int gpus, const std::string& model = "T4", Mib memory_mib = kT4Mib);

}  // namespace slicepack
