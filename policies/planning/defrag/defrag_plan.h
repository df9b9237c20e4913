// Which pods to evict, so that nodes come empty or a pending pod fits. Nothing can tell a recreated
// pod where to go, so a plan holds only if its Rehearsal does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policies/planning/defrag/movable_cluster.h"

namespace slicepack {

struct DefragPlan {
  struct Move {
    std::shared_ptr<const Pod> pod;
    std::string from;
    std::string to;
  };
  struct Kept {
    std::string node;
    Obstacle obstacle = Obstacle::kNoRoom;
    std::string pod;  // NAMESPACE/NAME, if one pod is the cause.
  };
  struct Room {
    std::string pod;
    std::string node;    // Empty if no moves will do.
    std::string reason;  // Then, why it is pending.
  };

  std::vector<std::string> cordons;    // Before the moves.
  std::vector<Move> moves;             // Each fits once those before it are made.
  std::vector<std::string> uncordons;  // After them.

  // Of the nodes with GPUs, by name.
  std::vector<std::string> freed_nodes;
  std::vector<std::string> empty_nodes;  // They need no move.
  std::vector<Kept> kept_nodes;
  int freed_gpus = 0;
  std::optional<double> hourly_saving;  // If each freed node has a price.

  std::optional<Room> room;
  std::vector<std::string> warnings;
};

// The nodes that are worth most, by price if all have one and else by GPUs; then the fewest moves.
DefragPlan FreeNodes(const MovableCluster& cluster, const Placing& placing, int max_moves);

// The fewest moves off one node after which `pending` fits.
DefragPlan MakeRoomFor(const InputPod& pending, const MovableCluster& cluster,
                       const Placing& placing, int max_moves);

}  // namespace slicepack
