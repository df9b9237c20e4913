// Inputs that are short for the memory or the time that they would take.

#include <string>
#include <vector>

#include "simulations/engine/engine.h"
#include "tests/simulations/input_files.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

// `text` as many times as asked, each with its number in place of the first #.
std::string Times(int count, const std::string& text) {
  const size_t mark = text.find('#');
  std::string all;
  for (int i = 0; i < count; ++i) {
    all += mark == std::string::npos
               ? text
               : text.substr(0, mark) + std::to_string(i) + text.substr(mark + 1);
  }
  return all;
}

std::string RefusalOfFile(const std::string& text) {
  return RefusalOf({.scenario = ScenarioText("{name: n, model: L4}", ""), .pods = text});
}

std::string Comments(int mib) { return Times(mib << 10, "\n" + std::string(1023, ' ')) + "# a\n"; }

TEST(InputLimits, DeepTextIsRefusedAtItsDepthInAnyStyle) {
  for (const char* level : {"[", "{a: ", "{\"a\": ", "- ", "? "}) {
    const std::string text = Times(1'000'000, level);
    EXPECT_THAT(RefusalOfFile(text), HasSubstr("nested deeper than 128")) << level;
    EXPECT_THAT(RefusalOf({.scenario = text}), HasSubstr("nested deeper than 128")) << level;
    EXPECT_THAT([&] { ParseSettings(text.substr(0, 1'000'000)); },
                testing::ThrowsMessage<Error>(HasSubstr("nested deeper than 128")));
  }
}

