// The table of the kinds of object that make pods. A new kind is a row in kinds.cc, with a function
// in shapes.h if no other kind lays out its pods in the same way.
#pragma once

#include <span>
#include <string_view>

#include <array>
#include "formats/workloads/shapes.h"

namespace slicepack {

// When a kind has pods.
enum class Runs {
  kAlways,
  kOnEachNode,
  kUntilDone,
  kAtTimes,  // It starts Jobs, so in a cluster it has no pods but theirs.
};

// A path is keys with dots between, from the top of the object.
struct WorkloadKind {
  std::string_view group;  // As in FileObject::group.
  std::string_view name;
  shapes::Reader read;
  std::string_view part = "spec";  // The path of what `read` is given.
  Runs runs = Runs::kAlways;

  // The label whose value is the object's name, on its pods and on what makes them for it.
  std::string_view name_label;
  std::string_view newer_name_label;  // Its pods have this one too.
  // The paths of the names of the RayClusters that it has made, whose pods carry only those names.
  std::array<std::string_view, 2> ray_clusters;
  std::string_view suspend;          // The path of the flag that suspends it.
  std::string_view stop_annotation;  // It suspends the object, unless it is "false".
  bool passes_on_metadata = false;   // Its pods get its own labels and annotations.

  // Whether it is one of Kubernetes' own controllers that pods name as their owner.
  bool owns_its_pods() const { return group.empty() && runs != Runs::kAtTimes; }
};

std::span<const WorkloadKind> WorkloadKinds();

// Returns null if the table lacks the kind.
const WorkloadKind* FindWorkloadKind(std::string_view group, std::string_view name);

}  // namespace slicepack
