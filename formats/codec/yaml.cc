#include "formats/codec/yaml.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/codec/documents.h"
#include "model/util/error.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

// Whether every reader of YAML takes `key` for a string even without quotes.
bool IsWord(const std::string& key) {
  constexpr std::array kTyped = {"null", "true", "false", "y", "n", "yes", "no", "on", "off"};
  return std::isalpha(static_cast<unsigned char>(key[0])) != 0 &&
         std::ranges::count(kTyped, Lowercase(key)) == 0;
}

class YamlWriter {
 public:
  YamlWriter() {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    const auto append = [](void* text, unsigned char* bytes, size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  std::string Write(const Json& document) {
    Emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    Emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, /*implicit=*/1);
    WriteValue(document);
    Emit(yaml_document_end_event_initialize, /*implicit=*/1);
    Emit(yaml_stream_end_event_initialize);
    return std::move(text_);
  }

 private:
  template <typename Initialize, typename... Arguments>
  void Emit(Initialize initialize, Arguments... arguments) {
    yaml_event_t event;
    if (initialize(&event, arguments...) == 0 || yaml_emitter_emit(&emitter_, &event) == 0) {
      throw Error("cannot write YAML");
    }
  }

  void WriteScalar(const std::string& text, bool is_plain) {
    Emit(yaml_scalar_event_initialize, nullptr, nullptr,
         reinterpret_cast<const yaml_char_t*>(text.data()), static_cast<int>(text.size()),
         /*plain_implicit=*/1, /*quoted_implicit=*/1,
         is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
  }

  void WriteValue(const Json& value) {
    if (value.is_object()) {
      Emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      for (const auto& [key, member] : value.items()) {
        WriteScalar(key, IsWord(key));
        WriteValue(member);
      }
      Emit(yaml_mapping_end_event_initialize);
    } else if (value.is_array()) {
      Emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE);
      for (const Json& element : value) WriteValue(element);
      Emit(yaml_sequence_end_event_initialize);
    } else if (value.is_string()) {
      WriteScalar(value.get_ref<const std::string&>(), /*is_plain=*/false);
    } else {
      WriteScalar(DumpJson(value), /*is_plain=*/true);
    }
  }

  yaml_emitter_t emitter_;
  std::string text_;
};

}  // namespace

std::string DumpYaml(const Json& value) {
  // libyaml takes only UTF-8, and DumpJson replaces what is not.
  return YamlWriter().Write(ParseJson(DumpJson(value)));
}

Json ParseYaml(std::string_view text) {
  Json only;
  const auto keep = [&](Json& document, int line) {
    if (!only.is_null()) throw Error(fmt::format("line {}: bad YAML: expected one document", line));
    only = std::move(document);
  };
  ReadYamlDocuments(text, {.on_document = keep});
  return only;
}

}  // namespace slicepack
