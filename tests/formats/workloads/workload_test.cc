#include "formats/workloads/workload.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "formats/codec/messages.h"
#include "formats/kubernetes/pod_object.h"
#include "formats/workloads/kinds.h"
#include "model/util/error.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// "NAME xREPLICAS" for each template, with " gpu" if it asks for one, and then every warning. In
// `text`, GPU and CPU stand for pod templates, and ONE for the resources of one GPU.
std::vector<std::string> PodSetsIn(std::string text) {
  text = Replacing(text, "GPU", "{spec: {containers: [{name: a, resources: ONE}]}}");
  text = Replacing(text, "CPU", "{spec: {containers: [{name: a}]}}");
  text = Replacing(text, "ONE", "{limits: {nvidia.com/gpu: 1}}");
  std::vector<std::string> lines;
  WarningTally tally;
  ReadObjects(text, tally, [&](FileObject& object) {
    const Workload workload = ReadWorkload(object, [&](const PodSet& set) {
      const PodObject read = ReadPodObject(set.pod);
      lines.push_back(fmt::format("{} x{}{}", read.pod->name, set.replicas,
                                  read.pod->gpu.wants_gpu() ? " gpu" : ""));
      if (!set.why_idle.empty()) lines.emplace_back(set.why_idle);
    });
    lines.insert(lines.end(), workload.warnings.begin(), workload.warnings.end());
  });
  for (const std::string& warning : tally.Warnings()) lines.push_back(warning);
  return lines;
}

// `spec` and `metadata` are members of flow mappings, and `rest` is more lines of the object.
std::vector<std::string> PodSetsOf(const std::string& group, const std::string& kind,
                                   const std::string& spec, const std::string& metadata = "",
                                   const std::string& rest = "") {
  return PodSetsIn("apiVersion: " + group + "/v1\nkind: " + kind + "\nmetadata: {name: w, " +
                   metadata + "}\nspec: {" + spec + "}\n" + rest);
}

TEST(WorkloadKinds, ThoseLikeADeploymentMakeTheirReplicas) {
  for (const WorkloadKind& kind : WorkloadKinds()) {
    if (kind.read != shapes::Replicated && kind.read != shapes::Rollout) continue;
    const std::string group(kind.group.empty() ? "apps" : kind.group);
    EXPECT_THAT(PodSetsOf(group, std::string(kind.name), "replicas: 3.0, template: GPU", "",
                          "status: {conditions: [{type: Completed, status: 'True'}]}"),
                ElementsAre("w x3 gpu"))
        << kind.name;
  }
}

TEST(WorkloadKinds, RayHasAHeadAndGroupsWithinTheirBounds) {
  const std::string cluster =
      "headGroupSpec: {template: CPU}, workerGroupSpecs: ["
      "{groupName: a, replicas: 2, numOfHosts: 4, rayStartParams: {num-gpus: '1'}, template: GPU},"
      "{groupName: b, minReplicas: 3, template: GPU},"
      "{groupName: c, replicas: 9, maxReplicas: 5, template: CPU}]";
  const auto expected =
      ElementsAre("w-head x1", "w-a-worker x8 gpu", "w-b-worker x3 gpu", "w-c-worker x5");
  EXPECT_THAT(PodSetsOf("ray.io", "RayCluster", cluster), expected);
  EXPECT_THAT(PodSetsOf("ray.io", "RayJob", "rayClusterSpec: {" + cluster + "}"), expected);
  EXPECT_THAT(PodSetsOf("ray.io", "RayService", "rayClusterConfig: {" + cluster + "}"), expected);
  EXPECT_THAT(PodSetsOf("ray.io", "RayJob", "clusterSelector: {a: b}, submitterPodTemplate: CPU"),
              ElementsAre("w-submitter x1"));
}

