// Private to ReadInputs: a bound on the memory that a short file can ask for. Each pod and node is
// a whole copy, so a large template with many replicas would take gigabytes within the limits on
// their numbers.
#pragma once

#include <cstddef>

#include "formats/kubernetes/node_object.h"
#include "model/pod.h"

namespace slicepack::input {

// Counts the lists and text of pods and nodes, and not the part that is of the same size in all.
// Each call throws Error if they would pass the limit, and is made before the copies are.
class Allowance {
 public:
  // A long file may hold much: its size is added to both limits.
  void Extend(size_t text_bytes) { text_bytes_ += text_bytes; }

  void TakePods(const Pod& pod, size_t copies = 1);
  void TakeNodes(const Node& node, size_t copies = 1);
  void TakeNode(const NodeObject& node);
  // For a node whose NodeObject has been counted, and is about to be freed.
  void TakeGpusOf(const Node& node);

 private:
  void TakeForNodes(size_t bytes);

  size_t text_bytes_ = 0;
  size_t pod_bytes_ = 0;
  size_t node_bytes_ = 0;
};

}  // namespace slicepack::input
