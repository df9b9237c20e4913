#include "formats/workloads/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "formats/codec/documents.h"
#include "formats/codec/text_file.h"
#include "formats/workloads/kinds.h"
#include "model/util/error.h"
#include "model/util/string_map.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

constexpr size_t kMaxYamlMib = 128;
// A longer file is a dump, which kubectl has written.
constexpr size_t kMostHandWrittenMib = 4;
// The API server takes no object above 3 MiB, and one of that size has about 100,000 values.
constexpr size_t kMostValuesInObject = 250'000;
// Kubernetes' limit on names, and on API groups.
constexpr size_t kLongestObjectName = 253;

constexpr auto kHarmlessKinds = std::to_array<std::string_view>({"ClusterRole",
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
                                                                 "StorageClass"});

// Whether objects of its kind have no bearing on where a pod fits.
bool IsHarmless(const FileObject& object) {
  return (object.group.empty() || object.group.ends_with(".k8s.io")) &&
         std::ranges::count(kHarmlessKinds, object.kind) > 0;
}

// Corrects the letter case of a kind that slicepack reads. Other kinds stay as they are.
std::string UsualSpelling(const std::string& kind) {
  static const StringMap<std::string> kByLowercase = [] {
    StringMap<std::string> kinds;
    for (const WorkloadKind& known : WorkloadKinds()) kinds[Lowercase(known.name)] = known.name;
    for (const char* known : {"Pod", "Node", "List", "PriorityClass", "PodDisruptionBudget"}) {
      kinds[Lowercase(known)] = known;
    }
    return kinds;
  }();
  const auto found = kByLowercase.find(Lowercase(Trim(kind)));
  return found == kByLowercase.end() ? kind : found->second;
}

std::string_view CheckedName(std::string_view what, std::string_view name) {
  if (name.size() <= kLongestObjectName) return name;
  throw Error(
      fmt::format("{} is {}; write at most {} characters", what, Quoted(name), kLongestObjectName));
}

template <typename Read>
decltype(auto) AtLine(int line, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error(fmt::format("line {}: {}", line, error.what()));
  }
}

class ObjectReader {
 public:
  explicit ObjectReader(const std::function<void(FileObject&)>& visit) : visit_(visit) {}

  void OnItem(Json& item, int line, const Json& list) {
    std::string kind = KindOf(item, line);
    if (kind.empty() && list.is_object()) kind = ItemKind(KindOf(list, line));
    if (kind.empty() && list.is_object() && !list.contains("kind")) {
      waiting_.emplace_back(DumpJson(item), line);
    } else {
      Read(kind, item, line);
    }
  }

  void OnDocument(Json& document, int line) {
    if (!document.is_array()) Read(KindOf(document, line), document, line);
  }

 private:
  static std::string ItemKind(const std::string& list_kind) {
    return list_kind.ends_with("List") ? list_kind.substr(0, list_kind.size() - 4) : "";
  }

  static std::string KindOf(const Json& object, int line) {
    return AtLine(line, [&] {
      if (object.is_string() &&
          object.get_ref<const std::string&>().find(":\u00A0") != std::string::npos) {
        throw Error("a key is followed by a no-break space, and YAML needs a plain one");
      }
      if (!object.is_object()) {
        throw Error("expected Kubernetes objects, as from kubectl get -o yaml or -o json");
      }
      CheckedName("kind", StringAt(object, "kind"));
      return UsualSpelling(StringAt(object, "kind"));
    });
  }

  void Read(const std::string& kind, Json& object, int line) {
    if (kind.empty()) {
      throw Error(fmt::format("line {}: the object has no kind{}", line,
                              object.contains("version")
                                  ? "; give a scenario as slicepack-sim's argument, not to a flag"
                                  : ""));
    }
    if (!object.contains("items")) return Visit(kind, object, line);
    for (const auto& [text, item_line] : std::exchange(waiting_, {})) {
      Json item = ParseJson(text);
      Read(ItemKind(kind), item, item_line);
    }
    if (!kind.ends_with("List")) return Visit(kind, object, line);
    // A list still has its items if an alias gave them.
    AtLine(line, [&] { ArrayAt(object, "items"); });
    for (Json& item : object["items"]) {
      const std::string own = KindOf(item, line);
      Read(own.empty() ? ItemKind(kind) : own, item, line);
    }
  }

