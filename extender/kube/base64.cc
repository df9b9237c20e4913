#include "extender/kube/base64.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>
#include <vector>

namespace slicepack::kube {

std::string EncodeBase64(std::string_view bytes) {
  const std::vector<unsigned char> in(bytes.begin(), bytes.end());
  std::vector<unsigned char> out((in.size() + 2) / 3 * 4 + 1);
  const int size = EVP_EncodeBlock(out.data(), in.data(), static_cast<int>(in.size()));
  return {out.begin(), out.begin() + size};
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::vector<unsigned char> in(text.begin(), text.end());
  std::erase_if(in, [](unsigned char c) { return std::isspace(c) != 0; });
  if (in.empty()) return "";
  std::vector<unsigned char> out(in.size());
  const int size = EVP_DecodeBlock(out.data(), in.data(), static_cast<int>(in.size()));
  if (size < 3) return std::nullopt;
  const auto padding = std::count(in.end() - 2, in.end(), '=');
  return std::string(out.begin(), out.begin() + (size - padding));
}

}  // namespace slicepack::kube
