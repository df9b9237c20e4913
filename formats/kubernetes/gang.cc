#include "formats/kubernetes/gang.h"

#include <fmt/core.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>

#include "formats/kubernetes/gpu_request.h"
#include "formats/kubernetes/names.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr size_t kLongestGangName = 253;

// No pod may name a gang with one of these, so other projects' groups have names of their own.
constexpr std::string_view kKueueGangPrefix = "kueue:";
constexpr std::string_view kLeaderWorkerGangPrefix = "leaderworkerset:";

std::optional<int32_t> GangSizeIn(std::string_view text) {
  const auto size = ParseInteger(Trim(text));
  if (!size || *size < 1 || *size > kMaxGangSize) return std::nullopt;
  return static_cast<int32_t>(*size);
}

int32_t ParseGangSize(std::string_view text) {
  if (const auto size = GangSizeIn(text)) return *size;
  const std::string forms =
      fmt::format("write how many pods must start together, from 1 to {}", kMaxGangSize);
  const auto number = ParseInteger(Trim(text));
  if (!number) RefuseAnnotation(names::kGangSize, text, "that is no whole number", forms);
  RefuseAnnotation(names::kGangSize, text,
                   *number < 1 ? "a size must be above 0" : "no gang can be that large", forms);
}

Gang ReadOwnGang(const Json& metadata, const Labels& annotations) {
  const auto name = annotations.find(names::kGang);
  const auto size = annotations.find(names::kGangSize);
  Gang gang;
  if (name != annotations.end()) gang.name = ParseGangName(name->second);
  if (size == annotations.end()) {
    RefuseAnnotation(names::kGang, gang.name, "nothing says how many pods must start together",
                     fmt::format("add {}, such as 4", names::kGangSize));
  }
  gang.size = ParseGangSize(size->second);
  if (!gang.name.empty()) return gang;
  const Json& controller = ControllerOf(metadata);
  if (controller.is_null()) {
    RefuseAnnotation(names::kGangSize, size->second,
                     "the pod has no controller, such as a Job, whose pods could be the gang",
                     fmt::format("add {} with a name that all members share", names::kGang));
  }
  gang.name = ControllersGangName(StringAt(controller, "kind"), ScalarAt(controller, "name"));
  return gang;
}

Gang ForeignGang(Gang::Source source, std::string_view prefix, std::string_view name,
                 std::string_view size_text) {
  const auto size = GangSizeIn(size_text);
  if (name.empty() || name.size() > kLongestGangName || !size) return {};
  return {.name = fmt::format("{}{}", prefix, OneLine(name)), .size = *size, .source = source};
}

Gang ReadLeaderWorkerGroup(const Labels& labels, const Labels& annotations) {
  // The workers are then made only after their leader has a node.
  if (annotations.contains("leaderworkerset.sigs.k8s.io/exclusive-topology")) return {};
  const std::string_view set = ValueIn(labels, "leaderworkerset.sigs.k8s.io/name");
  const std::string_view index = ValueIn(labels, "leaderworkerset.sigs.k8s.io/group-index");
  // The key is a hash, whereas the set's name and the index make the name of the leader.
  const std::string name =
      set.empty() || index.empty()
          ? std::string(ValueIn(labels, "leaderworkerset.sigs.k8s.io/group-key"))
          : fmt::format("{}-{}", set, index);
  return ForeignGang(Gang::Source::kLeaderWorkerSet, kLeaderWorkerGangPrefix, name,
                     ValueIn(annotations, "leaderworkerset.sigs.k8s.io/size"));
}

Gang ReadKueueGroup(const Json& metadata, const Labels& labels, const Labels& annotations) {
  constexpr std::string_view kGroupName = "kueue.x-k8s.io/pod-group-name";
  const std::string_view name =
      ValueIn(annotations.contains(kGroupName) ? annotations : labels, kGroupName);
  if (name.empty() || ValueIn(annotations, "kueue.x-k8s.io/pod-group-fast-admission") == "true" ||
      StringAt(ControllerOf(metadata), "kind") == "StatefulSet") {
    return {};
  }
  return ForeignGang(Gang::Source::kKueue, kKueueGangPrefix, name,
                     ValueIn(annotations, "kueue.x-k8s.io/pod-group-total-count"));
}

}  // namespace

Gang ReadGang(const Json& pod, const Labels& labels, const Labels& annotations) {
  const Json& metadata = ObjectAt(pod, "metadata");
  if (annotations.contains(names::kGang) || annotations.contains(names::kGangSize)) {
    return ReadOwnGang(metadata, annotations);
  }
  if (IsInPodGroup(pod)) return {};
  if (labels.contains("leaderworkerset.sigs.k8s.io/name") ||
      labels.contains("leaderworkerset.sigs.k8s.io/group-key")) {
    return ReadLeaderWorkerGroup(labels, annotations);
  }
  return ReadKueueGroup(metadata, labels, annotations);
}

std::string ParseGangName(std::string_view text) {
  constexpr std::string_view kRemedy = "write a name that all members share, such as train-7";
  text = Trim(text);
  if (text.empty()) RefuseAnnotation(names::kGang, text, "it names no gang", kRemedy);
  if (text.size() > kLongestGangName) {
    RefuseAnnotation(names::kGang, text, "it is too long",
                     fmt::format("write at most {} bytes", kLongestGangName));
  }
  if (OneLine(text) != text) {
    RefuseAnnotation(names::kGang, text, "it has a line break or a control character", kRemedy);
  }
  for (const std::string_view prefix : {kKueueGangPrefix, kLeaderWorkerGangPrefix}) {
    if (!text.starts_with(prefix)) continue;
    RefuseAnnotation(
        names::kGang, text,
        fmt::format("names that begin with {} are kept for that project's groups", Quoted(prefix)),
        kRemedy);
  }
  return std::string(text);
}

std::string ControllersGangName(std::string_view kind, std::string_view name) {
  return OneLine(fmt::format("{}/{}", kind, name));
}

bool IsInPodGroup(const Json& pod) {
  return !ObjectAt(ObjectAt(pod, "spec"), "schedulingGroup").empty();
}

const Json& ControllerOf(const Json& metadata) {
  static const Json kNoController;
  for (const Json& owner : ArrayAt(metadata, "ownerReferences")) {
    if (BoolAt(owner, "controller")) return owner;
  }
  return kNoController;
}

}  // namespace slicepack
