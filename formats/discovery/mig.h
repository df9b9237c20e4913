// Private to discovery: the shapes of a node's MIG slices, and the card that they are cut from.
#pragma once

#include <vector>

#include "formats/discovery/evidence.h"
#include "formats/discovery/hardware.h"
#include "formats/discovery/offers.h"
#include "formats/settings/catalog.h"
#include "model/gpu/mig_layout.h"

namespace slicepack::discovery {

struct Slicing {
  Card card;
  int compute_slices = 7;          // Of one card.
  std::vector<SliceGroup> groups;  // One for each offer, in order.
};

// `offers` are all of slices. If `card` is unknown, or cannot have MIG, their profiles identify the
// model as far as they can. A profile that the catalog lacks is sized by its name.
Slicing ReadSlicing(const std::vector<Offer>& offers, const Card& card, const Catalog& catalog,
                    Evidence& evidence);

}  // namespace slicepack::discovery