TEST(WorkloadKinds, ALeaderIsOneOfItsGroup) {
  const auto sets = [](const std::string& leader) {
    return PodSetsOf(
        "leaderworkerset.x-k8s.io", "LeaderWorkerSet",
        "replicas: 2, leaderWorkerTemplate: {size: 4, workerTemplate: GPU, " + leader + "}");
  };
  EXPECT_THAT(sets("leaderTemplate: CPU"), ElementsAre("w-leader x2", "w-worker x6 gpu"));
  EXPECT_THAT(sets(""), ElementsAre("w x8 gpu"));
}

TEST(WorkloadKinds, JobsMakeThePodsThatRunAtOnce) {
  const std::string job = "{parallelism: 4, completions: 3, template: GPU}";
  EXPECT_THAT(PodSetsOf("batch", "CronJob", "jobTemplate: {spec: " + job + "}"),
              ElementsAre("w x3 gpu"));
  EXPECT_THAT(PodSetsOf("keda.sh", "ScaledJob", "jobTargetRef: " + job), ElementsAre("w x3 gpu"));
  EXPECT_THAT(PodSetsOf("jobset.x-k8s.io", "JobSet",
                        "replicatedJobs: [{name: a, replicas: 2, template: {spec: " + job + "}}]"),
              ElementsAre("w-a x6 gpu"));
  EXPECT_THAT(
      PodSetsOf("batch.volcano.sh", "Job", "tasks: [{name: a, replicas: 2, template: GPU}]"),
      ElementsAre("w-a x2 gpu"));
}

TEST(WorkloadKinds, AScaledJobKeepsItsLeastJobsUnlessItIsPaused) {
  const auto sets = [](const std::string& spec, const std::string& metadata = "") {
    return PodSetsOf("keda.sh", "ScaledJob",
                     "jobTargetRef: {parallelism: 2, template: GPU}, " + spec, metadata);
  };
  EXPECT_THAT(sets("minReplicaCount: 3"), ElementsAre("w x6 gpu"));
  EXPECT_THAT(sets("minReplicaCount: 3, maxReplicaCount: 2"), ElementsAre("w x4 gpu"));
  EXPECT_THAT(sets("", "annotations: {autoscaling.keda.sh/paused: 'true'}"),
              ElementsAre("w x0 gpu", HasSubstr("suspended")));
}

TEST(WorkloadKinds, ADeploymentConfigThatIsATestKeepsNoPods) {
  EXPECT_THAT(PodSetsOf("apps.openshift.io", "DeploymentConfig", "test: true, template: GPU"),
              ElementsAre("w x0 gpu", HasSubstr("suspended")));
}

TEST(WorkloadKinds, TrainingJobsMakeEachRole) {
  for (const auto& [kind, key] : {std::pair{"PyTorchJob", "pytorch"},
                                  {"TFJob", "tf"},
                                  {"MPIJob", "mpi"},
                                  {"XGBoostJob", "xgb"},
                                  {"PaddleJob", "paddle"},
                                  {"JAXJob", "jax"},
                                  {"MXJob", "mx"}}) {
    const std::string spec =
        std::string(key) +
        "ReplicaSpecs: {Master: {template: CPU}, Worker: {replicas: 3, template: GPU}}";
    EXPECT_THAT(PodSetsOf("kubeflow.org", kind, spec),
                ElementsAre("w-master x1", "w-worker x3 gpu"));
    EXPECT_THAT(PodSetsOf("kubeflow.org", kind, spec, "",
                          "status: {conditions: [{type: Succeeded, status: 'True'}]}"),
                ElementsAre("w-master x0", "w-worker x0 gpu"));
  }
  EXPECT_THAT(PodSetsOf("trainer.kubeflow.org", "TrainJob",
                        "trainer: {numNodes: 2, resourcesPerNode: ONE}"),
              ElementsAre("w-node x2 gpu", HasSubstr("runtime is not read")));
}

