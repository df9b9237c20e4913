// The slicepack-sim program, as a user runs it.
#include <nlohmann/json.hpp>

#include "formats/codec/json.h"
#include "tests/simulations/input_files.h"
#include "tests/support/process.h"

namespace slicepack {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

RunResult Sim(Argv arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), BuiltProgram("slicepack-sim"));
  return RunProgram(arguments, {.input = input});
}

// Three nodes of two T4s, each running one pod of shop/web on a whole GPU.
std::string SparseCluster() {
  std::string yaml;
  for (const std::string n : {"1", "2", "3"}) {
    yaml +=
        R"(---
{kind: Node, metadata: {name: n)" +
        n + R"(, labels: {nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: "2"}},
 status: {capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}}}
---
{kind: Pod, metadata: {name: web-)" +
        n +
        R"(, namespace: shop, ownerReferences: [{kind: StatefulSet, name: web, controller: true}]},
 spec: {nodeName: n)" +
        n + R"(, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}}
)";
  }
  return yaml;
}

TEST(SimProgram, ReserveAfterOverridesTheSettings) {
  const TempDir dir;
  const std::string scenario = dir.Write(
      "scenario", ScenarioText("{name: n, model: T4, gpus: 2}",
                               "{name: s, replicas: 9, share: 1, interval: 100s, duration: 150s},"
                               "{name: big, count: 2, arrives: 10s, duration: 1s}") +
                      "\nsettings: {reserveAfterSeconds: 100}");
  const auto wait = [&](Argv flags) {
    flags.insert(flags.begin(), {"run", scenario, "--replay", "-o", "json"});
    return ParseJson(Sim(flags).out)["results"][0]["largeWaits"]["p95Seconds"].get<double>();
  };
  EXPECT_EQ(wait({}), 240);
  EXPECT_EQ(wait({"--reserve-after", "5m"}), 440);
  EXPECT_EQ(wait({"--reserve-after", "0"}), 940);
  EXPECT_THAT(Sim({"run", "--replay", "--reserve-after", "soon"}).err,
              HasSubstr("--reserve-after"));
  EXPECT_THAT(Sim({"run", "--reserve-after", "5m"}).err, HasSubstr("needs --replay"));
}

TEST(SimProgram, WithNoArgumentsItShowsWhatSharingAndPackingGain) {
  EXPECT_THAT(Sim({}).out,
              ContainsRegex("Policy +pack +fgd +best-fit +spread +random +no-sharing"));
  const Json results = ParseJson(Sim({"compare", "--output", "json"}).out)["results"];
  EXPECT_EQ(results[0]["gpuPods"]["placed"], results[0]["gpuPods"]["arrived"]);
  EXPECT_LT(results[5]["gpuPods"]["placed"], results[0]["gpuPods"]["placed"]);
}

TEST(SimProgram, SaysWhatRepackingOrASmallerRequestFrees) {
  EXPECT_THAT(Sim({"run", "--nodes", "-", "--repack"}, SparseCluster()).out,
              ContainsRegex("Against the input.*GPUs freed +0\n +Nodes freed +1\n"));
  EXPECT_THAT(Sim({"run", "--nodes", "-", "--set", "shop/web:share=0.25"}, SparseCluster()).out,
              ContainsRegex("GPUs freed +2\n +Nodes freed +2\n"));
  EXPECT_THAT(Sim({"run", "--nodes", "-", "--load", "0.3"}, SparseCluster()).err,
              HasSubstr("50% already"));
  const Json document =
      ParseJson(Sim({"inspect", "--nodes", "-", "-o", "json"}, SparseCluster()).out);
  EXPECT_EQ(document["nodes"][2]["gpus"][0]["pods"], Json::array({"shop/web-3"}));
}

TEST(SimProgram, WritesPlacementsInWhichNamesStayText) {
  const TempDir dir;
  const std::string nodes =
      dir.Write("nodes.csv", "sn,cpu_milli,memory_mib,gpu,model\nn1,8000,1000,2,T4\n");
  const std::string pods = dir.Write("pods.csv",
                                     "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
                                     "\"a,b\",1,1,2,1000\n=cmd,1,1,1,500\nc,1,1,0,0\n");
  const std::string out = dir.path() / "out.csv";
  EXPECT_EQ(Sim({"run", "--nodes", nodes, "--pods", pods, "--placements", out}).exit_code, 0);
  EXPECT_EQ(FileText(out), "pod,node,gpus\n\"a,b\",n1,0;1\n'=cmd,,\nc,n1,\n");
  EXPECT_THAT(Sim({"run", "--nodes", nodes, "--pods", pods, "--placements", pods}).err,
              HasSubstr("is an input"));
}

TEST(SimProgram, AveragesSeedsAndRefusesBadFlags) {
  const Json result =
      ParseJson(Sim({"run", "--load", "130%", "--seed", "7", "--seeds", "2", "-o", "json"})
                    .out)["results"][0];
  const Json& runs = result["runs"];
  EXPECT_EQ(runs[1]["seed"], 8);
  EXPECT_NEAR(
      result["allocatedPercent"],
      (runs[0]["allocatedPercent"].get<double>() + runs[1]["allocatedPercent"].get<double>()) / 2,
      1e-3);
  EXPECT_THAT(Sim({"run", "--load", "130"}).err, HasSubstr("such as 1.3 or 130%"));
  EXPECT_THAT(Sim({"run", "--policy", "tight"}).err, HasSubstr("choose from pack"));
  EXPECT_EQ(Sim({"run", "--replay", "--load", "1"}).exit_code, 2);
}

}  // namespace
}  // namespace slicepack
