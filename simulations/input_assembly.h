// Private to ReadInputs: the steps after reading.
#pragma once

#include <string_view>

#include "simulations/input_draft.h"
#include "simulations/inputs.h"

namespace slicepack::input {

// Does what the cluster's own parts would: discovers each node's GPUs, looks up priorities, and
// makes the pods that controllers lack.
Inputs Assemble(Draft draft);

// Applies NAMESPACE/WORKLOAD:KEY=VALUE[,KEY=VALUE...].
void ApplyChange(std::string_view change, Inputs& inputs);

// Has `job` placed again. One that was fixed may go only to the node that it had.
void Unbind(Job& job);

}  // namespace slicepack::input
