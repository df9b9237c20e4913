// Random Kubernetes objects in the states that clusters pass through when things go wrong.
#pragma once

#include <string>

#include "formats/codec/json.h"
#include "tests/support/seeded.h"

namespace slicepack {

// A node's hardware, which stays while what is said of it changes.
struct Machine {
  static Machine Random(const std::string& name, Seeded& random);

  std::string Uuid(int card) const;
  // The card that an index, a card's UUID or a slice's UUID stands for; -1 if there is none.
  int CardOf(const std::string& id) const;

  // Its Node at some moment: shared or not, under either resource name, with its labels and its
  // inventory there, gone or damaged, and with faults, cordons and reserves.
  Json Describe(Seeded& random, bool may_lack_labels = true) const;

  std::string name;
  int cards = 1;
  bool is_sliced = false;  // Each card is then two slices of 3g.20gb.
};

// Spoils the description of a Node: labels that are absurd, unknown or at odds with each other,
// amounts that no hardware explains, strange resource names, and an inventory of other hardware.
void Garble(Json& node, Seeded& random);

// A pending pod of any kind and priority.
Json RandomPod(const std::string& name, Seeded& random);

// The same on `machine`, with a booking that may be stale or damaged. It may be stopping.
Json RandomBoundPod(const std::string& name, const Machine& machine, Seeded& random);

}  // namespace slicepack
