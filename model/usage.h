#pragma once

#include <string>
#include <vector>

#include "model/booking.h"
#include "model/node.h"

namespace slicepack {

struct PoolUse {
  int units = 0;   // Taken by plugin pods.
  int pinned = 0;  // Loads of pinned pods.
  int sized = 0;   // Plugin pods that state a share or memory.

  // Whether its pods asked for nothing but units, so that no memory was promised to any of them.
  bool has_only_units() const { return pinned == 0 && sized == 0; }
  bool operator==(const PoolUse&) const = default;
};

// The sum of some bookings on one node. It depends on which bookings there are, never on their
// order. It is a small value: copy it to ask what-if. Every call takes the Node it was made for.
class Usage {
 public:
  Usage() = default;
  explicit Usage(const Node& node);

  void Add(const Node& node, const Booking& booking) { Apply(node, booking, 1); }
  // `booking` must have been added.
  void Remove(const Node& node, const Booking& booking) { Apply(node, booking, -1); }

  const Resources& host() const { return host_; }
  // By device index. Includes the presumed loads in pools of several devices.
  const std::vector<Load>& devices() const { return devices_; }
  const std::vector<PoolUse>& pools() const { return pools_; }
  // What pods of system priority take, on all devices together.
  const Load& system() const { return system_; }
  // Whether some pod may be on any card, so that none is known to have room. It has requested a
  // resource that the node no longer offers, or IsUnlocated.
  bool has_pods_anywhere() const { return pods_anywhere_ > 0; }
  // Whether any pinned pod has been given a device, be it one that the node now seems to lack.
  bool has_pinned_pods() const { return pinned_pods_ > 0; }

  // A device that is the same as this one but for its name, its card and its load. On most nodes it
  // is the first, so that a pass over thousands of them touches little memory.
  const Device& DeviceLike(const Node& node, int device) const {
    return node.devices[is_uniform_ ? 0 : device];
  }

  // Whether a pod of `pod`'s `separate` group is, or may be, on this card.
  bool HasGroupOf(const PodCore& pod, int gpu) const;
  // Whether both kinds of pod are in a pool of several devices, so that any card may be overbooked.
  bool IsInConflict(const Node& node, int pool) const;
  // Whether more is booked than the hardware or the device plugin has. The settings' reserves and
  // limit of clients do not count: they apply to new pods, and may be newer than those that run.
  bool IsOverbooked(const Node& node, int device) const;

  bool operator==(const Usage&) const = default;

 private:
  struct Member {
    int gpu = 0;
    std::string ns;
    std::string group;

    bool operator==(const Member&) const = default;
    bool operator<(const Member& other) const;
  };

  void Apply(const Node& node, const Booking& booking, int sign);
  void ApplyUnits(const Node& node, const PodCore& pod, const PluginRequest& request, int sign);
  void ApplyGroup(const PodCore& pod, int gpu, int sign);

  bool is_uniform_ = false;
  Resources host_;
  std::vector<Load> devices_;
  std::vector<PoolUse> pools_;
  std::vector<Member> members_;  // Sorted.
  Load system_;
  int pods_anywhere_ = 0;
  int pinned_pods_ = 0;
};

// Whether two units of `pool` can be on one card.
bool SharesCards(const Node& node, const Pool& pool);

// Whether a unit of the pool may be on a card that pinned pods use, with no way to book it there.
bool MayMeetPinnedPods(const Node& node, const Usage& usage, int pool);

}  // namespace slicepack