TEST(WorkloadKinds, AnInferenceServiceMakesEachComponent) {
  const auto sets = [](const std::string& spec, const std::string& metadata = "") {
    return PodSetsOf("serving.kserve.io", "InferenceService", spec, metadata);
  };
  EXPECT_THAT(sets("predictor: {minReplicas: 2, model: {resources: ONE}},"
                   "transformer: {minReplicas: 0, containers: [{name: a}]}"),
              ElementsAre("w-predictor x2 gpu", "w-transformer x1"));
  EXPECT_THAT(sets("predictor: {triton: {}}", "annotations: {slicepack.io/share: '0.5'}"),
              ElementsAre("w-predictor x1 gpu"));
  EXPECT_THAT(sets("predictor: {annotations: {slicepack.io/share: '0.5'}, model: {}}"),
              ElementsAre("w-predictor x1 gpu", HasSubstr("runtime is not read")));
  EXPECT_THAT(sets("predictor: {model: {resources: ONE}, workerSpec: {}}"),
              ElementsAre("w-predictor x1 gpu", HasSubstr("multi-node")));
}

TEST(WorkloadKinds, AKnativeServiceHasItsLeastScaleAndAPlainServiceNothing) {
  EXPECT_THAT(PodSetsOf("serving.knative.dev", "Service", "template: GPU"),
              ElementsAre("w x1 gpu"));
  EXPECT_THAT(PodSetsOf("serving.knative.dev", "Service",
                        "template: {metadata: {annotations: {autoscaling.knative.dev/min-scale: "
                        "'3'}}, spec: {containers: [{}]}}"),
              ElementsAre("w x3"));
  EXPECT_THAT(PodSetsIn("{apiVersion: v1, kind: Service, spec: {selector: {gpu: a}}}"),
              ElementsAre());
}

TEST(WorkloadKinds, AManifestThatIsSuspendedForKueueMakesItsPods) {
  const std::string spec = "suspend: yes, parallelism: 2, template: GPU";
  const std::string queue = "labels: {kueue.x-k8s.io/queue-name: q}";
  const auto suspended = ElementsAre("w x0 gpu", "a suspended GPU workload adds no pods");
  EXPECT_THAT(PodSetsOf("batch", "Job", spec, queue), ElementsAre("w x2 gpu"));
  EXPECT_THAT(PodSetsOf("batch", "Job", spec), suspended);
  EXPECT_THAT(PodSetsOf("batch", "Job", spec, queue + ", uid: u"), suspended);
  EXPECT_THAT(PodSetsOf("kubeflow.org", "Notebook", "template: GPU",
                        "annotations: {kubeflow-resource-stopped: '2026-01-01'}"),
              suspended);
}

TEST(WorkloadWarnings, AGpuThatIsLeftOutIsNamed) {
  EXPECT_THAT(PodSetsOf("apps", "Deployment", "replicas: 0, template: GPU"),
              ElementsAre("w x0 gpu", HasSubstr("no replicas")));
  EXPECT_THAT(PodSetsOf("apps", "Deployment", "resources: ONE, template: CPU"),
              ElementsAre("w x1", HasSubstr("outside every pod template")));
  EXPECT_THAT(PodSetsOf("argoproj.io", "Rollout", "workloadRef: {name: d}"),
              ElementsAre(HasSubstr("workloadRef")));
  for (const char* spec :
       {"templates: [{container: {resources: ONE}}]", "executor: {gpu: {quantity: 1}}",
        "pod: {annotations: {slicepack.io/memory: 1Gi}}", "limits: {amd.com/gpu: 1}"}) {
    EXPECT_THAT(PodSetsOf("example.com", "Flow", spec),
                ElementsAre("the kind Flow.example.com is not known, so the GPUs that it asks for "
                            "are left out"))
        << spec;
  }
  EXPECT_THAT(PodSetsOf("example.com", "App", "replicas: 2, template: GPU"),
              ElementsAre("w x2 gpu", HasSubstr("read like a Deployment")));
}

