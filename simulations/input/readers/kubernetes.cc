// Kubernetes objects, alone or in lists.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/config_fields.h"
#include "formats/codec/documents.h"
#include "formats/codec/messages.h"
#include "formats/codec/text_file.h"
#include "formats/kubernetes/budget_object.h"
#include "model/util/text.h"
#include "simulations/input/readers/readers.h"

namespace slicepack::input {
namespace {

constexpr size_t kMaxYamlMib = 128;

// Objects of these kinds have no bearing on where a pod fits.
constexpr std::array kHarmlessKinds = {"ClusterRole",
                                       "ClusterRoleBinding",
                                       "ConfigMap",
                                       "ControllerRevision",
                                       "CustomResourceDefinition",
                                       "EndpointSlice",
                                       "Endpoints",
                                       "Event",
                                       "Ingress",
                                       "Lease",
                                       "Namespace",
                                       "NetworkPolicy",
                                       "PersistentVolume",
                                       "PersistentVolumeClaim",
                                       "Role",
                                       "RoleBinding",
                                       "Secret",
                                       "Service",
                                       "ServiceAccount",
                                       "StorageClass"};

void AddNodeObject(const Json& object, const std::string& name, Draft& draft) {
  draft.AddNode(ReadNodeObject(object));
  const Json& metadata = ObjectAt(object, "metadata");
  if (IsAnnotated(metadata, "cluster-autoscaler.kubernetes.io/scale-down-disabled", "true") ||
      IsAnnotated(metadata, kDoNotDisrupt, "true")) {
    draft.inputs.lasting_nodes.insert(name);
  }
}

void AddPod(const Json& object, Draft& draft) {
  std::optional<Entry> entry = ReadPodEntry(object, draft);
  if (!entry) return;
  const std::string name = entry->input_pod.pod->FullName();
  if (draft.pod_names.insert(name).second) {
    draft.AddEntry(*std::move(entry));
  } else {
    draft.tally.Count("a pod that is given twice counts once, as it was first given", "pod", name);
  }
}

// A manifest has no status, or one of zeros. A live budget expects no pods either if their
// controller cannot be scaled, and that one really allows nothing.
void AddBudget(const Json& object, Draft& draft) {
  DisruptionBudget& budget = draft.inputs.budgets.emplace_back(ReadBudget(object));
  const Json& status = ObjectAt(object, "status");
  const bool has_failed_to_count = std::ranges::any_of(
      ArrayAt(status, "conditions"),
      [](const Json& condition) { return At(condition, "reason") == "SyncFailed"; });
  const bool covers_no_pod = IntegerAt(status, "expectedPods", 1) == 0 &&
                             IntegerAt(status, "currentHealthy") == 0 && !has_failed_to_count;
  if (At(status, "disruptionsAllowed").is_null() || covers_no_pod) {
    budget.allowed = -1;
  }
}

void AddPriorityClass(const Json& object, Draft& draft) {
  const int32_t value = BoundedIntegerAt(object, "value", std::numeric_limits<int32_t>::min(),
                                         std::numeric_limits<int32_t>::max());
  const std::string& name = StringAt(ObjectAt(object, "metadata"), "name");
  draft.priority_classes[name] = value;
  if (StringAt(object, "preemptionPolicy") == "Never") draft.non_preempting_classes.insert(name);
  // Of several defaults, Kubernetes takes the lowest.
  if (BoolAt(object, "globalDefault") &&
      (draft.default_class.empty() || value < draft.priority_classes[draft.default_class])) {
    draft.default_class = name;
  }
}

// Corrects the letter case of a kind that the simulator reads. Other kinds stay as they are.
std::string UsualSpelling(const std::string& kind) {
  const std::string typed = Lowercase(Trim(kind));
  for (const char* known : kControllerKinds) {
    if (Lowercase(known) == typed) return known;
  }
  for (const char* known : {"Pod", "Node", "List", "PriorityClass", "PodDisruptionBudget"}) {
    if (Lowercase(known) == typed) return known;
  }
  return kind;
}

class ObjectReader {
 public:
  explicit ObjectReader(Draft& draft) : draft_(draft) {}

  void OnItem(Json& item, int line, const Json& list) {
    std::string kind = KindOf(item, line);
    if (kind.empty() && list.is_object()) kind = ItemKind(KindOf(list, line));
    if (kind.empty()) {
      waiting_.emplace_back(DumpJson(item), line);
    } else {
      Read(kind, item, line);
    }
  }

  void OnDocument(Json& document, int line) {
    const std::string kind = document.is_array() ? "List" : KindOf(document, line);
    for (const auto& [text, item_line] : std::exchange(waiting_, {})) {
      Json item = ParseJson(text);
      Read(ItemKind(kind), item, item_line);
    }
    if (!document.is_array()) Read(kind, document, line);
  }

