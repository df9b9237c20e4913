#include "model/gpu/topology.h"

#include <algorithm>
#include <bit>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>
#include <functional>
#include <set>

#include "model/util/hash.h"

namespace slicepack {
namespace {

constexpr int kNvLinkStrength = kMaxLinkedGpus * kMaxLinkedGpus * static_cast<int>(Pcie::kSwitch);

// Traffic takes NVLink where there is one, so the PCIe path then makes no difference.
int StrengthOf(const Link& link) {
  return link.nvlinks > 0 ? link.nvlinks * kNvLinkStrength : static_cast<int>(link.pcie);
}

// For each card, its connected component in the graph whose edges are the `joined` pairs.
std::vector<GpuSet> Components(int gpus, const std::function<bool(int, int)>& joined) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> graph(gpus);
  for (int a = 0; a < gpus; ++a) {
    for (int b = 0; b < a; ++b) {
      if (joined(a, b)) boost::add_edge(a, b, graph);
    }
  }
  std::vector<int> numbers(gpus);
  std::vector<GpuSet> members(boost::connected_components(graph, numbers.data()));
  for (int gpu = 0; gpu < gpus; ++gpu) members[numbers[gpu]] |= OnlyGpu(gpu);
  std::vector<GpuSet> components(gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) components[gpu] = members[numbers[gpu]];
  return components;
}

}  // namespace

Topology::Topology(int gpus, GpuSet usable, std::span<const Link> links) {
  if (gpus > kMaxLinkedGpus) return;
  const auto are_usable = [&](int a, int b) {
    return (usable & OnlyGpu(a)) != 0 && (usable & OnlyGpu(b)) != 0;
  };
  std::vector<int> strengths(gpus * gpus);
  for (const Link& link : links) {
    if (!are_usable(link.a, link.b)) continue;
    strengths[link.a * gpus + link.b] = strengths[link.b * gpus + link.a] = StrengthOf(link);
  }
  std::set<int> levels;
  for (int a = 0; a < gpus; ++a) {
    for (int b = 0; b < a; ++b) {
      if (are_usable(a, b)) levels.insert(strengths[a * gpus + b]);
    }
  }
  if (levels.size() < 2) return;

  gpus_ = gpus;
  strongest_ = *levels.rbegin();
  strengths_ = std::move(strengths);
  for (const int strength : strengths_) fingerprint_ = HashOf(fingerprint_, strength);
  islands_ = Components(gpus, [&](int a, int b) { return Strength(a, b) >= kNvLinkStrength; });
  for (const GpuSet island : islands_) {
    largest_island_ = std::max(largest_island_, std::popcount(island));
  }
  twins_ = Components(gpus, [&](int a, int b) {
    for (int other = 0; other < gpus; ++other) {
      if (other != a && other != b && Strength(a, other) != Strength(b, other)) return false;
    }
    return true;
  });
}

bool Topology::Straddles(GpuSet cards) const {
  return std::popcount(cards) <= largest_island_ &&
         (cards & ~islands_[std::countr_zero(cards)]) != 0;
}

}  // namespace slicepack
