// The objects of operators, beside the pods and the workloads that they have made.

#include <string>

#include "formats/codec/messages.h"
#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Puts the specs of pods in place of the words GPU and CPU.
std::string WithSpecs(const std::string& objects) {
  return Replacing(Replacing(objects, "GPU",
                             "{containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}]}"),
                   "CPU", "{containers: [{name: a}]}");
}

Inputs WithObjects(const std::string& objects, const std::vector<std::string>& changes = {}) {
  return ReadTexts({.scenario = ScenarioText("{name: n, model: L4, gpus: 4}", ""),
                    .nodes = WithSpecs(objects),
                    .changes = changes});
}

constexpr const char* kRayManifest = R"(
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  headGroupSpec: {template: {spec: CPU}}
  workerGroupSpecs: [{groupName: l4, replicas: 2, template: {spec: GPU}}]
---
)";

constexpr const char* kRayPods = R"(
items:
- kind: Pod
  metadata:
    name: worker
    ownerReferences: &ray [{apiVersion: ray.io/v1, kind: RayCluster, name: ray, controller: true}]
  spec: GPU
- {kind: Pod, metadata: {name: z-head, ownerReferences: *ray}, spec: CPU}
kind: List
)";

TEST(Operators, AManifestMakesThePodsOfEachTemplateAsOneWorkload) {
  const Inputs inputs = WithObjects(std::string(kRayManifest) + kRayManifest);
  EXPECT_THAT(JobNames(inputs), ElementsAre("default/ray-head-0", "default/ray-l4-worker-0",
                                            "default/ray-l4-worker-1"));
  for (const InputPod& input_pod : inputs.input_pods) EXPECT_EQ(input_pod.workload, "default/ray");
  EXPECT_EQ(inputs.input_pods[0].pod->labels.Unpack().at("ray.io/cluster"), "ray");
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("last given (1 workload: default/ray)")));
}

TEST(Operators, AManifestAddsNothingToThePodsThatExist) {
  const Inputs inputs = WithObjects(std::string(kRayManifest) + kRayPods);
  EXPECT_THAT(JobNames(inputs), ElementsAre("default/worker", "default/z-head"));
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("does not change the pods that exist")));
}

TEST(Operators, ADumpCountsEachPodOnceHoweverItWasMade) {
  const Inputs inputs = WithObjects(R"(
- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  metadata: {name: lws, uid: a}
  spec: {leaderWorkerTemplate: {workerTemplate: {spec: GPU}}}
- {kind: Pod, metadata: {name: lws-0, labels: {leaderworkerset.sigs.k8s.io/name: lws}}, spec: GPU}
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata: {name: web, uid: b}
  spec: {template: {spec: GPU}}
- kind: Pod
  metadata:
    name: web-6f-x
    labels: {rollouts-pod-template-hash: 6f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6f, controller: true}]
  spec: GPU
- apiVersion: ray.io/v1
  kind: RayService
  metadata: {name: serve, uid: c}
  spec: {rayClusterConfig: {headGroupSpec: {template: {spec: GPU}}}}
  status: {activeServiceStatus: {rayClusterName: serve-k2}}
- {kind: Pod, metadata: {name: serve-k2-head, labels: {ray.io/cluster: serve-k2}}, spec: GPU}
- apiVersion: ray.io/v1
  kind: RayService
  metadata: {name: new, uid: g}
  spec: {rayClusterConfig: {headGroupSpec: {template: {spec: GPU}}}}
  status: {pendingServiceStatus: {rayClusterName: new-k3}}
- {kind: Pod, metadata: {name: new-k3-head, labels: {ray.io/cluster: new-k3}}, spec: GPU}
- apiVersion: kubeflow.org/v1
  kind: Notebook
  metadata: {name: book, uid: d}
  spec: {template: {spec: GPU}}
- kind: StatefulSet
  metadata:
    name: book
    uid: e
    ownerReferences: [{apiVersion: kubeflow.org/v1, kind: Notebook, name: book, controller: true}]
  spec: {template: {spec: GPU}}
- kind: Job
  metadata:
    name: queued
    uid: h
    ownerReferences: [{apiVersion: example.com/v1, kind: Pipeline, name: p, controller: true}]
  spec: {suspend: true, template: {spec: GPU}}
- {kind: CronJob, metadata: {name: nightly, uid: f}, spec: {jobTemplate: {spec: {template: {spec: GPU}}}}}
)");
  EXPECT_THAT(JobNames(inputs),
              ElementsAre("default/lws-0", "default/web-6f-x", "default/serve-k2-head",
                          "default/new-k3-head", "default/book-0"));
  EXPECT_THAT(inputs.warnings,
              testing::UnorderedElementsAre(HasSubstr("adds no pods (1 workload: default/nightly)"),
                                            HasSubstr("default/queued")));
}

