// Private to PlanDefrag: its two aims.
#pragma once

#include "simulations/capacity/defrag/defrag.h"

namespace slicepack {

// The nodes that are worth most, by price if all have one and else by GPUs; then the fewest moves.
DefragPlan FreeNodes(const MovableCluster& cluster, const Experiment& experiment, int max_moves);

// The fewest moves off one node after which `pending` fits.
DefragPlan MakeRoomFor(const InputPod& pending, const MovableCluster& cluster,
                       const Experiment& experiment, int max_moves);

}  // namespace slicepack
