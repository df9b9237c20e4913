#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace slicepack {

// Gathers warnings, and says each thing once however many objects it is true of. Its size is
// bounded whatever it is given.
class WarningTally {
 public:
  // Becomes "CAUSE (3 pods, such as default/web-1)".
  void Count(std::string_view cause, std::string_view noun, std::string_view example);
  // Becomes "CAUSE: A, B, C", after the counted ones.
  void List(std::string_view cause, std::string_view item);

  std::vector<std::string> Warnings() const;

 private:
  struct Row {
    std::string cause;
    std::string noun;
    std::string example;
    int count = 0;
  };
  std::vector<Row> rows_;
  int unrecorded_ = 0;  // The calls of Count whose cause found no room among the rows.
  std::map<std::string, std::set<std::string>> lists_;
};

}  // namespace slicepack
