#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace slicepack::kube {

std::string EncodeBase64(std::string_view bytes);
// Skips white space. Returns nothing if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace slicepack::kube
