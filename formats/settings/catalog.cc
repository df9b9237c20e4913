#include "formats/settings/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/config_fields.h"
#include "formats/codec/messages.h"
#include "formats/codec/yaml.h"
#include "model/gpu/model_name.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace embedded {
std::string_view CatalogYaml();
}  // namespace embedded

namespace {

using Index = std::map<std::string, size_t>;

constexpr size_t kMostMigProfiles = 1000;
constexpr size_t kLongestCatalogName = 253;

std::string ModelKey(std::string_view name) {
  const ModelName parsed(name);
  std::string key;
  for (const std::string& token : parsed.tokens()) {
    if (token != "nvidia" && token != "tesla") key += token + ' ';
  }
  return key;
}

// The name is kept whole, or GKE's "nvidia-tesla-a100" would make every bare "A100" the 40 GB one.
std::string AcceleratorKey(std::string_view name) { return "gke/" + Lowercase(name); }

template <typename Row>
const Row* Find(const std::vector<Row>& rows, const Index& index, const std::string& key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : &rows[found->second];
}

template <typename Read>
void ForEachRow(const Json& object, std::string_view key, const Read& read) {
  int number = 0;
  for (const Json& row : ArrayAt(object, key)) {
    Within(fmt::format("{}, row {}", key, ++number), [&] { read(row); });
  }
}

std::string NameAt(const Json& row, std::string_view key) {
  std::string name(Trim(ScalarAt(row, key)));
  if (name.size() > kLongestCatalogName) {
    throw Error(fmt::format("{} is {}; write at most {} characters", key, Quoted(name),
                            kLongestCatalogName));
  }
  if (ModelKey(name).empty()) throw Error(fmt::format("{} is missing or blank", key));
  return name;
}

Mib PositiveMemoryAt(const Json& row) {
  const Mib memory = GpuMemoryAt(row, "memory");
  if (memory == 0) throw Error("memory must be above 0");
  return memory;
}

std::vector<int> ReadStarts(const Json& row, int memory_slices) {
  const int last = kMaxSlicesPerGpu - memory_slices;
  std::vector<int> starts;
  for (const Json& start : ArrayAt(row, "starts")) {
    starts.push_back(BoundedIntegerAt({{"each of starts", start}}, "each of starts", 0, last));
  }
  if (starts.empty()) throw Error("starts is missing or empty");
  std::ranges::sort(starts);
  if (std::ranges::adjacent_find(starts) != starts.end()) throw Error("starts repeats a number");
  return starts;
}

MigProfile ReadProfile(const Json& row) {
  RequireKnownKeys(row, {"profile", "computeSlices", "memorySlices", "starts", "max", "memory"});
  MigProfile profile{.name = Lowercase(NameAt(row, "profile"))};
  profile.compute_slices = BoundedIntegerAt(row, "computeSlices", 1, kMaxSlicesPerGpu);
  profile.memory_slices = BoundedIntegerAt(row, "memorySlices", 1, kMaxSlicesPerGpu);
  profile.starts = ReadStarts(row, profile.memory_slices);
  profile.max_per_gpu = BoundedIntegerAt(row, "max", 1, static_cast<int>(profile.starts.size()));
  profile.usable_mib = PositiveMemoryAt(row);
  return profile;
}

void ReadMig(const Json& row, GpuModel& model) {
  if (ArrayAt(row, "mig").size() > kMostMigProfiles) {
    throw Error(fmt::format("mig has more than {} rows, the limit", kMostMigProfiles));
  }
  model.mig.clear();
  ForEachRow(row, "mig", [&](const Json& item) {
    MigProfile profile = ReadProfile(item);
    if (model.FindProfile(profile.name) != nullptr) {
      throw Error(fmt::format("the profile {} is given twice", Quoted(profile.name)));
    }
    model.mig.push_back(std::move(profile));
  });
}

// Moves the model that `row` names to the end of `models`, or starts it there, and applies `row`.
// Its old place is left with no name. `places` has the place of each model, by its ModelKey.
void AddModel(const Json& row, std::vector<GpuModel>& models, Index& places) {
  RequireKnownKeys(
      row, {"name", "products", "gkeAccelerators", "distributedCloudNames", "memory", "mig"});
  GpuModel model{.name = NameAt(row, "name")};
  const auto [place, is_new] = places.try_emplace(ModelKey(model.name));
  if (!is_new) model = std::exchange(models[place->second], {});
  place->second = models.size();
  const auto read_names = [&](const char* key, std::vector<std::string>& names) {
    if (row.contains(key)) names = NamesAt(row, key);
  };
  read_names("products", model.products);
  read_names("gkeAccelerators", model.gke_accelerators);
  read_names("distributedCloudNames", model.distributed_cloud_names);
  if (row.contains("memory") || model.memory_mib == 0) model.memory_mib = PositiveMemoryAt(row);
  if (row.contains("mig")) ReadMig(row, model);
  models.push_back(std::move(model));
}

// Of two models that claim one name the later wins, but a short name always finds its own model.
Index IndexModels(const std::vector<GpuModel>& models) {
  Index index;
  for (size_t i = 0; i < models.size(); ++i) {
    for (const auto* names : {&models[i].products, &models[i].distributed_cloud_names}) {
      for (const std::string& name : *names) index[ModelKey(name)] = i;
    }
    for (const std::string& name : models[i].gke_accelerators) index[AcceleratorKey(name)] = i;
  }
  for (size_t i = 0; i < models.size(); ++i) index[ModelKey(models[i].name)] = i;
  index.erase("");
  return index;
}

}  // namespace