TEST(WorkloadWarnings, APatchOfAnyKindIsLeftOutWithAWarning) {
  for (const WorkloadKind& kind : WorkloadKinds()) {
    if (kind.read == shapes::Trainer) continue;  // Its template is in its runtime.
    const std::string group(kind.group.empty() ? "apps" : kind.group);
    for (const char* spec : {"", "replicas: 2", "template: {spec: {nodeSelector: {a: b}}}"}) {
      EXPECT_THAT(PodSetsOf(group, std::string(kind.name), spec),
                  ElementsAre(HasSubstr("such as a patch, is left out")))
          << kind.name << " " << spec;
    }
  }
  EXPECT_THAT(PodSetsOf("ray.io", "RayCluster", "workerGroupSpecs: [{template: GPU}]"),
              ElementsAre(HasSubstr("with no spec.headGroupSpec.template,")));
  EXPECT_THAT(PodSetsOf("serving.kserve.io", "InferenceService", "predictor: {minReplicas: 2}"),
              ElementsAre(HasSubstr("with no containers in spec.predictor,")));
}

TEST(WorkloadWarnings, WhatAsksForNoGpuGetsNone) {
  EXPECT_THAT(PodSetsOf("apps", "Deployment", "replicas: 0, template: CPU"), ElementsAre("w x0"));
  EXPECT_THAT(PodSetsOf("apps", "ReplicaSet", "replicas: 0, template: GPU",
                        "uid: u, ownerReferences: [{kind: Deployment, name: d}]"),
              ElementsAre("w x0 gpu"));
  EXPECT_THAT(PodSetsOf("example.com", "Flow",
                        "limits: {nvidia.com/gpu: '0'}, nodeSelector: {nvidia.com/gpu.present: t}"),
              ElementsAre());
  EXPECT_THAT(PodSetsIn("{kind: LimitRange, spec: {limits: [{max: {nvidia.com/gpu: 1}}]}}"),
              ElementsAre());
}

TEST(WorkloadWarnings, AMisplacedAnnotationIsToldWhereToGo) {
  EXPECT_THAT(PodSetsOf("batch", "CronJob", "jobTemplate: {spec: {template: CPU}}",
                        "annotations: {slicepack.io/share: '0.5'}"),
              ElementsAre("w x1", HasSubstr("only under spec.jobTemplate.spec.template.metadata")));
  EXPECT_THAT(PodSetsOf("apps", "Deployment",
                        "template: {metadata: {labels: {slicepack.io/share: '0.5'}}, "
                        "spec: {containers: [{}]}}"),
              ElementsAre("w x1", HasSubstr("not as a label")));
}

TEST(WorkloadWarnings, ARepeatedKeyCountsAsItWasLastGiven) {
  EXPECT_THAT(PodSetsOf("apps", "Deployment", "replicas: 1, template: GPU, replicas: 2"),
              ElementsAre("w x2 gpu", HasSubstr("(1 key: \"replicas\" on line 4)")));
}

TEST(WorkloadErrors, NameTheLineTheObjectAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n{apiVersion: ray.io/v1, kind: raycluster, metadata: {name: r}, spec: 1}",
       "line 2: RayCluster \"r\": spec must be an object"},
      {"{kind: Deployment, metadata: {name: d}, spec: {replicas: 1.5, template: CPU}}",
       "replicas is \"1.5\"; write a whole number"},
      {"kind: Job\nmetadata: {name: a}\nkind: Job", "put a line of --- between documents"},
      {"$ kubectl describe node\nName:   gpu-1\nLabels: a=b\n        c=d\nAnnotations:  a: 0",
       "line 2: expected Kubernetes objects, but this looks like the output of kubectl describe; "
       "use kubectl get with -o yaml"},
      {"apiVersion:\u00A0v1\nkind:\u00A0Pod", "no-break space"},
      {"NAME   STATUS\nweb    Init:0/1", "a table from kubectl"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT([&yaml = text] { PodSetsIn(yaml); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace slicepack
