#pragma once

#include <random>
#include <vector>

namespace slicepack {

// Repeatable choices for property tests.
class Seeded {
 public:
  explicit Seeded(unsigned seed) : engine_(seed) {}

  int Between(int least, int most) {
    return least + static_cast<int>(engine_() % (most - least + 1));
  }
  bool OneIn(int n) { return Between(1, n) == 1; }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace slicepack
