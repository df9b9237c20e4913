#include "formats/settings.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "formats/config_fields.h"
#include "formats/yaml.h"
#include "model/error.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr int kSettingsVersion = 1;
constexpr std::string_view kDataKey = "settings.yaml";

void CheckVersion(const Json& document) {
  const int64_t version = IntegerAt(document, "version", kSettingsVersion);
  if (version > kSettingsVersion) {
    throw Error(fmt::format("version {} needs a newer slicepack; this one reads version {}",
                            version, kSettingsVersion));
  }
  if (version < 1)
    throw Error(fmt::format("version must be {}, not {}", kSettingsVersion, version));
}

Catalog ReadCatalog(const Json& rows) {
  try {
    return Catalog().With(rows);
  } catch (const Error& error) {
    throw Error(fmt::format("catalog: {}", error.what()));
  }
}

}  // namespace

Settings ParseSettings(std::string_view yaml) {
  const Json document = ParseYaml(yaml);
  // The version comes first: it explains the keys that this one does not know.
  if (document.is_object()) CheckVersion(document);
  RequireKnownKeys(document, {"version", "policy", "maxClientsPerGpu", "memoryReserve", "catalog"});

  Settings settings{.policy = StringAt(document, "policy"),
                    .catalog = ReadCatalog(At(document, "catalog"))};
  if (!At(document, "maxClientsPerGpu").is_null()) {
    settings.max_clients_per_gpu = BoundedIntegerAt(document, "maxClientsPerGpu", 1, kWholeGpu);
  }
  if (!At(document, "memoryReserve").is_null()) {
    settings.memory_reserve_mib = GpuMemoryAt(document, "memoryReserve");
  }
  return settings;
}

Settings ReadSettings(const Json& config_map) {
  const Json& data = ObjectAt(config_map, "data");
  if (!data.contains(kDataKey)) {
    for (const char* section : {"data", "binaryData"}) {
      const Json& entries = ObjectAt(config_map, section);
      if (entries.empty()) continue;
      throw Error(fmt::format("the ConfigMap has {} under {}, but no key {} under data",
                              Quoted(entries.begin().key()), section, kDataKey));
    }
    return {};
  }
  try {
    return ParseSettings(StringAt(data, kDataKey));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", kDataKey, error.what()));
  }
}

}  // namespace slicepack
