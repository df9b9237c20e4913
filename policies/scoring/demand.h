#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "model/pod.h"

namespace slicepack {

// What a policy remembers of a pod.
struct Shape {
  GpuRequest gpu;
  int64_t cpu_milli = 0;
  int64_t memory_bytes = 0;

  static Shape Of(const PodCore& pod);
  uint64_t Hash() const;
  bool operator==(const Shape&) const = default;
};

// How often each shape occurs among the latest pods.
class Demand {
 public:
  struct Entry {
    Shape shape;
    int pods = 0;
  };

  explicit Demand(size_t window = 8192) : window_(window) {}
  Demand(const Demand&) = delete;
  Demand(Demand&&) = default;
  Demand& operator=(Demand&&) = default;

  void Add(Shape shape);

  size_t pods() const { return latest_.size(); }
  // The most frequent first.
  std::vector<Entry> Entries() const;

 private:
  struct Hasher {
    size_t operator()(const Shape& shape) const { return shape.Hash(); }
  };

  size_t window_;
  std::unordered_map<Shape, int, Hasher> counts_;
  std::deque<const Shape*> latest_;  // Into `counts_`.
};

}  // namespace slicepack
