// Private to documents.cc: the two parsers of YAML. libyaml takes what kubectl takes, and streams.
// yaml-cpp is several times slower, but takes more, and stored settings and scenarios depend on
// that: any name for an anchor, `{a:, b: 1}`, and text that is not UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/codec/tree_builder.h"

namespace slicepack {

// Why a parser stopped before the end of the text.
struct YamlFault {
  int line = 0;  // From 1.
  std::string cause;
  bool is_final = false;  // The other parser would misread the text, rather than refuse it.
};

// Both pass their events to `tree`, and let its Errors through.
std::optional<YamlFault> ParseWithLibyaml(std::string_view text, TreeBuilder& tree);
std::optional<YamlFault> ParseWithYamlCpp(std::string_view text, TreeBuilder& tree);

}  // namespace slicepack
