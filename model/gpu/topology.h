// How a node's cards are connected, worked out once so that placement only looks things up.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace slicepack {

// Links are ignored on a node with more cards. It bounds the search for the best set.
inline constexpr int kMaxLinkedGpus = 16;

// Bit i stands for Node::gpus[i].
using GpuSet = uint32_t;

constexpr GpuSet OnlyGpu(int gpu) { return GpuSet{1} << gpu; }

// What the PCIe path between two cards crosses, from the worst to the best.
enum class Pcie { kUnknown, kSockets, kHostBridges, kHostBridge, kSwitches, kSwitch };

struct Link {
  int a = 0;
  int b = 0;
  int nvlinks = 0;  // Direct, or through NVSwitches.
  Pcie pcie = Pcie::kUnknown;

  bool operator==(const Link&) const = default;
};

class Topology {
 public:
  Topology() = default;
  // Of cards [0, gpus), of which only the `usable` matter. `links` join cards of that range.
  Topology(int gpus, GpuSet usable, std::span<const Link> links);

  // Whether no set of cards is better connected than another. If so, call nothing else.
  bool is_flat() const { return gpus_ == 0; }

  // One NVLink outweighs all of a node's PCIe paths together. 0 from a card to itself.
  int Strength(int a, int b) const { return strengths_[a * gpus_ + b]; }
  int strongest() const { return strongest_; }
  // The cards, this one included, that are linked to all the others just as it is.
  GpuSet TwinsOf(int gpu) const { return twins_[gpu]; }
  // Whether `cards` lie in several NVLink islands, although one island has that many.
  bool Straddles(GpuSet cards) const;
  // Equal for nodes that are wired alike.
  uint64_t fingerprint() const { return fingerprint_; }

  bool operator==(const Topology&) const = default;

 private:
  int gpus_ = 0;
  int strongest_ = 0;
  int largest_island_ = 0;
  uint64_t fingerprint_ = 0;
  std::vector<int> strengths_;
  std::vector<GpuSet> twins_;
  std::vector<GpuSet>
      islands_;  // By card, those that it reaches over NVLink in any number of hops.
};

}  // namespace slicepack
