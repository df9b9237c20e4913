#include "simulations/input/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "model/util/text.h"

namespace slicepack::input {

Fields::Fields(const Json& object, const Lines& lines, std::string path)
    : object_(object), lines_(lines), path_(std::move(path)) {
  if (!object.is_object()) Fail("", "expected a mapping of keys to values");
}

void Fields::AllowOnly(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : object_.items()) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    Fail(key, fmt::format("unknown key {}; the keys are {}", Quoted(key), fmt::join(keys, ", ")));
  }
}

std::string Fields::Where(std::string_view key) const {
  // What an alias or a deep level brings has no line of its own.
  std::string path = fmt::format("{}/{}", path_, key);
  while (!path.empty() && !lines_.contains(path)) path.resize(path.rfind('/'));
  return fmt::format("line {}", lines_.at(path));
}

void Fields::Fail(std::string_view key, std::string_view cause) const {
  throw Error(fmt::format("{}: {}", Where(key), cause));
}

bool Fields::Has(std::string_view key) const { return !Value(key).is_null(); }

const Json& Fields::Value(std::string_view key) const { return At(object_, key); }

std::string Fields::Text(std::string_view key) const {
  try {
    return std::string(Trim(ScalarText(Value(key), key)));
  } catch (const Error& error) {
    Fail(key, error.what());
  }
}

std::string Fields::Name(std::string_view key, std::string_view absent) const {
  std::string name = Has(key) ? Text(key) : std::string(absent);
  if (name.empty()) Fail(key, fmt::format("{} is missing", key));
  if (name.size() > 200 || name.find_first_of("/:=") != std::string::npos ||
      OneLine(name) != name) {
    Fail(key, fmt::format("{} is {}; write at most 200 characters, with no /, : or =", key,
                          Quoted(name)));
  }
  return name;
}

int Fields::Integer(std::string_view key, int least, int most, int absent) const {
  if (!Has(key)) return absent;
  std::string text = Text(key);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  const std::optional<int64_t> value = ParseInteger(text);
  if (!value || *value < least || *value > most) {
    Fail(key, fmt::format("{} is {}; write a whole number from {} to {}", key, Quoted(Text(key)),
                          least, most));
  }
  return static_cast<int>(*value);
}

Labels Fields::TextMap(std::string_view key) const {
  if (!Has(key)) return {};
  return Within(Where(key), [&] { return TextMapAt(object_, key); });
}

Fields Fields::Mapping(std::string_view key) const {
  return {Value(key), lines_, fmt::format("{}/{}", path_, key)};
}

std::vector<Fields> Fields::Rows(std::string_view key) const {
  if (!Has(key)) return {};
  Within(Where(key), [&] { ArrayAt(object_, key); });
  std::vector<Fields> rows;
  for (const Json& row : Value(key)) {
    rows.emplace_back(row, lines_, fmt::format("{}/{}/{}", path_, key, rows.size()));
  }
  return rows;
}

}  // namespace slicepack::input
