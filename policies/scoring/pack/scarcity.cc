#include <algorithm>
#include <bit>

#include "policies/scoring/pack/steps.h"

namespace slicepack::pack {

std::vector<double> Surcharges(const std::map<uint64_t, double>& wanted,
                               std::span<const double> supply) {
  constexpr int kIterations = 15;
  constexpr double kIdlePressure = 0.05;
  constexpr double kMostPressure = 1.5;
  std::vector<double> pressure(supply.size());
  for (int i = 0; i < kIterations; ++i) {
    std::vector<double> next(supply.size());
    for (const auto& [kinds, gpus] : wanted) {
      double appeal = 0;
      for (uint64_t rest = kinds; rest != 0; rest &= rest - 1) {
        const int k = std::countr_zero(rest);
        appeal += supply[k] / (pressure[k] + kIdlePressure);
      }
      for (uint64_t rest = kinds; rest != 0 && appeal > 0; rest &= rest - 1) {
        const int k = std::countr_zero(rest);
        next[k] += gpus / (pressure[k] + kIdlePressure) / appeal;
      }
    }
    pressure = next;
  }
  for (double& value : pressure) {
    value = std::min(value, kMostPressure) * std::min(value, kMostPressure);
  }
  return pressure;
}

}  // namespace slicepack::pack
