#include "model/kubernetes/node_selector.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

using enum Requirement::Operator;

Node Labelled() { return {.name = "n1", .labels = {{"zone", "a"}, {"gpus", "4"}, {"spot", ""}}}; }

NodeSelector AnyTermOf(std::vector<NodeSelectorTerm> terms) {
  return {.affinity = std::move(terms)};
}

TEST(NodeSelector, EachOperatorFollowsKubernetes) {
  const std::vector<std::pair<Requirement, bool>> cases = {
      {{"zone", kIn, {"b", "a"}}, true},
      {{"zone", kIn, {"A"}}, false},
      {{"spot", kIn, {""}}, true},
      {{"absent", kIn, {""}}, false},
      {{"zone", kNotIn, {"a"}}, false},
      {{"zone", kNotIn, {"b"}}, true},
      {{"absent", kNotIn, {"a"}}, true},
      {{"spot", kExists}, true},
      {{"absent", kExists}, false},
      {{"spot", kDoesNotExist}, false},
      {{"absent", kDoesNotExist}, true},
      {{"gpus", kGreaterThan, {"3"}}, true},
      {{"gpus", kGreaterThan, {"4"}}, false},
      {{"gpus", kLessThan, {"10"}}, true},
      {{"gpus", kLessThan, {"4"}}, false},
      {{"zone", kLessThan, {"4"}}, false},
      {{"absent", kLessThan, {"4"}}, false},
      {{"gpus", kLessThan, {"4.5"}}, false},
      {{"zone", kNotIn}, false},
      {{"zone", kExists, {"a"}}, false},
      {{"gpus", kLessThan, {"8", "9"}}, false}};
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(MatchesAll({&cases[i].first, 1}, Labelled().labels), cases[i].second) << i;
  }
}

TEST(NodeSelector, NeedsItsLabelsAndAllOfAnyOneTerm) {
  const Requirement yes{"zone", kExists};
  const Requirement no{"absent", kExists};
  EXPECT_TRUE(NodeSelector().Matches(Labelled()));
  EXPECT_TRUE(AnyTermOf({{.labels = {no}}, {.labels = {yes, yes}}}).Matches(Labelled()));
  EXPECT_FALSE(AnyTermOf({{.labels = {yes, no}}}).Matches(Labelled()));
  NodeSelector both = AnyTermOf({{.labels = {yes}}});
  both.labels = {no};
  EXPECT_FALSE(both.Matches(Labelled()));
}

TEST(NodeSelector, AnEmptyAffinityOrTermMatchesNoNode) {
  EXPECT_FALSE(AnyTermOf({}).Matches(Labelled()));
  EXPECT_FALSE(AnyTermOf({NodeSelectorTerm()}).Matches(Labelled()));
}

TEST(NodeSelector, FieldsTestTheName) {
  EXPECT_TRUE(AnyTermOf({{.fields = {{"metadata.name", kIn, {"n1"}}}}}).Matches(Labelled()));
  EXPECT_FALSE(AnyTermOf({{.fields = {{"metadata.name", kIn, {"n2"}}}}}).Matches(Labelled()));
  EXPECT_TRUE(AnyTermOf({{.fields = {{"metadata.name", kNotIn, {"n2"}}}}}).Matches(Labelled()));
}

TEST(NodeSelector, SaysWhatItReads) {
  NodeSelector selector = AnyTermOf({{.labels = {{"b", kExists}, {"a", kExists}}}});
  selector.labels = {{"c", kIn, {"1"}}, {"a", kIn, {"1"}}};
  EXPECT_THAT(selector.LabelKeys(), testing::ElementsAre("a", "b", "c"));
  EXPECT_FALSE(selector.ReadsName());
  EXPECT_TRUE(AnyTermOf({{.fields = {{"metadata.name", kIn, {"n1"}}}}}).ReadsName());
}

}  // namespace
}  // namespace slicepack