TEST(InputLimits, AWideObjectIsRefusedInAnyStyle) {
  for (const std::string& text :
       {"{\"kind\": \"Pod\", \"a\": [" + Times(300'000, "0,") + "0]}",
        "kind: Pod\na:\n" + Times(300'000, "- 0\n"), "kind: Pod\n" + Times(300'000, "a#:\n")}) {
    EXPECT_THAT(RefusalOfFile(text), HasSubstr("more than 250000 values"));
  }
  EXPECT_THAT(RefusalOf({.scenario = "version: 1\nnodes: [" + Times(1'500'000, "100000,") + "]"}),
              HasSubstr("more than 1500000 values"));
}

TEST(InputLimits, ManyDocumentsOrDenseOnesAreRefused) {
  EXPECT_THAT(RefusalOfFile(Times(600'001, "---\n")), HasSubstr("more than 600000 documents"));
  EXPECT_THAT(RefusalOfFile(Times(9, "{\"kind\": \"A\", \"a\": [" + Times(200'000, "0,") + "0]}")),
              HasSubstr("less than 6 bytes of text each"));
}

TEST(InputLimits, PaddingBuysAliasesNothing) {
  std::string bomb = "a0: &a0 [x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            Times(9, "*a" + std::to_string(i - 1) + ",") + "]\n";
  }
  EXPECT_THAT(RefusalOfFile(Comments(10) + bomb), HasSubstr("aliases expand"));
  EXPECT_THAT(RefusalOf({.scenario = Comments(10) + bomb}), HasSubstr("aliases expand"));
  const std::string list = "items:\n- &a {kind: A, b: " + std::string(1 << 20, 'x') + "}\n";
  EXPECT_THAT(RefusalOfFile(list + Times(100, "- {<<: *a}\n")), HasSubstr("aliases expand"));
}

TEST(InputLimits, AHugeScalarIsRefused) {
  const std::string huge(17 << 20, 'x');
  EXPECT_THAT(RefusalOfFile("kind: " + huge), HasSubstr("longer than 16 MiB"));
  EXPECT_THAT(RefusalOfFile("{\"kind\": \"" + huge + "\"}"), HasSubstr("longer than 4 MiB"));
  EXPECT_THAT(RefusalOfFile("{kind: Job, metadata: {name: " + huge.substr(0, 254) + "}}"),
              HasSubstr("at most 253 characters"));
}

TEST(InputLimits, ReplicasOfALargeTemplateAreRefusedHoweverTheyAreAskedFor) {
  const std::string tolerations = "tolerations: [" + Times(100, "{key: k#}, ") + "]";
  const std::string pod = "template: {spec: {containers: [{}], " + tolerations + "}}}}";
  const std::string pool = "{name: n, model: L4, count: 1000}";
  const std::string one = "{name: w, " + tolerations + "}";
  for (const InputTexts& texts : std::vector<InputTexts>{
           {.scenario = ScenarioText(pool, ""),
         .pods = "{kind: Deployment, metadata: {name: d}, spec: {replicas: 500000, " + pod},
           {.scenario = ScenarioText(pool, ""),
           .pods = Times(50, "---\n{kind: DaemonSet, metadata: {name: d#}, spec: {" + pod + "\n")},
           {.scenario = ScenarioText(pool, "{name: w, replicas: 500000, " + tolerations + "}")},
           {.scenario = ScenarioText(pool, one), .changes = {"w:replicas=500000"}},
           {.scenario = ScenarioText(pool, one,
                                     "{at: 0, action: scale, workload: w, replicas: 499999}")}}) {
    EXPECT_THAT(RefusalOf(texts), HasSubstr("would take more than 160 MiB"));
  }
  EXPECT_EQ(ScenarioOf(pool, "{name: w, replicas: 5000, " + tolerations + "}").input_pods.size(),
            5000);
}

TEST(InputLimits, ReplicasShareTheirTolerationsAndCardsTheirNames) {
  const Inputs inputs = ScenarioOf("{name: n, model: L4, count: 2}",
                                   "{name: w, replicas: 2, tolerations: [{key: k}]}");
  EXPECT_EQ(&inputs.input_pods[0].pod->tolerations.all(),
            &inputs.input_pods[1].pod->tolerations.all());
  EXPECT_EQ(&inputs.nodes[0].gpus[0].name.tokens(), &inputs.nodes[1].gpus[0].name.tokens());

  Pod copy = *inputs.input_pods[0].pod;
  copy.tolerations.Append({.key = "other"});
  EXPECT_EQ(copy.tolerations.all().size(), 2);
  EXPECT_EQ(inputs.input_pods[0].pod->tolerations.all().size(), 1);
}

TEST(InputLimits, TheCurveOfAVastOverloadStaysShort) {
  const Outcome outcome =
      Simulate(ScenarioOf("{name: n, model: L4}", "{name: w, replicas: 10000, share: 1}"),
               {.policy = "best-fit"});
  EXPECT_LT(outcome.curve.size(), 2000);
  EXPECT_EQ(outcome.curve.back().x, 1'000'000);
}

TEST(InputLimits, ManyCopiesOfALargeNodeAreRefused) {
  const std::string pool = "{name: n, model: L4, labels: {" + Times(1000, "k#: v, ") + "}, count: ";
  EXPECT_THAT(RefusalOf({.scenario = ScenarioText(pool + "50000}", "")}),
              HasSubstr("would take more than 300 MiB"));
  EXPECT_THAT(RefusalOf({.scenario = ScenarioText(pool + "1}", "",
                                                  "{at: 0, action: add, nodes: n, count: 49999}")}),
              HasSubstr("would take more than 300 MiB"));
}

TEST(InputLimits, SettingsAreNoLargerThanAConfigMapAndAModelHasFewProfiles) {
  const auto refusal = [](const std::string& catalog) {
    return RefusalOfFile(
        "kind: ConfigMap\nmetadata: {name: slicepack-settings}\ndata:\n"
        "  settings.yaml: 'catalog: {" +
        catalog + "}'");
  };
  EXPECT_THAT(refusal("models: [{name: T4, mig: [" + Times(1001, "{}, ") + "]}]"),
              HasSubstr("mig has more than 1000 rows"));
  EXPECT_THAT(refusal("models: [{name: " + std::string(254, 'm') + "}]"),
              HasSubstr("at most 253 characters"));
  EXPECT_THAT(refusal("models: " + std::string(1 << 20, 'm')), HasSubstr("larger than 1 MiB"));
}

TEST(InputLimits, AScenariosCatalogMayBeLongerThanAConfigMap) {
  const Catalog catalog =
      ReadTexts({.scenario = ScenarioText("{name: n, instanceType: t19999}", "") +
                             "\nsettings: {catalog: {models: [" +
                             Times(20'000, "{name: m#, memory: 1Gi}, ") +
                             "{name: m7, memory: 2Gi}], instanceTypes: [" +
                             Times(20'000, "{names: [t#], model: m7, gpus: 2}, ") + "]}}"})
          .settings.catalog;
  // The M60 is built in.
  EXPECT_EQ(catalog.models().size(), Catalog().models().size() + 19'999);
  EXPECT_EQ(catalog.FindModel("m7")->memory_mib, 2048);
  EXPECT_EQ(catalog.FindInstanceType("t19999")->gpus, 2);
}

TEST(InputLimits, AScenarioMayHaveAWorkloadForEachJobOfALongTrace) {
  const Inputs inputs =
      ScenarioOf("{name: n, model: L4}",
                 Times(120'000, "{name: w#, share: 0.5, arrives: 1h, duration: 2h},\n"));
  ASSERT_EQ(inputs.input_pods.size(), 120'000);
  EXPECT_EQ(inputs.input_pods.back().pod->name, "w119999-0");
}

TEST(InputLimits, AFormThatOnlyTheSlowerParserTakesLiftsNoLimit) {
  const std::string start = "a: &a.b 1\n";
  EXPECT_THAT(RefusalOf({.scenario = start + "b:\n- " + Times(1000, "[")}),
              HasSubstr("nested deeper than 128"));
  // No part of a text may be taken for the whole.
  for (const std::string& rest : {"b:\n- " + Times(2'000'000, "["), Comments(2) + "b: 1"}) {
    EXPECT_THAT(RefusalOf({.scenario = start + rest}), HasSubstr("line 1: bad YAML"));
  }
  EXPECT_THAT(RefusalOf({.scenario = "%TAG ! " + std::string(2000, 'a') + "\n---\n!a 1"}),
              HasSubstr("a tag is too long"));
}

TEST(InputLimits, APodOfManyContainersIsRefused) {
  EXPECT_THAT(RefusalOfFile("{kind: Pod, metadata: {name: p}, spec: {containers: [" +
                            Times(251, "{}, ") + "]}}"),
              HasSubstr("more than 250 containers"));
}

TEST(InputLimits, ALongCsvRowIsRefusedButASpreadsheetsEmptyColumnsAreNot) {
  const std::string start = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1,1,0,0";
  EXPECT_EQ(RefusalOfFile(start + std::string(16'000, ',')), "accepted");
  EXPECT_THAT(RefusalOfFile(start + std::string(1 << 20, ',')),
              HasSubstr("line 2: the row is longer than 64 KiB"));
  EXPECT_THAT(RefusalOfFile(start + ",\"" + Times(100'000, "a\n")),
              HasSubstr("is a quotation mark never closed?"));
  EXPECT_THAT(RefusalOfFile(start + std::string(3'000'000, '\n')),
              HasSubstr("more than 2100000 lines"));
}

}  // namespace
}  // namespace slicepack
