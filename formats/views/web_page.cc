#include "formats/views/web_page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "formats/codec/messages.h"

namespace slicepack {
namespace embedded {
std::string_view PageCss();
std::string_view PageJs();
std::string_view GpuMapCss();
std::string_view SearchJs();
std::string_view NodeFactsJs();
std::string_view NodeListJs();
std::string_view GpuMapNodeJs();
std::string_view GpuMapJs();
}  // namespace embedded

namespace {

// Trusted Types make innerHTML and its like throw, so a script cannot turn text into markup.
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'";

// For an element's content, not for an attribute.
std::string HtmlText(std::string_view text) {
  return Replacing(Replacing(text, "&", "&amp;"), "<", "&lt;");
}

// With no "<" left, neither </script> nor <!-- can end the block or change how it is read.
std::string DataBlock(const Json& data) { return Replacing(DumpJson(data), "<", "\\u003c"); }

}  // namespace

std::string RenderWebPage(const WebPage& page, const Json& data) {
  const std::array shared_scripts = {embedded::PageJs(),      embedded::SearchJs(),
                                     embedded::NodeFactsJs(), embedded::GpuMapNodeJs(),
                                     embedded::NodeListJs(),  embedded::GpuMapJs()};
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>
{}{}{}</style>
</head>
<body>
<noscript><pre>{}</pre></noscript>
<main></main>
<template id="svg"><svg></svg></template>
<script type="application/json" id="data">{}</script>
<script>
'use strict';
{}{}</script>
</body>
</html>
)",
                     kContentSecurityPolicy, page.calls_its_server ? "; connect-src 'self'" : "",
                     HtmlText(page.title), embedded::PageCss(), embedded::GpuMapCss(),
                     fmt::join(page.styles, ""), HtmlText(page.without_scripts), DataBlock(data),
                     fmt::join(shared_scripts, ""), fmt::join(page.scripts, ""));
}

}  // namespace slicepack
