// How many cards to give each layout. It is only arithmetic: see mig_plan.h for the rest.
#pragma once

#include <vector>

namespace slicepack {

struct LayoutProblem {
  // Cards that serve the same pods. A *slot* is a slice of one profile, or the whole card.
  struct Group {
    std::vector<std::vector<int>> layouts;  // The number of each of the group's slots.
    std::vector<int> cards;                 // By layout: those that have it at present.
  };
  struct Slot {
    int group = 0;
    int index = 0;
  };
  // Pods that can use the same slots.
  struct Need {
    double pods = 0;
    double slots_each = 1;
    std::vector<Slot> slots;  // The smallest first.
  };

  std::vector<Group> groups;
  std::vector<Need> needs;
};

// For each group, the cards of each layout: to serve most pods, and then to change fewest cards. It
// is a local search that recuts one or two batches of cards at a time.
std::vector<std::vector<int>> ChooseLayouts(LayoutProblem problem);

}  // namespace slicepack
