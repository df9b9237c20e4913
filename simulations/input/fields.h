// Private to the scenario reader: a mapping that a person wrote, with errors that name the line.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "formats/codec/documents.h"
#include "formats/codec/json.h"
#include "formats/codec/messages.h"

namespace slicepack::input {

class Fields {
 public:
  // The mapping at `path` of a document. `object` and `lines` must outlive this.
  Fields(const Json& object, const Lines& lines, std::string path);

  void AllowOnly(std::initializer_list<std::string_view> keys) const;

  // "line N": that of `key`, or of the mapping if it has no such key.
  std::string Where(std::string_view key = "") const;
  [[noreturn]] void Fail(std::string_view key, std::string_view cause) const;

  // A key with no value is absent, and reads as empty.
  bool Has(std::string_view key) const;
  const Json& Value(std::string_view key) const;
  std::string Text(std::string_view key) const;
  // A Kubernetes name, or `absent`.
  std::string Name(std::string_view key, std::string_view absent) const;
  int Integer(std::string_view key, int least, int most, int absent) const;
  Labels TextMap(std::string_view key) const;
  Fields Mapping(std::string_view key) const;
  // A list of mappings.
  std::vector<Fields> Rows(std::string_view key) const;

  // Returns `parse(key, text)`.
  template <typename Parser>
  auto Parse(std::string_view key, Parser parse) const {
    const std::string text = Text(key);
    return Within(Where(key), [&] { return parse(key, text); });
  }

 private:
  const Json& object_;
  const Lines& lines_;
  std::string path_;
};

struct Draft;
// Adds the nodes of one row of a scenario's `nodes`.
void AddNodePool(const Fields& pool, Draft& draft);
void AddEvents(const Fields& scenario, Draft& draft);

}  // namespace slicepack::input
