// The event loop. It decides with the server's own ledger, fit and policies, and checks in addition
// what kube-scheduler would.
#pragma once

#include <functional>

#include "simulations/engine/outcome.h"
#include "simulations/input/inputs.h"

namespace slicepack {

// Told now and then how much of the run is done, from 0 to 1.
using Progress = std::function<void(double done)>;

// Throws Error if the experiment cannot be made of these inputs. Runs may share `inputs` in
// parallel.
Outcome Simulate(const Inputs& inputs, const Experiment& experiment, const Progress& progress = {});

}  // namespace slicepack
