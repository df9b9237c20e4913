#include "model/kubernetes/disruption_budget.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

TEST(DisruptionBudgets, CoverByTheirLatestSelectorsWhateverTheOperator) {
  DisruptionBudgets budgets;
  const auto set = [&](const char* name, const std::vector<Requirement>& selector) {
    budgets.Set({.ns = "default", .name = name, .selector = selector});
  };
  const auto covering = [&](const Labels& labels) {
    std::string names;
    for (const DisruptionBudget* budget :
         budgets.Covering({.ns = "default", .labels = PackedLabels(labels)})) {
      names += budget->name;
    }
    return names;
  };
  set("a", {{.key = "app", .values = {"web"}}, {.key = "tier", .values = {"gold"}}});
  set("b", {{.key = "app", .values = {"web", "db"}}});
  set("c", {{.key = "app", .op = Requirement::Operator::kNotIn, .values = {"web"}}});
  set("d", {});
  budgets.Set({.ns = "default", .name = "e"});
  EXPECT_EQ(covering({{"app", "web"}, {"tier", "gold"}}), "abd");
  EXPECT_EQ(covering({{"app", "web"}}), "bd");
  set("a", {{.key = "app", .values = {"db"}}});
  EXPECT_EQ(covering({{"app", "web"}, {"tier", "gold"}}), "bd");
  EXPECT_EQ(covering({{"app", "db"}}), "abcd");
  for (const char* name : {"a", "d", "none"}) budgets.Remove("default", name);
  EXPECT_EQ(covering({{"app", "db"}}), "bc");
}

}  // namespace
}  // namespace slicepack
