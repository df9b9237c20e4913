// Pods that start together, or not at all.
#pragma once

#include <cstdint>
#include <string>

namespace slicepack {

inline constexpr int kMaxGangSize = 4096;

// The gang that a pod says it is in.
struct Gang {
  enum class Source : uint8_t { kAnnotations, kKueue, kLeaderWorkerSet };

  std::string name;  // Within the pod's namespace.
  int32_t size = 0;  // It is 0 for a pod that is in none.
  Source source = Source::kAnnotations;

  bool operator==(const Gang&) const = default;
};

// Which other projects' groups count as gangs.
struct GangSources {
  bool kueue = false;
  bool leader_worker_set = false;

  bool Includes(const Gang& gang) const {
    if (gang.source == Gang::Source::kAnnotations) return gang.size > 0;
    return gang.source == Gang::Source::kKueue ? kueue : leader_worker_set;
  }
  bool operator==(const GangSources&) const = default;
};

}  // namespace slicepack
