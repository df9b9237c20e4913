#include <nlohmann/json.hpp>

#include "formats/codec/yaml.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// `spec` and `pod_spec` are members of flow mappings.
std::string Manifest(const std::string& kind, const std::string& metadata, const std::string& spec,
                     const std::string& pod_spec = "") {
  return "---\nkind: " + kind + "\nmetadata: {" + metadata +
         "}\nspec: {template: {spec: {containers: [{name: main}], " + pod_spec + "}}, " + spec +
         "}\n";
}

// The jobs that `manifests` add to the sample dump.
std::vector<std::string> AddedBy(const std::string& manifests) {
  const std::vector<std::string> all = JobNames(ReadTexts({.nodes = SampleDump() + manifests}));
  return {all.begin() + 3, all.end()};
}

TEST(Dump, BoundPodsAreTheStartingStateAndFinishedOnesAreGone) {
  const Inputs inputs = ReadTexts({.nodes = SampleDump()});
  ASSERT_THAT(JobNames(inputs), ElementsAre("shop/web-5d9c7-x2k4p@gpu-1", "ml/train",
                                            "kube-system/proxy-8fz2q@cpu-1"));
  EXPECT_EQ(inputs.nodes[0].gpus.at(1).model, "T4");
  EXPECT_EQ(inputs.input_pods[0].workload, "shop/web");
  EXPECT_EQ(inputs.input_pods[0].pod->labels.Unpack().at("app"), "web");
  EXPECT_THAT(inputs.input_pods[0].grants, ElementsAre(Grant{.device = "1"}));
  EXPECT_FALSE(inputs.input_pods[0].is_fixed);
  EXPECT_TRUE(inputs.input_pods[2].is_fixed);
  EXPECT_THAT(inputs.warnings, ElementsAre());
}

TEST(Dump, OnlyGpuPodsTolerateTheGpuTaint) {
  const Inputs inputs = ReadTexts({.nodes = SampleDump()});
  const Taint& taint = inputs.nodes[0].taints.at(0);
  EXPECT_TRUE(Tolerates(inputs.input_pods[0].pod->tolerations, taint));
  EXPECT_TRUE(Tolerates(inputs.input_pods[1].pod->tolerations, taint));
  EXPECT_FALSE(Tolerates(inputs.input_pods[2].pod->tolerations, taint));
}

TEST(Dump, PrioritiesComeFromThePodItsClassOrTheDefault) {
  const Inputs inputs = ReadTexts(
      {.nodes = SampleDump(),
       .pods =
           Manifest("Job", "name: a", "") +
           Manifest("Job", "name: b", "", "priorityClassName: absent") +
           "---\n{kind: PriorityClass, metadata: {name: low}, value: -5, globalDefault: true}"});
  std::vector<int> priorities;
  priorities.reserve(inputs.input_pods.size());
  for (const InputPod& input_pod : inputs.input_pods) priorities.push_back(input_pod.pod->priority);
  EXPECT_THAT(priorities, ElementsAre(7, 1000, 2'000'001'000, -5, 0));
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("default/b with \"absent\"")));
}

TEST(Dump, EveryFormOfListGivesTheSame) {
  const Json list = ParseYaml(SampleDump());
  Json nodes = {{"kind", "NodeList"}};
  Json pods = {{"kind", "PodList"}};
  std::string lines;
  for (Json item : list["items"]) {
    lines += DumpJson(item) + "\n";
    Json& typed = item["kind"] == "Node" ? nodes : pods;
    if (item["kind"] != "Node" && item["kind"] != "Pod") continue;
    item.erase("kind");
    typed["items"].push_back(item);
  }
  const Inputs expected = ReadTexts({.nodes = SampleDump()});
  for (const std::string& text :
       {DumpJson(list, 2), DumpJson(list["items"]), lines, DumpJson(nodes) + DumpJson(pods),
        DumpJson(nodes) + "\n---\n" + DumpJson(pods),
        DumpJson({{"kind", "List"}, {"items", {nodes, pods}}})}) {
    const Inputs inputs = ReadTexts({.nodes = text});
    EXPECT_EQ(inputs.nodes, expected.nodes) << text;
    EXPECT_EQ(JobNames(inputs), JobNames(expected)) << text;
  }
}

TEST(Dump, GivenTwiceCountsOnce) {
  const TempDir dir;
  const std::string path = dir.Write("dump", SampleDump());
  const Inputs same = ReadInputs({.nodes = {path}, .pods = {dir.path() / "." / "dump"}});
  EXPECT_EQ(same.input_pods.size(), 3);
  EXPECT_THAT(same.warnings, ElementsAre());
  const Inputs copy = ReadTexts({.nodes = SampleDump(), .pods = SampleDump()});
  EXPECT_EQ(copy.input_pods.size(), 3);
  EXPECT_EQ(copy.nodes.size(), 2);
}

TEST(Dump, GivenAsPodsMovesToOtherNodes) {
  const Inputs inputs = ReadTexts(
      {.scenario = "{version: 1, nodes: [{name: new, model: L4}]}", .pods = SampleDump()});
  EXPECT_EQ(inputs.nodes.size(), 1);
  EXPECT_THAT(JobNames(inputs), ElementsAre("shop/web-5d9c7-x2k4p", "ml/train"));
  EXPECT_THAT(inputs.input_pods[0].grants, ElementsAre());
  EXPECT_THAT(inputs.warnings, Contains(HasSubstr("placed afresh")));
}

