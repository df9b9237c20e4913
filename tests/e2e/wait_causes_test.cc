// Why pods wait, with the real kube-scheduler, on a cluster that also has an ordinary node.
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

TEST(Waiting, EveryViewGivesTheTrueReason) {
  Stack stack;
  const auto of_pool = [](const char* name) {
    Json node = T4Node(name, 1);
    node["metadata"]["labels"]["pool"] = name;
    return node;
  };
  stack.Start({NodeJson("small", {}, {{"cpu", "1"}}), of_pool("open"),
               Patched(of_pool("cordoned"), R"({"spec": {"unschedulable": true}})"),
               Patched(of_pool("tainted"),
                       R"({"spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]}})")});
  const std::map<std::string, std::pair<const char*, const char*>> cases = {
      {"a", {"node_cordoned", R"({"spec": {"nodeSelector": {"pool": "cordoned"}}})"}},
      {"b", {"taint", R"({"spec": {"nodeSelector": {"pool": "tainted"}}})"}},
      {"c", {"node_selector", R"({"spec": {"nodeSelector": {"pool": "none"}}})"}},
      {"d", {"gated", R"({"spec": {"schedulingGates": [{"name": "example.com/quota"}]}})"}},
      {"e",
       {"other",
        R"({"spec": {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "nope"}}]}})"}}};
  for (const auto& [name, one] : cases) {
    Json pod = Patched(PodJson(name, {{"share", "0.5"}}), one.second);
    pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "2";
    stack.Create(pod);
  }
  Json page;
  ASSERT_TRUE(Eventually([&] {
    page = ParseJson(stack.Call("/v1/summary").body)["pending"];
    return page.size() == cases.size() &&
           std::ranges::all_of(page, [](const Json& row) { return row["reason"] != "not_tried"; });
  }));
  EXPECT_EQ(ParseJson(stack.Command({"status", "--show=summary", "-ojson"}).out)["pending"], page);
  const std::string metrics = stack.Call("/metrics").body;
  for (const auto& [name, one] : cases) {
    const std::string reason = one.first;
    const Json explained = ParseJson(stack.Command({"explain", name, "-ojson"}).out)["pods"][0];
    EXPECT_EQ(explained["outcome"], "waits");
    EXPECT_EQ(explained["reason"], reason);
    const Json found = ParseJson(stack.Call("/v1/summary?search=Default/" + name).body);
    EXPECT_EQ(found["pendingPods"], cases.size());
    ASSERT_EQ(found["pending"].size(), 1);
    EXPECT_EQ(found["pending"][0]["message"], explained["message"]);
    EXPECT_EQ(
        At(ParseJson(stack.Call("/v1/explain?pod=default/" + name).body)["pods"][0], "remedies"),
        At(explained, "remedies"));
    EXPECT_THAT(metrics, HasSubstr("slicepack_pending_pods{reason=\"" + reason + "\"} 1"));
  }
  EXPECT_THAT(stack.Command({"explain", "e"}).out,
              HasSubstr("persistentvolumeclaim \"nope\" not found"));
  EXPECT_THAT(stack.Command({"status"}).out, HasSubstr("gated by example.com/quota"));
  EXPECT_EQ(stack.Call("/v1/explain?pod=default/none").status, 404);
}

}  // namespace
}  // namespace slicepack
