#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/codec/yaml.h"
#include "formats/kubernetes/budget_object.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/kubernetes/stored_nomination.h"
#include "formats/settings/settings.h"
#include "model/util/error.h"

namespace slicepack {
namespace {

TEST(SystemReserveText, ReadsEachFormAndRefusesTheRest) {
  EXPECT_EQ(ParseSystemReserve("25%"), (SystemReserve{250, 0}));
  EXPECT_EQ(ParseSystemReserve(" Clients = 2, share=1/4"), (SystemReserve{250, 2}));
  EXPECT_EQ(ParseSystemReserve("0"), SystemReserve());
  EXPECT_EQ(ParseSettings("systemReserve: {share: 0.1, clients: 1}").system_reserve,
            (SystemReserve{100, 1}));
  EXPECT_EQ(ParseSettings("systemReserve: 0.1").system_reserve, (SystemReserve{100, 0}));
  for (const char* bad : {"0,5", "25", "-1", "slots=2", "clients=x", "share="}) {
    EXPECT_THROW(ParseSystemReserve(bad), Error) << bad;
  }
}

TEST(BudgetObject, AllowsNothingWhileItsStatusIsBehind) {
  const auto read = [](const std::string& observed) {
    return ReadBudget(
        ParseYaml("{metadata: {name: b, generation: 2}, spec: {maxUnavailable: 25%, selector: {}},"
                  " status: {disruptionsAllowed: 3, observedGeneration: " +
                  observed + "}}"));
  };
  EXPECT_EQ(read("2").allowed, 3);
  EXPECT_EQ(read("1").allowed, 0);
  EXPECT_EQ(read("2").AllowedAt(9, 10), 2);
  EXPECT_THAT(read("2").selector, testing::Optional(testing::IsEmpty()));
}

TEST(StoredClaimText, ReadsVersionOneAndIgnoresOthers) {
  EXPECT_EQ(
      ReadNomination(
          R"({"version":1,"pod":"u","node":"n","devices":["0"],"victims":["v"],"deadline":9,"new":1})"),
      (StoredNomination{"u", "n", {"0"}, {"v"}, 9}));
  for (const char* other : {R"({"version":2,"pod":"u"})", "{", "[]", R"({"version":1,"node":1})"}) {
    EXPECT_EQ(ReadNomination(other), std::nullopt) << other;
  }
}

TEST(PodObjectStanding, SaysWhoMayBeEvictedAndWhenItLeaves) {
  const PodObject object = ReadPodObject(ParseYaml(R"(
metadata: {name: p, deletionTimestamp: "1970-01-02T00:00:05Z", labels: {a: "", b: c},
           annotations: {kubernetes.io/config.mirror: x}}
spec: {nodeName: n, preemptionPolicy: Never}
status: {startTime: "1970-01-01T00:01:00Z"})"));
  EXPECT_EQ(std::pair(object.started_s, object.leaves_s), std::pair(60L, 86405L));
  EXPECT_TRUE(object.pod->belongs_to_node);
  EXPECT_FALSE(object.pod->may_preempt);
  EXPECT_EQ(object.pod->labels.Unpack(), (Labels{{"a", ""}, {"b", "c"}}));
}

}  // namespace
}  // namespace slicepack