TEST(Dump, ItsSettingsApplyToNodesThatCameBefore) {
  const Inputs inputs = ReadTexts({.nodes = SampleDump() + R"(---
kind: ConfigMap
metadata: {name: slicepack-settings}
data: {settings.yaml: "maxClientsPerGpu: 3"})"});
  EXPECT_EQ(inputs.nodes[0].devices.at(0).max_clients, 3);
}

TEST(Controllers, MakeOnlyThePodsThatAreMissing) {
  const std::string replica_set =
      Manifest("ReplicaSet",
               "name: web-5d9c7, namespace: shop, "
               "ownerReferences: [{kind: Deployment, name: web, controller: true}]",
               "replicas: 2");
  const std::string web = "name: web, namespace: shop";
  EXPECT_THAT(AddedBy(Manifest("Deployment", web, "")), ElementsAre());
  EXPECT_THAT(AddedBy(replica_set), ElementsAre("shop/web-5d9c7-0"));
  EXPECT_THAT(AddedBy(replica_set + Manifest("Deployment", web, "replicas: 3")),
              ElementsAre("shop/web-0", "shop/web-1"));
  EXPECT_THAT(AddedBy(Manifest("StatefulSet", "name: db", "replicas: 0")), ElementsAre());
}

TEST(Controllers, AJobHasAsManyPodsAsRunAtOnce) {
  const auto width = [](const std::string& spec, const std::string& status = "") {
    return AddedBy(Manifest("Job", "generateName: j-", spec) + "status: {" + status + "}").size();
  };
  EXPECT_EQ(width("completions: 9"), 1);
  EXPECT_EQ(width("parallelism: 4"), 4);
  EXPECT_EQ(width("parallelism: 4, completions: 9", "succeeded: 7"), 2);
  EXPECT_EQ(width("suspend: true"), 0);
  EXPECT_EQ(width("", "conditions: [{type: Failed, status: 'True'}]"), 0);
}

TEST(Controllers, ADaemonSetIsOnEachNodeThatItSelectsAndTolerates) {
  const std::string all = "tolerations: [{operator: Exists}]";
  EXPECT_THAT(AddedBy(Manifest("DaemonSet", "name: d", "")), ElementsAre("default/d-cpu-1@cpu-1"));
  EXPECT_THAT(AddedBy(Manifest("DaemonSet", "name: d", "",
                               all + ", nodeSelector: {nvidia.com/gpu.count: '2'}")),
              ElementsAre("default/d-gpu-1@gpu-1"));
  EXPECT_THAT(AddedBy(Manifest("DaemonSet", "name: proxy, namespace: kube-system", "", all)),
              ElementsAre("kube-system/proxy-gpu-1@gpu-1"));
}

TEST(Manifests, WarnOnceOfEachThingThatIsNotModelled) {
  const std::string spread = "topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}]";
  const Inputs inputs =
      ReadTexts({.nodes = SampleDump(),
                 .pods = Manifest("Deployment", "name: a", "replicas: 2", spread) +
                         Manifest("StatefulSet", "name: b", "volumeClaimTemplates: [{}]", spread) +
                         Manifest("Job", "name: c, annotations: {slicepack.io/share: '0.5'}", "") +
                         "---\nkind: ResourceQuota\n---\nkind: Service\n---\n"
                         "{apiVersion: example.com/v1, kind: Job}"});
  EXPECT_THAT(
      inputs.warnings,
      ElementsAre(
          HasSubstr("only under spec.template.metadata (1 workload: default/c)"),
          "topology spread with ScheduleAnyway is not modelled (3 pods, such as default/a-0)",
          "persistent volumes are not modelled (1 pod: default/b-0)",
          "objects of these kinds are ignored: Job.example.com, ResourceQuota"));
}

TEST(Manifests, AResourceSliceTellsThatDraServesANodesGpus) {
  const Inputs inputs = ReadTexts({.nodes = R"(
kind: Node
metadata: {name: gpu-1, labels: {nvidia.com/gpu.product: Tesla-T4}}
status: {capacity: {cpu: 8, memory: 8Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1-gpus}
spec: {driver: gpu.nvidia.com, nodeName: gpu-1}
)"});
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr("gpu-1: DRA serves these GPUs")));
}

TEST(Manifests, AnErrorNamesTheFileTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n\nkind: Pod\nmetadata: {name: p, annotations: {slicepack.io/share: 25}}\n"
       "spec: {containers: [{name: main}]}",
       "line 3: Pod \"p\": slicepack.io/share is \"25\""},
      {"{\"kind\": \"List\", \"items\": [\n{\"kind\": \"Pod\"}]}",
       "line 2: the pod has no metadata"},
      {"{\"kind\": \"List\",\n\"items\": [", "line 2: bad JSON"},
      {"apiVersion: v1\nkind: List\napiVersion: v1", "line 3: bad YAML: the key \"apiVersion\""},
      {Manifest("Deployment", "name: d", "replicas: 2000000000"),
       "line 2: Deployment \"d\": there are more than 500000 pods"},
      {"version: 1", "line 1: the object has no kind; give a scenario"},
      {"NAME STATUS\nweb Running", "line 1: expected Kubernetes objects"},
      {" \n", "the file is empty"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(RefusalOf({.nodes = SampleDump(), .pods = text}), HasSubstr("pods: " + cause));
  }
  EXPECT_THAT(RefusalOf({.pods = Manifest("Job", "name: j", "")}), HasSubstr("has no nodes"));
  EXPECT_THAT([] { ReadInputs({.nodes = {"absent.yaml"}}); },
              testing::ThrowsMessage<Error>(AllOf(HasSubstr("absent.yaml"), HasSubstr("No such"))));
}

}  // namespace
}  // namespace slicepack
