// How much of a node's free GPUs will go unused for want of CPU, or of host memory.
//
// Draw pods at random until the GPUs are used up. If Q is the chance that the resource lasts that
// long, the stranding is -ln(Q) / 5: about 0 when there is plenty, and all of the GPUs when there
// is none.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace slicepack::pack {

class Stranding {
 public:
  struct Draw {
    double gpus = 0;    // The pod's price, at most 1.
    double amount = 0;  // Of the resource.
    double weight = 0;
  };

  // Strands nothing.
  Stranding() = default;
  // For nodes of up to `most_gpus` and `most_amount`.
  Stranding(std::span<const Draw> draws, int most_gpus, double most_amount);

  // Returns how many of the free GPUs are expected to be stranded.
  double Of(double free_gpus, double free_amount) const {
    if (table_.empty()) return 0;
    // A larger node is taken as several of the table's largest.
    const double scale = std::max(1.0, free_gpus * kRowsPerGpu / last_row_);
    const double y = free_gpus * kRowsPerGpu / scale;
    const double x = std::clamp(free_amount * columns_per_unit_ / scale, 0.0, kColumns - 1.0);
    const int row = std::min(static_cast<int>(y), last_row_ - 1);
    const int column = std::min(static_cast<int>(x), kColumns - 2);
    const float* cell = &table_[row * kColumns + column];
    const double low = cell[0] + (x - column) * (cell[1] - cell[0]);
    const double high = cell[kColumns] + (x - column) * (cell[kColumns + 1] - cell[kColumns]);
    return scale * (low + (y - row) * (high - low));
  }

 private:
  static constexpr int kRowsPerGpu = 10;
  static constexpr int kColumns = 257;

  int last_row_ = 0;
  double columns_per_unit_ = 0;
  std::vector<float> table_;
};

}  // namespace slicepack::pack
