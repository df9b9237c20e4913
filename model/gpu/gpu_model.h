#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "model/units.h"

namespace slicepack {

// The most GPUs that one node is believed to have.
inline constexpr int kMaxGpusPerNode = 128;
inline constexpr int kMaxSlicesPerGpu = 16;

struct MigProfile {
  std::string name;  // "1g.10gb", "1g.10gb+me", "1g.24gb-me".
  int compute_slices = 1;
  int memory_slices = 1;
  std::vector<int> starts;  // The memory slices at which an instance may begin, ascending.
  int max_per_gpu = 1;
  Mib usable_mib = 0;

  bool operator==(const MigProfile&) const = default;
};

struct GpuModel {
  std::string name;                   // Short: "T4", "A100-80GB".
  std::vector<std::string> products;  // As in the label nvidia.com/gpu.product.
  std::vector<std::string> gke_accelerators;
  std::vector<std::string> distributed_cloud_names;
  Mib memory_mib = 0;
  std::vector<MigProfile> mig;  // Empty if the model has no MIG.

  // Null if the model has no such profile.
  const MigProfile* FindProfile(std::string_view profile) const {
    const auto found = std::ranges::find(mig, profile, &MigProfile::name);
    return found == mig.end() ? nullptr : &*found;
  }
  // Those of the whole card, which are those of its largest profile; 0 without MIG.
  int ComputeSlices() const {
    int slices = 0;
    for (const MigProfile& profile : mig) slices = std::max(slices, profile.compute_slices);
    return slices;
  }

  bool operator==(const GpuModel&) const = default;
};

}  // namespace slicepack
