// Gangs in scenarios and in manifests.

#include <fmt/core.h>

#include <string>
#include <vector>

#include "formats/codec/messages.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kGangPool = "{name: n, model: L4, gpus: 4}";

// "ID of SIZE at SECONDS" for each pod, or "" for one in no gang.
std::vector<std::string> GangsOf(const Inputs& inputs) {
  std::vector<std::string> gangs;
  gangs.reserve(inputs.input_pods.size());
  for (const InputPod& input_pod : inputs.input_pods) {
    const Pod& pod = *input_pod.pod;
    gangs.push_back(pod.gang.size == 0 ? ""
                                       : fmt::format("{} of {} at {:g}", pod.GangId(),
                                                     pod.gang.size, input_pod.arrives_s));
  }
  return gangs;
}

// Puts a pod's annotations and spec, with only a gang's size of 2, in place of the word SIZED.
Inputs WithSizedTemplates(const std::string& objects) {
  return ReadTexts({.scenario = ScenarioText(kGangPool, ""),
                    .nodes = Replacing(objects, "SIZED",
                                       "annotations: {slicepack.io/gang-size: '2'}}, "
                                       "spec: {containers: [{name: a}]")});
}

TEST(ScenarioGangs, AWorkloadIsOneGangOrARowOfThem) {
  EXPECT_THAT(GangsOf(ScenarioOf(kGangPool,
                                 "{name: a, replicas: 2, gang: true, interval: 5s}, "
                                 "{name: b, replicas: 4, count: 1, gang: 2, interval: 1m}, "
                                 "{name: c, gang: false}, {name: d, gang: Yes}, "
                                 "{name: e, replicas: 0, gang: true}")),
              ElementsAre("default/Workload/a of 2 at 0", "default/Workload/a of 2 at 5",
                          "default/Workload/b/0 of 2 at 0", "default/Workload/b/0 of 2 at 0",
                          "default/Workload/b/1 of 2 at 60", "default/Workload/b/1 of 2 at 60", "",
                          "default/Workload/d of 1 at 0"));
}

TEST(ScenarioGangs, WorkloadsOfANamespaceShareOneByName) {
  const Inputs inputs =
      ScenarioOf(kGangPool,
                 "{name: launcher, gang: {name: x, size: 3}}, "
                 "{name: worker, replicas: 2, count: 1, gang: {name: x, size: 3}}, "
                 "{name: other, namespace: b, gang: {name: x, size: 2}}");
  EXPECT_THAT(GangsOf(inputs), ElementsAre("default/x of 3 at 0", "default/x of 3 at 0",
                                           "default/x of 3 at 0", "b/x of 2 at 0"));
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("cannot start (1 gang: b/x with 1 of 2)")));
}

TEST(ScenarioGangs, AnErrorNamesItsLineAndCause) {
  const std::string workload =
      "version: 1\nworkloads:\n- {name: a, gang: {name: x, size: 2}}\n- name: w\n  ";
  const Labels cases = {
      {"gang: train", "gang is \"train\"; write true, a number of pods, or a mapping"},
      {"gang: [a]", "gang is a list"},
      {"gang: 0", "gang is \"0\"; write a whole number from 1 to 4096"},
      {"gang: 1.5", "gang is \"1.5\""},
      {"gang: 4\n  replicas: 6", "gang is 4 and replicas is 6, so the last gang would never"},
      {"gang: true\n  replicas: 4097", "a gang has at most 4096 pods, and replicas is 4097"},
      {"gang: {name: y}", "a gang that workloads share needs a name and a size"},
      {"gang: {name: y, min: 2}", "unknown key \"min\"; the keys are name, size"},
      {"gang: {name: y, size: many}", "size is \"many\""},
      {"gang: {name: Workload/a, size: 2}", "name is \"Workload/a\""},
      {"gang: {name: x, size: 3}",
       "the gang \"x\" has the size 3 here, but 2 in the workload \"a\""},
      {"gang: {name: x, size: 2}\n  priority: 7", "the gang \"x\" has the priority 7 here, but 0"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(RefusalOf({.scenario = workload + text}), HasSubstr("line 5: " + cause));
  }
}

TEST(ScenarioGangs, TheSettingsHaveTheKeysForReserving) {
  const Settings settings =
      ReadTexts({.scenario = ScenarioText(kGangPool, "") +
                             "\nsettings: {reserveAfterSeconds: 60, reserveForSeconds: 90, "
                             "reserveIdleShare: 0.25, gangsFrom: [kueue]}"})
          .settings;
  EXPECT_EQ(settings.reserve, (ReserveRules{60, 90, 250}));
  EXPECT_EQ(settings.gang_sources, GangSources{.kueue = true});
}

TEST(ManifestGangs, ASizeAloneGivesEachControllerItsOwn) {
  EXPECT_THAT(GangsOf(WithSizedTemplates(R"(
{kind: Job, metadata: {name: a}, spec: {template: {metadata: {SIZED}}}}
---
{kind: Deployment, metadata: {name: a}, spec: {template: {metadata: {SIZED}}}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: p}
spec:
  pytorchReplicaSpecs:
    Master: {template: {metadata: {SIZED}}}
    Worker: {template: {metadata: {SIZED}}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: s}
spec:
  replicatedJobs:
  - {name: w, replicas: 2, template: {spec: {parallelism: 2, template: {metadata: {SIZED}}}}}
)")),
              ElementsAre("default/Job/a of 2 at 0", "default/Deployment/a of 2 at 0",
                          "default/PyTorchJob/p of 2 at 0", "default/PyTorchJob/p of 2 at 0",
                          "default/JobSet/s-w/0 of 2 at 0", "default/JobSet/s-w/0 of 2 at 0",
                          "default/JobSet/s-w/1 of 2 at 0", "default/JobSet/s-w/1 of 2 at 0"));
}

TEST(ManifestGangs, ADeploymentsMissingPodJoinsTheGangOfThoseThatExist) {
  const Inputs inputs = WithSizedTemplates(R"(
{kind: Deployment, metadata: {name: d, uid: u}, spec: {replicas: 2, template: {metadata: {SIZED}}}}
---
{kind: Pod, metadata: {name: p, labels: {pod-template-hash: h},
  ownerReferences: [{kind: ReplicaSet, name: d-h, controller: true}], SIZED}}
)");
  EXPECT_EQ(inputs.input_pods.size(), 2);
  EXPECT_THAT(GangsOf(inputs), Each("default/ReplicaSet/d-h of 2 at 0"));
}

TEST(ManifestGangs, TheExampleIsOneWholeGang) {
  const Inputs inputs =
      ReadTexts({.scenario = ScenarioText(kGangPool, ""),
                 .pods = FileText(SLICEPACK_SOURCE_DIR "/deploy/examples/gang.yaml")});
  EXPECT_THAT(inputs.warnings, ElementsAre());
  EXPECT_EQ(inputs.input_pods.size(), 4);
  EXPECT_THAT(GangsOf(inputs), Each("default/Job/train of 4 at 0"));
}

}  // namespace
}  // namespace slicepack
