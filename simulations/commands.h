// What the commands of slicepack-sim do, once their flags are parsed. Each returns what to print,
// and throws Error.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "simulations/engine/experiment.h"
#include "simulations/input/inputs.h"

namespace slicepack {

struct StudyFlags {
  InputFiles files;
  std::string output = "table";
  std::vector<std::string> policies;  // Empty for that of the settings.
  std::string load;                   // "1.3" or "130%"; empty if not given.
  std::string reserve_after;          // "10m" or "0"; empty if not given.
  bool replay = false;
  bool steady = false;
  int seeds = 1;
  Experiment experiment;   // But for its policy, mode and load.
  std::string placements;  // Files to write, if not empty.
  std::string report;
};

std::string StudyCommand(const StudyFlags& flags);
std::string InspectCommand(const InputFiles& files, const std::string& output);

// What commands share. Warnings go to standard error.
void PrintWarnings(std::span<const std::string> warnings);
Inputs ReadAndWarn(const InputFiles& files);
// The first that `flags` give, else that of the settings.
std::string PolicyOf(const StudyFlags& flags, const Inputs& inputs);
void RefuseToOverwriteInput(const InputFiles& files, const std::string& path);
void WriteOutput(const std::string& path, const std::string& text);

}  // namespace slicepack
