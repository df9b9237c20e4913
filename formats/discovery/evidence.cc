#include "formats/discovery/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/util/text.h"

namespace slicepack::discovery {
namespace {

constexpr size_t kMaxWarnings = 20;

Product ParseProduct(std::string_view text) {
  constexpr std::string_view kShared = "-SHARED";
  constexpr std::string_view kMig = "-MIG-";
  Product product{.shared = text.ends_with(kShared)};
  if (product.shared) text.remove_suffix(kShared.size());
  const size_t mig = text.find(kMig);
  product.name = text.substr(0, mig);
  if (mig == std::string_view::npos) return product;
  text.remove_prefix(mig + kMig.size());
  product.invalid_mig = text == "INVALID" || text.empty();
  if (!product.invalid_mig) product.profile = ProfileName(text);
  return product;
}

}  // namespace

std::string ProfileName(std::string_view text) {
  std::string name = Lowercase(text);
  if (const size_t at = name.find("gb."); at != std::string::npos) name[at + 2] = '+';
  return name;
}

Evidence::Evidence(const NodeObject& object)
    : object_(&object), product_(ParseProduct(Label(kProductLabel))) {}

bool Evidence::RunsGkePlugin() const {
  if (Label("gke-no-default-nvidia-gpu-device-plugin") == "true") return false;
  return !Label(kGkeAcceleratorLabel).empty() || !Label(kGkeSharingLabel).empty() ||
         !Label(kGkeClientsLabel).empty() || !Label(kGkePartitionLabel).empty();
}

std::optional<int> Evidence::Number(std::string_view key, int least, int64_t most) {
  if (!object_->labels.contains(key)) return std::nullopt;
  const auto number = ParseInteger(Label(key));
  if (number && *number >= least && *number <= most) return static_cast<int>(*number);
  Doubt(fmt::format("the label {} is {}, not a number from {} to {}", key, Quoted(Label(key)),
                    least, most));
  return std::nullopt;
}

void Evidence::Warn(std::string warning, std::string remedy) {
  if (warnings_.size() < kMaxWarnings) Insist(std::move(warning), std::move(remedy));
}

void Evidence::Insist(std::string warning, std::string remedy) {
  if (std::ranges::find(warnings_, warning) != warnings_.end()) return;
  if (!remedy.empty()) remedies_.emplace(warning, std::move(remedy));
  warnings_.push_back(std::move(warning));
}

void Evidence::Doubt(std::string warning) {
  in_doubt_ = true;
  Warn(std::move(warning));
}

}  // namespace slicepack::discovery
