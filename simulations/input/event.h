#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"

namespace slicepack {

// Something that befalls the cluster during a replay.
struct Event {
  enum class Action { kAdd, kDrain, kLose, kFailGpu, kTimeShare, kScale };
  static constexpr std::array<std::string_view, 6> kActionNames = {
      "add", "drain", "lose", "fail-gpu", "time-share", "scale"};

  double at_s = 0;
  Action action = Action::kAdd;
  std::string description;  // "lose 50% of spot".

  // See Inputs::NodeAt. Of those that exist by then, `share` are chosen, and at most `count`.
  std::vector<int> nodes;
  Milli share = kWholeGpu;
  int count = kNoLimit;

  int gpu = 0;
  int clients = 1;
  size_t input_pod = 0;  // The index in Inputs::input_pods of the pod that kScale copies.
  int replicas = 0;
};

}  // namespace slicepack
