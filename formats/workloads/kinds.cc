#include "formats/workloads/kinds.h"

#include <array>

namespace slicepack {
namespace {

constexpr WorkloadKind TrainingJob(std::string_view name, std::string_view part) {
  return {.group = "kubeflow.org",
          .name = name,
          .read = shapes::ReplicaSpecs,
          .part = part,
          .runs = Runs::kUntilDone,
          .name_label = "training.kubeflow.org/job-name",
          .suspend = "spec.runPolicy.suspend"};
}

constexpr auto kWorkloadKinds = std::to_array<WorkloadKind>({
    {.name = "Deployment", .read = shapes::Replicated},
    {.name = "ReplicaSet", .read = shapes::Replicated},
    {.name = "ReplicationController", .read = shapes::Replicated},
    {.name = "StatefulSet", .read = shapes::Replicated},
    {.name = "DaemonSet", .read = shapes::Daemons, .runs = Runs::kOnEachNode},
    {.name = "Job",
     .read = shapes::Job,
     .runs = Runs::kUntilDone,
     .name_label = "job-name",
     .newer_name_label = "batch.kubernetes.io/job-name",
     .suspend = "spec.suspend"},
    {.name = "CronJob",
     .read = shapes::JobTemplate,
     .part = "spec.jobTemplate.spec",
     .runs = Runs::kAtTimes,
     .suspend = "spec.suspend"},

    {.group = "ray.io",
     .name = "RayCluster",
     .read = shapes::RayGroups,
     .name_label = "ray.io/cluster",
     .suspend = "spec.suspend"},
    {.group = "ray.io",
     .name = "RayJob",
     .read = shapes::RayJob,
     .part = "spec.rayClusterSpec",
     .runs = Runs::kUntilDone,
     .ray_clusters = {"status.rayClusterName"},
     .suspend = "spec.suspend"},
    {.group = "ray.io",
     .name = "RayService",
     .read = shapes::RayGroups,
     .part = "spec.rayClusterConfig",
     .ray_clusters = {"status.activeServiceStatus.rayClusterName",
                      "status.pendingServiceStatus.rayClusterName"}},

    {.group = "leaderworkerset.x-k8s.io",
     .name = "LeaderWorkerSet",
     .read = shapes::LeadersAndWorkers,
     .part = "spec.leaderWorkerTemplate",
     .name_label = "leaderworkerset.sigs.k8s.io/name"},
    {.group = "jobset.x-k8s.io",
     .name = "JobSet",
     .read = shapes::ReplicatedJobs,
     .runs = Runs::kUntilDone,
     .name_label = "jobset.sigs.k8s.io/jobset-name",
     .suspend = "spec.suspend"},
    {.group = "batch.volcano.sh",
     .name = "Job",
     .read = shapes::VolcanoTasks,
     .runs = Runs::kUntilDone,
     .name_label = "volcano.sh/job-name"},
    {.group = "keda.sh",
     .name = "ScaledJob",
     .read = shapes::ScaledJobs,
     .part = "spec.jobTargetRef",
     .runs = Runs::kAtTimes,
     .name_label = "scaledjob.keda.sh/name",
     .stop_annotation = "autoscaling.keda.sh/paused"},

    TrainingJob("PyTorchJob", "spec.pytorchReplicaSpecs"),
    TrainingJob("TFJob", "spec.tfReplicaSpecs"),
    TrainingJob("MPIJob", "spec.mpiReplicaSpecs"),
    TrainingJob("XGBoostJob", "spec.xgbReplicaSpecs"),
    TrainingJob("PaddleJob", "spec.paddleReplicaSpecs"),
    TrainingJob("JAXJob", "spec.jaxReplicaSpecs"),
    TrainingJob("MXJob", "spec.mxReplicaSpecs"),
    {.group = "trainer.kubeflow.org",
     .name = "TrainJob",
     .read = shapes::Trainer,
     .part = "spec.trainer",
     .runs = Runs::kUntilDone,
     .name_label = "jobset.sigs.k8s.io/jobset-name",
     .suspend = "spec.suspend"},
    {.group = "kubeflow.org",
     .name = "Notebook",
     .read = shapes::Replicated,
     .name_label = "notebook-name",
     .stop_annotation = "kubeflow-resource-stopped",
     .passes_on_metadata = true},

    {.group = "serving.kserve.io",
     .name = "InferenceService",
     .read = shapes::InferenceComponents,
     .name_label = "serving.kserve.io/inferenceservice",
     .stop_annotation = "serving.kserve.io/stop",
     .passes_on_metadata = true},
    {.group = "serving.knative.dev",
     .name = "Service",
     .read = shapes::KnativeRevision,
     .name_label = "serving.knative.dev/service"},

    {.group = "argoproj.io", .name = "Rollout", .read = shapes::Rollout},
    {.group = "apps.openshift.io",
     .name = "DeploymentConfig",
     .read = shapes::Replicated,
     .name_label = "deploymentconfig",
     .suspend = "spec.test"},
    {.group = "apps.kruise.io", .name = "CloneSet", .read = shapes::Replicated},
    {.group = "apps.kruise.io", .name = "StatefulSet", .read = shapes::Replicated},
    {.group = "apps.kruise.io",
     .name = "DaemonSet",
     .read = shapes::Daemons,
     .runs = Runs::kOnEachNode},
});

}  // namespace

std::span<const WorkloadKind> WorkloadKinds() { return kWorkloadKinds; }

const WorkloadKind* FindWorkloadKind(std::string_view group, std::string_view name) {
  for (const WorkloadKind& kind : kWorkloadKinds) {
    if (kind.name == name && kind.group == group) return &kind;
  }
  return nullptr;
}

}  // namespace slicepack
