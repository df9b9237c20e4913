// Closing a node, or some of its cards, to new pods, and opening them again. A node is closed by
// spec.unschedulable, as kubectl does it, and cards by the annotation slicepack.io/cordon.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "extender/commands/flags.h"
#include "extender/kube/client.h"
#include "model/node.h"

namespace slicepack {

struct CordonFlags {
  ClusterFlags cluster;
  std::string node;
  std::vector<std::string> gpus;  // Indexes or UUIDs. Empty for the whole node.
  bool dry_run = false;
};

// The node's name, --gpu, --dry-run and the cluster's flags. `flags` must outlive `command`.
void AddCordonFlags(CLI::App& command, CordonFlags& flags);

// The cordon of what the flags name. Close and Open say on standard output what they have done.
// They throw Error if the node lacks a named card, and kube::ApiError.
class Cordon {
 public:
  // Both must outlive this.
  Cordon(kube::Client& client, const CordonFlags& flags) : client_(client), flags_(flags) {}

  void Close();
  // Opening a node leaves its cards' cordons, and opening cards leaves the node's.
  void Open();

  // "node gpu-1", or "GPU 0,3 of node gpu-1".
  std::string Target() const;
  // The node as it was just before Close or Open, and the named cards, as indexes into its GPUs.
  const Node& node() const { return node_; }
  const std::set<int>& cards() const { return cards_; }

 private:
  // Reads the node, and sends the patch that `make_patch` makes from the ids in its annotation. It
  // starts again if the node has changed meanwhile.
  void Patch(const std::function<Json(std::vector<std::string>)>& make_patch);
  void FindCards(const std::vector<std::string>& also_accepted);
  void SayWhatStaysClosed() const;
  // The command that opens these cards or, given none, the node.
  std::string UncordonCommand(const std::set<int>& cards) const;

  kube::Client& client_;
  const CordonFlags& flags_;
  Node node_;
  std::set<int> cards_;
};

}  // namespace slicepack
