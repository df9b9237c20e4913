#include "policies/reason.h"

#include <string_view>

namespace slicepack {
namespace {

std::string_view WhyNotPinnable(Pinning pinning) {
  switch (pinning) {
    case Pinning::kAllowed:
    case Pinning::kNoDevices:
      return "advertised no GPU";
    case Pinning::kNotUnderstood:
      return "had GPU labels that slicepack could not understand";
    case Pinning::kUnnamedBadCard:
      return "had an unhealthy GPU, and did not say which";
    case Pinning::kMig:
      return "had MIG slices, which need an nvidia.com resource request";
    case Pinning::kMps:
      return "ran MPS, which needs an nvidia.com resource request";
    case Pinning::kGkePlugin:
      return "ran GKE's device plugin, which needs an nvidia.com resource request";
    case Pinning::kBottlerocket:
      return "ran Bottlerocket, which needs an nvidia.com resource request";
    case Pinning::kPluginMode:
      return "were set aside for pods with an nvidia.com resource request";
  }
  return {};
}

std::string_view Phrase(const Fit& fit) {
  switch (fit.reason) {
    case Reason::kBadRequest:
      return "could not take a bad GPU request: ";
    case Reason::kUnknownNode:
      return "were not yet known to slicepack";
    case Reason::kNodeCordoned:
      return "were cordoned";
    case Reason::kTaint:
      return "had the untolerated taint ";
    case Reason::kNodeSelector:
      return "did not match the node selector or affinity";
    case Reason::kNoGpus:
      return "advertised no GPU";
    case Reason::kMigNeedsAgent:
      return "had no slicepack agent to name MIG slices (an nvidia.com/mig-* request needs none)";
    case Reason::kNotPinnable:
      return WhyNotPinnable(fit.pinning);
    case Reason::kPinnedOnly:
      return "were set aside for pods without an nvidia.com resource request";
    case Reason::kNoSuchResource:
      return "did not offer the requested GPU resource";
    case Reason::kPluginWouldFail:
      return "had a device plugin that refuses that many units for one container or pod";
    case Reason::kCardUncertain:
      return "left the choice of GPU to the kubelet, so a share or memory could not be booked";
    case Reason::kOnlySlices:
      return "had only MIG slices, which the pod did not ask for";
    case Reason::kNoSuchSlice:
      return "had no MIG slice of the requested profile";
    case Reason::kModel:
      return "had no GPU of the requested model";
    case Reason::kMemoryUnknown:
      return "had GPUs of unknown memory";
    case Reason::kCardTooSmall:
      return "had no GPU with that much memory in total";
    case Reason::kBeyondMpsLimit:
      return "ran MPS with a limit below the requested share or memory";
    case Reason::kUnhealthy:
      return "had too few healthy GPUs";
    case Reason::kGpuCordoned:
      return "had cordoned GPUs";
    case Reason::kTooFewGpus:
      return "had fewer suitable GPUs than the requested count";
    case Reason::kNodeTooSmall:
      return "had, even if empty, too little CPU or memory";
    case Reason::kForeignPods:
      return "had GPU pods that slicepack could not account for";
    case Reason::kPoolHasPluginPods:
      return "had GPUs in use through nvidia.com resource requests";
    case Reason::kPoolHasPinnedPods:
      return "had GPUs in use by pinned pods";
    case Reason::kSeparate:
      return "had a pod of the same separate group on the GPU";
    case Reason::kShareExhausted:
      return "had no GPU with enough free share";
    case Reason::kMemoryExhausted:
      return "had no GPU with enough free memory";
    case Reason::kClientsExhausted:
      return "had no GPU with a free client slot";
    case Reason::kUnitsExhausted:
      return "had too few free GPUs or MIG slices";
    case Reason::kSystemReserve:
      return "had GPU room only in the reserve for system pods";
    case Reason::kAwaitingVictims:
      return "had room kept for this pod, once preempted pods have stopped";
    case Reason::kCountExhausted:
      return "had room on fewer GPUs than the requested count";
    case Reason::kCpuExhausted:
      return "had too little free CPU";
    case Reason::kHostMemoryExhausted:
      return "had too little free host memory";
    case Reason::kPodsExhausted:
      return "had reached their limit of pods";
    case Reason::kResourceExhausted:
      return "had too little free ";
    case Reason::kFits:
      return "had room";
  }
  return {};
}

}  // namespace

std::string Describe(const Fit& fit, const Pod& pod) {
  std::string words = "node(s) ";
  words += Phrase(fit);
  if (fit.reason == Reason::kBadRequest) words += pod.request_error;
  if (fit.reason == Reason::kTaint) words += fit.taint->key;
  if (fit.reason == Reason::kNodeTooSmall || fit.reason == Reason::kResourceExhausted) {
    for (const auto& [resource, amount] : pod.resources.other) {
      words += words.ends_with(' ') ? resource : " or " + resource;
    }
  }
  return words;
}

}  // namespace slicepack
