// What is known of GPU models and cloud instance types beforehand. The built-in rows are in
// formats/settings/catalog.yaml; docs/configuration.md gives their form.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/json.h"
#include "model/gpu/gpu_model.h"

namespace slicepack {

// The compute slices of a card with MIG, where the catalog does not say.
inline constexpr int kUsualComputeSlices = 7;

struct InstanceType {
  std::string name;   // "g5.12xlarge", "Standard_NC6s_v3".
  std::string model;  // The name of a model of the same catalog.
  int gpus = 1;
  Mib memory_mib = 0;  // Of each GPU if the instance gets only a part of a card; else 0.

  bool operator==(const InstanceType&) const = default;
};

// Immutable, so safe to share between threads, and cheap to copy. What a look-up returns lives as
// long as any copy of the catalog does; it is null if nothing matches.
class Catalog {
 public:
  // The built-in rows.
  Catalog();

  // This catalog with `rows` on top: {models: [...], instanceTypes: [...]}, or null. A row for a
  // known model changes only the keys that it gives. Throws an Error that names the row.
  Catalog With(const Json& rows) const;

  // By GKE accelerator name, or by short, product or Distributed Cloud name. Of those three, all
  // tokens but "NVIDIA" and "Tesla" must match, in any order and case: "A100" finds nothing.
  const GpuModel* FindModel(std::string_view name) const;
  // The name may be in any letter case.
  const InstanceType* FindInstanceType(std::string_view name) const;

  const std::vector<GpuModel>& models() const;
  const std::vector<InstanceType>& instance_types() const;

  bool operator==(const Catalog& other) const;

 private:
  struct Tables;
  explicit Catalog(std::shared_ptr<const Tables> tables);

  std::shared_ptr<const Tables> tables_;
};

}  // namespace slicepack
