#include "extender/commands/explain/new_pod.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "model/util/error.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kGpuWorkflow = R"(
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: flow}
spec: {templates: [{container: {resources: {limits: {nvidia.com/gpu: 1}}}}]}
)";

TEST(Manifest, GivesANewPodForEachTemplate) {
  const ManifestPods manifest = PodsInManifest(R"(
kind: Service
metadata: {name: skipped}
---
kind: CronJob
metadata: {name: nightly, namespace: own, uid: "2"}
spec: {suspend: true, jobTemplate: {spec: {template: {
  metadata: {annotations: {slicepack.io/share: 0.25}}, spec: {containers: [{name: a}]}}}}}
---
kind: List
items:
  - {kind: Pod, metadata: {name: copy, uid: "1"}, spec: {nodeName: n1, containers: [{name: a}]}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec: {template: &pod {spec: {containers: [{name: a}]}}}
  workerGroupSpecs: [{groupName: gpu, replicas: 0, template: *pod}]
)",
                                               "given");
  std::vector<std::string> uids;
  uids.reserve(manifest.pods.size());
  for (const NewPod& pod : manifest.pods) {
    const PodObject object = ReadPodObject(*pod.pod);
    uids.push_back(object.pod->uid);
    EXPECT_TRUE(object.is_pending());
    EXPECT_THAT(pod.notes, ElementsAre());
  }
  ASSERT_THAT(uids,
              ElementsAre("own/nightly", "given/copy", "given/ray-head", "given/ray-gpu-worker"));
  EXPECT_EQ(ReadPodObject(*manifest.pods[0].pod).pod->gpu.share, 250);
  EXPECT_THAT(manifest.warnings, ElementsAre());
}

TEST(Manifest, HintsGoWithTheirPodAndWhatIsLeftOutIsAWarning) {
  const ManifestPods manifest = PodsInManifest(std::string(kGpuWorkflow) + R"(---
kind: Job
metadata: {name: train, annotations: {slicepack.io/memory: 3Gi}}
spec: {template: {spec: {containers: [{name: a}]}}}
)",
                                               "a");
  ASSERT_EQ(manifest.pods.size(), 1);
  EXPECT_THAT(manifest.pods[0].notes,
              ElementsAre("slicepack.io/ annotations count only under spec.template.metadata."));
  EXPECT_THAT(manifest.warnings, ElementsAre(HasSubstr("are left out (1 workload: flow)")));
}

TEST(Manifest, AMistakeIsNamedWithItsLine) {
  EXPECT_THAT([] { PodsInManifest("kind: Service\n---\nkind: Pod\n", "a"); },
              ThrowsMessage<Error>(HasSubstr("line 3: the pod has no spec.containers")));
  EXPECT_THAT([] { PodsInManifest("kind: Service\n", "a"); },
              ThrowsMessage<Error>(HasSubstr("no Pod")));
  EXPECT_THAT([] { PodsInManifest(kGpuWorkflow, "a"); },
              ThrowsMessage<Error>(HasSubstr("Workflow.argoproj.io is not known")));
}

TEST(Manifest, AliasesCannotMakeItsPodsHuge) {
  std::string text =
      "items:\n- &pod {kind: Pod, spec: {containers: [{image: " + std::string(100'000, 'x') +
      "}]}}\n";
  for (int i = 0; i < 50; ++i) text += "- *pod\n";
  EXPECT_THAT([&] { PodsInManifest(text, "a"); },
              ThrowsMessage<Error>(HasSubstr("larger than 4 MiB together")));
}

}  // namespace
}  // namespace slicepack