  void Visit(const std::string& kind, Json& json, int line) {
    if (kind == "List") return;
    FileObject object{.kind = kind, .json = json};
    try {
      json["kind"] = kind;
      object.group = GroupOf(json);
      const Json& metadata = ObjectAt(json, "metadata");
      CheckedName("metadata.namespace", ScalarAt(metadata, "namespace"));
      CheckedName("metadata.generateName", ScalarAt(metadata, "generateName"));
      object.name = ScalarAt(metadata, "name");
      // The names of roles and Events have no limit.
      if (!IsHarmless(object)) CheckedName("metadata.name", object.name);
      visit_(object);
    } catch (const Error& error) {
      const bool names_itself = kind == "Node" || object.name.empty();
      throw Error(fmt::format(
          "line {}: {}{}", line,
          names_itself ? "" : fmt::format("{} {}: ", OneLine(kind), Quoted(object.name)),
          error.what()));
    }
  }

  const std::function<void(FileObject&)>& visit_;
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

void ReadObjects(std::string_view text, WarningTally& warnings,
                 const std::function<void(FileObject&)>& visit) {
  RefusePrintedOutput(text);
  ObjectReader reader(visit);
  const DocumentVisitor visitor{
      .on_document = [&](Json& object, int line) { reader.OnDocument(object, line); },
      .on_item = [&](Json& item, int line, const Json& list) { reader.OnItem(item, line, list); },
      .on_repeated_key =
          [&](std::string_view key, int line) {
            warnings.Count("a key that is given twice counts as it was last given", "key",
                           fmt::format("{} on line {}", Quoted(key), line));
          },
      .most_values = kMostValuesInObject,
      .most_lenient_mib = kMostHandWrittenMib};
  if (LooksLikeJson(text) && text.find("\n---") == std::string_view::npos) {
    return ReadJsonDocuments(text, visitor);
  }
  if (text.size() > kMaxYamlMib << 20) {
    throw Error(fmt::format("YAML is limited to {} MiB; JSON, as from kubectl get -o json, to {}",
                            kMaxYamlMib, kMaxFileMib));
  }
  ReadYamlDocuments(text, visitor);
}

void RefusePrintedOutput(std::string_view text) {
  // A prompt, a command or a fence of Markdown may have been copied with it.
  constexpr int kLinesToLookAt = 5;
  for (int line = 1; line <= kLinesToLookAt && !text.empty(); ++line) {
    const auto starts = [&](std::string_view word) {
      return text.starts_with(word) && text.substr(word.size(), 1).find_first_of(" \t") == 0;
    };
    if (starts("apiVersion:") || starts("kind:") || starts("version:")) return;
    if (starts("Name:") || starts("NAME") || starts("NAMESPACE")) {
      throw Error(fmt::format(
          "line {}: expected Kubernetes objects, but this looks like {}; use kubectl get with -o "
          "yaml or -o json",
          line, starts("Name:") ? "the output of kubectl describe" : "a table from kubectl"));
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
}

std::string GroupOf(const Json& object) {
  const std::string_view version = Trim(StringAt(object, "apiVersion"));
  const std::string_view group = CheckedName("apiVersion", version.substr(0, version.find('/')));
  return group.find('.') == std::string_view::npos ? "" : Lowercase(group);
}

void NoteIgnored(const FileObject& object, WarningTally& warnings) {
  if (IsHarmless(object)) return;
  warnings.List("objects of these kinds are ignored", object.FullKind());
}

}  // namespace slicepack