 private:
  static std::string ItemKind(const std::string& list_kind) {
    return list_kind.ends_with("List") ? list_kind.substr(0, list_kind.size() - 4) : "";
  }

  static std::string KindOf(const Json& object, int line) {
    return Within(fmt::format("line {}", line), [&] {
      if (object.is_object()) return UsualSpelling(StringAt(object, "kind"));
      throw Error(
          "expected Kubernetes objects, as from kubectl get -o yaml or -o json, or CSV with the "
          "columns cpu_milli and memory_mib");
    });
  }

  void Read(const std::string& kind, Json& object, int line) {
    if (kind.empty()) {
      throw Error(fmt::format("line {}: the object has no kind{}", line,
                              object.contains("version")
                                  ? "; give a scenario as the argument, not to --nodes or --pods"
                                  : ""));
    }
    if (kind.ends_with("List")) {
      // Only a list inside a list still has its items.
      Within(fmt::format("line {}", line), [&] { ArrayAt(object, "items"); });
      for (Json& item : object["items"]) {
        const std::string own = KindOf(item, line);
        Read(own.empty() ? ItemKind(kind) : own, item, line);
      }
      return;
    }
    std::string name;
    try {
      object["kind"] = kind;
      name = Name(object);
      Add(kind, name, object);
    } catch (const Error& error) {
      const bool names_itself = kind == "Node" || name.empty();
      throw Error(fmt::format("line {}: {}{}", line,
                              names_itself ? "" : fmt::format("{} {}: ", kind, Quoted(name)),
                              error.what()));
    }
  }

  // Returns the object's name. If it has none, makes one from generateName, as the API server does.
  std::string Name(Json& object) {
    const Json& metadata = ObjectAt(object, "metadata");
    std::string name = ScalarAt(metadata, "name");
    if (name.empty() && !StringAt(metadata, "generateName").empty()) {
      name = fmt::format("{}{}", StringAt(metadata, "generateName"), draft_.entries.size());
      object["metadata"]["name"] = name;
    }
    return name;
  }

  void Add(const std::string& kind, const std::string& name, const Json& object) {
    const bool is_builtin = IsBuiltIn(object);
    if (is_builtin && kind == "Node") {
      AddNodeObject(object, name, draft_);
    } else if (is_builtin && kind == "Pod") {
      AddPod(object, draft_);
    } else if (is_builtin && std::ranges::count(kControllerKinds, kind) > 0) {
      AddController(kind, object, draft_);
    } else if (kind == "PodDisruptionBudget") {
      AddBudget(object, draft_);
    } else if (kind == "Namespace") {
      draft_.namespace_labels[name] = TextMapAt(ObjectAt(object, "metadata"), "labels");
    } else if (kind == "PriorityClass") {
      AddPriorityClass(object, draft_);
    } else if (kind == "ConfigMap" && name == "slicepack-settings") {
      draft_.inputs.settings = ReadSettings(object);
    } else if (std::ranges::count(kHarmlessKinds, kind) == 0) {
      const std::string& version = StringAt(object, "apiVersion");
      draft_.ignored_kinds.insert(
          OneLine(is_builtin ? kind : kind + "." + version.substr(0, version.find('/'))));
    }
  }

  Draft& draft_;
  // Items, as JSON text with their lines, of a list that has yet to say what kind they are.
  std::vector<std::pair<std::string, int>> waiting_;
};

// YAML can start with a bracket too, but then hardly with a quoted key.
bool LooksLikeJson(std::string_view text) {
  text = Trim(text);
  if (text.starts_with("//") || text.starts_with("/*")) return true;
  const size_t first = text.find_first_not_of("[{ \t\r\n");
  return first > 0 && first < text.size() && (text[first] == '"' || text[first] == '/');
}

}  // namespace

void ReadKubernetes(std::string_view text, Draft& draft) {
  ObjectReader reader(draft);
  const DocumentVisitor visitor{
      .on_document = [&](Json& object, const Lines& at) { reader.OnDocument(object, at.at("")); },
      .on_item = [&](Json& item, int line, const Json& list) { reader.OnItem(item, line, list); }};
  if (LooksLikeJson(text) && text.find("\n---") == std::string_view::npos) {
    return ReadJsonDocuments(text, visitor);
  }
  if (text.size() > kMaxYamlMib << 20) {
    throw Error(fmt::format("YAML is limited to {} MiB; JSON, as from kubectl get -o json, to {}",
                            kMaxYamlMib, kMaxFileMib));
  }
  ReadYamlDocuments(text, visitor);
}

}  // namespace slicepack::input