TEST(Operators, TheGpuPodsThatALiveObjectLacksAreNamedInAWarning) {
  const std::string live = Replacing(kRayManifest, "name: ray", "name: ray, uid: u");
  const Inputs inputs = WithObjects(live + kRayPods);
  EXPECT_THAT(JobNames(inputs), ElementsAre("default/worker", "default/z-head"));
  EXPECT_THAT(inputs.warnings,
              ElementsAre(HasSubstr("lacks are left out (1 workload: default/ray with 1 of 2)")));
  EXPECT_THAT(WithObjects(live + Replacing(kRayPods, "CPU", "GPU")).warnings, ElementsAre());

  const std::string idle = Replacing(live, "replicas: 2", "replicas: 0");
  EXPECT_THAT(WithObjects(idle + Replacing(kRayPods, "GPU", "CPU")).warnings,
              ElementsAre(HasSubstr("no replicas adds no pods (1 workload: default/ray)")));
}

TEST(Operators, ThePodsOfAnObjectsWorkloadsCountAsItsOwn) {
  const auto warnings = [](const std::string& jobs) {
    return WithObjects(Replacing(R"(
- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  metadata: {name: set, uid: a}
  spec:
    replicatedJobs:
    - {name: w, replicas: JOBS, template: {spec: {parallelism: 2, template: {spec: GPU}}}}
- kind: Job
  metadata:
    name: set-w-0
    uid: b
    ownerReferences: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: set}]
  spec: {parallelism: 2, template: {spec: GPU}}
- kind: Pod
  metadata: {name: p, ownerReferences: [{kind: Job, name: set-w-0, controller: true}]}
  spec: GPU
)",
                                 "JOBS", jobs))
        .warnings;
  };
  EXPECT_THAT(warnings("1"), ElementsAre());
  EXPECT_THAT(warnings("3"), ElementsAre(HasSubstr("default/set with 2 of 6")));
}

TEST(Operators, APatchLeavesTheObjectThatItIsForAsItWas) {
  const Inputs inputs =
      WithObjects(std::string(kRayManifest) +
                  "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray},"
                  " spec: {workerGroupSpecs: [{groupName: l4, replicas: 9}]}}");
  EXPECT_EQ(inputs.input_pods.size(), 3);
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("such as a patch, is left out")));
}

TEST(Operators, OpenKruisesDaemonSetHasAPodOnEachNode) {
  EXPECT_THAT(JobNames(WithObjects("{apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet,"
                                   " metadata: {name: d}, spec: {template: {spec: CPU}}}")),
              ElementsAre("default/d-n-0@n-0"));
}

TEST(Operators, AJobsPodsAvoidEachOtherByEitherLabelOfItsName) {
  const auto placed = [](const std::string& label) {
    const Inputs inputs = ReadTexts({.scenario = ScenarioText("{name: n, model: L4, count: 2}", ""),
                                     .pods = Replacing(R"(
kind: Job
metadata: {name: train}
spec:
  parallelism: 3
  template:
    metadata: {annotations: {slicepack.io/share: "0.1"}}
    spec:
      containers: [{name: a}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {LABEL: train}}}
)",
                                                       "LABEL", label)});
    return Simulate(inputs, {.policy = "best-fit"}).gpu_pods.placed;
  };
  EXPECT_EQ(placed("job-name"), 2);
  EXPECT_EQ(placed("batch.kubernetes.io/job-name"), 2);
  EXPECT_EQ(placed("app"), 3);
}

TEST(Operators, AHeadIsGivenNoGpuAndIsNotScaled) {
  const Inputs shared = WithObjects(kRayPods, {"ray:share=0.5"});
  EXPECT_EQ(shared.input_pods[0].pod->gpu, (GpuRequest{.count = 1, .share = 500}));
  EXPECT_FALSE(shared.input_pods[1].pod->gpu.wants_gpu());
  EXPECT_THAT(shared.warnings, ElementsAre(HasSubstr("as they are, such as default/z-head")));

  const Inputs scaled = WithObjects(kRayPods, {"ray:replicas=2"});
  ASSERT_THAT(JobNames(scaled), ElementsAre("default/worker", "default/z-head", "default/ray-0"));
  EXPECT_TRUE(scaled.input_pods[2].pod->gpu.wants_gpu());

  EXPECT_EQ(WithObjects(kRayPods, {"ray:cpu=2"}).input_pods[1].pod->resources.cpu_milli, 2000);
}

TEST(Operators, AScaleEventCountsAndCopiesTheWorkersOnly) {
  const Inputs inputs =
      ReadTexts({.scenario = ScenarioText("{name: n, model: L4, gpus: 4}", "",
                                          "{at: 1h, action: scale, workload: ray, replicas: 3}"),
                 .nodes = WithSpecs(kRayPods)});
  EXPECT_EQ(Simulate(inputs, {.policy = "best-fit", .mode = Mode::kReplay}).stock.allocated, 3);
}

TEST(Operators, AWorkloadWithNoGpuAtAllCanBeGivenOne) {
  const Inputs inputs = WithObjects("{kind: Pod, metadata: {name: p}, spec: CPU}", {"p:share=0.5"});
  EXPECT_EQ(inputs.input_pods[0].pod->gpu.share, 500);
}

}  // namespace
}  // namespace slicepack