struct Catalog::Tables {
  void AddInstanceTypes(const Json& row) {
    RequireKnownKeys(row, {"names", "model", "gpus", "memory"});
    const std::string model_name = NameAt(row, "model");
    const GpuModel* model = Find(models, model_index, ModelKey(model_name));
    if (model == nullptr) {
      throw Error(fmt::format("the model {} is not in the catalog", Quoted(model_name)));
    }
    InstanceType type{.model = model->name,
                      .gpus = BoundedIntegerAt(row, "gpus", 1, kMaxGpusPerNode),
                      .memory_mib = row.contains("memory") ? PositiveMemoryAt(row) : 0};
    const std::vector<std::string> names = NamesAt(row, "names");
    if (names.empty()) throw Error("names is missing or empty");
    for (const std::string& name : names) {
      type.name = name;
      const auto [entry, is_new] = type_index.emplace(Lowercase(name), types.size());
      if (is_new) types.emplace_back();
      types[entry->second] = type;
    }
  }

  std::vector<GpuModel> models;
  std::vector<InstanceType> types;
  Index model_index;
  Index type_index;
};

Catalog::Catalog() {
  static const Catalog kBuiltIn =
      Catalog(std::make_shared<const Tables>()).With(ParseYaml(embedded::CatalogYaml()));
  tables_ = kBuiltIn.tables_;
}

Catalog::Catalog(std::shared_ptr<const Tables> tables) : tables_(std::move(tables)) {}

Catalog Catalog::With(const Json& rows) const {
  if (rows.is_null()) return *this;
  RequireKnownKeys(rows, {"models", "instanceTypes"});
  auto tables = std::make_shared<Tables>(*tables_);
  Index places;
  for (const GpuModel& model : tables->models) places.emplace(ModelKey(model.name), places.size());
  ForEachRow(rows, "models", [&](const Json& row) { AddModel(row, tables->models, places); });
  std::erase_if(tables->models, [](const GpuModel& model) { return model.name.empty(); });
  tables->model_index = IndexModels(tables->models);
  ForEachRow(rows, "instanceTypes", [&](const Json& row) { tables->AddInstanceTypes(row); });
  return Catalog(std::move(tables));
}

const GpuModel* Catalog::FindModel(std::string_view name) const {
  const GpuModel* model = Find(tables_->models, tables_->model_index, AcceleratorKey(name));
  return model != nullptr ? model : Find(tables_->models, tables_->model_index, ModelKey(name));
}

const InstanceType* Catalog::FindInstanceType(std::string_view name) const {
  return Find(tables_->types, tables_->type_index, Lowercase(name));
}

const std::vector<GpuModel>& Catalog::models() const { return tables_->models; }

const std::vector<InstanceType>& Catalog::instance_types() const { return tables_->types; }

bool Catalog::operator==(const Catalog& other) const {
  return models() == other.models() && instance_types() == other.instance_types();
}

}  // namespace slicepack
