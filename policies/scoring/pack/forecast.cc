#include <utility>

#include "policies/scoring/pack/steps.h"

namespace slicepack::pack {

std::vector<Flow> Forecast(const Demand& demand, const Census& census) {
  std::vector<Flow> flows;
  for (Demand::Entry& entry : demand.Entries()) {
    Flow& flow = flows.emplace_back(
        Flow{std::move(entry.shape), entry.pods / static_cast<double>(demand.pods())});
    double devices = 0;
    for (int k = 0; k < std::ssize(census.supplies); ++k) {
      const Census::Supply& supply = census.supplies[k];
      const Portion portion = supply.kind.PortionOf(flow.shape.gpu);
      if (portion.devices == 0) {
        flow.is_choosy |= supply.kind.Serves(flow.shape.gpu);
        continue;
      }
      flow.legs.push_back({k, portion, flow.frequency * supply.devices});
      devices += supply.devices;
    }
    for (Flow::Leg& leg : flow.legs) leg.frequency /= devices;
  }
  return flows;
}

}  // namespace slicepack::pack
