// The real server and scheduler, when what a node says no longer matches what runs on it.
#include "tests/e2e/support/stack.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

TEST(StaleState, APreemptorEvictsAPodWhoseCardCanNoLongerBeTold) {
  Stack stack;
  stack.Create(T4Node("n1", 1));
  stack.Create(Patched(PodJson("low", {{"share", "0.9"}, {"devices", "GPU-5a1c"}}),
                       R"({"spec": {"nodeName": "n1", "terminationGracePeriodSeconds": 0}})"));
  stack.Create(UrgentClass());
  stack.Start({});
  stack.Create(Urgent(PodJson("urgent", {{"share", "0.5"}})));
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("urgent"), "devices"), "0");
  EXPECT_EQ(stack.Pods().size(), 1);
}

TEST(StaleState, ASharedCardThatLosesItsLabelsStaysOneCard) {
  Stack stack;
  const Labels labels = {{"nvidia.com/gpu.product", "Tesla-T4-SHARED"},
                         {"nvidia.com/gpu.count", "1"},
                         {"nvidia.com/gpu.replicas", "4"}};
  stack.Start({NodeJson("n1", labels, {{"nvidia.com/gpu", "4"}})});
  stack.Create(PodJson("first", {{"share", "0.9"}}));
  stack.AwaitBound("first");
  stack.Create(PodJson("waits", {{"share", "0.5"}}));
  stack.AwaitEvent("waits", "enough free share");

  Json patch;
  for (const auto& [key, value] : labels) patch["metadata"]["labels"][key] = nullptr;
  stack.api().MergePatch("/api/v1/nodes/n1", patch);
  int tries = 0;
  ASSERT_TRUE(Eventually([&] {
    // Until slicepack has seen the change.
    const std::string name = "try-" + std::to_string(++tries);
    stack.Create(PodJson(name, {{"share", "0.5"}}));
    return testing::Value(stack.AwaitEvent(name, "node(s)"), HasSubstr("could not understand"));
  }));
  EXPECT_EQ(stack.CountBound(), 1);

  stack.api().MergePatch("/api/v1/nodes/n1", {{"metadata", {{"labels", labels}}}});
  stack.Create(PodJson("small", {{"share", "0.1"}}));
  EXPECT_EQ(AnnotationOf(stack.AwaitBound("small"), "devices"), "0");
}

TEST(StaleState, APodWithNoRoomForItsBookingIsRefusedWithThatCause) {
  Stack stack;
  stack.Start({T4Node("n1", 1)});
  const auto padded = [](const std::string& name, size_t bytes) {
    Json pod = PodJson(name, {{"share", "0.1"}});
    pod["metadata"]["annotations"]["padding"] = std::string(bytes, 'x');
    return pod;
  };
  stack.Create(padded("full", (256 << 10) - 100));
  stack.AwaitEvent("full", "annotations leave too little of Kubernetes' 256 KiB");
  stack.Create(padded("large", 251 << 10));
  stack.AwaitBound("large");
  EXPECT_NO_THROW(stack.api().MergePatch("/api/v1/namespaces/default/pods/large/status",
                                         {{"status", {{"phase", "Running"}}}}));
}

}  // namespace
}  // namespace slicepack
