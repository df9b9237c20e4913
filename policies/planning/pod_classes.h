#pragma once

#include <vector>

#include "policies/planning/cluster_snapshot.h"
#include "policies/scoring/census.h"

namespace slicepack {

// Sorts the pods into classes that differ only in name, so that what is worked out for one
// holds for all.
class PodClasses {
 public:
  struct Class {
    const Pod* example = nullptr;
    int input_pods = 0;
    // The share that one books, averaged over the devices that suit it, in GPUs.
    double gpus = 0;
  };

  // `input_pods` must outlive this.
  PodClasses(const std::vector<InputPod>& input_pods, const Census& census);

  const std::vector<Class>& all() const { return classes_; }
  int IndexOf(const InputPod& input_pod) const { return by_pod_[&input_pod - first_pod_]; }
  double GpusOf(const InputPod& input_pod) const { return classes_[IndexOf(input_pod)].gpus; }

 private:
  const InputPod* first_pod_;
  std::vector<int> by_pod_;
  std::vector<Class> classes_;
};

}  // namespace slicepack
