// One HTML file that holds all it needs, and that the browser forbids to use the network.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/json.h"

namespace slicepack {

struct WebPage {
  // These two may hold any text, since they are escaped.
  std::string title;
  std::string without_scripts;  // Shown, as in a terminal, where scripts do not run.

  // Our own code, never a user's. It follows that of views/web/, so it can call pageData() and
  // drawGpuMap(element, clusterDocument), and draws into <main>.
  std::vector<std::string_view> styles;
  std::vector<std::string_view> scripts;
  bool calls_its_server = false;  // The one exception: it may fetch from where it came from.
};

// `data` is what pageData() returns. It may hold any text.
std::string RenderWebPage(const WebPage& page, const Json& data);

}  // namespace slicepack
