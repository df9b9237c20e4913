#include "formats/codec/documents.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "formats/codec/yaml.h"
#include "model/util/error.h"

namespace slicepack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// "LINE VALUE" for each item and document, in the order in which they are handed over.
std::vector<std::string> Pieces(decltype(ReadYamlDocuments) read, std::string_view text) {
  std::vector<std::string> pieces;
  const auto add = [&](const Json& value, int line) {
    pieces.push_back(std::to_string(line) + " " + DumpJson(value));
  };
  read(text, {.on_document = add,
              .on_item = [&](Json& value, int line, const Json&) { add(value, line); }});
  return pieces;
}

TEST(Documents, ItemsComeOneAtATimeWithTheirLines) {
  const auto expected =
      ElementsAre("2 1", R"(2 {"items":[]})", R"(3 "0.10")", R"(1 {"items":[]})", "5 {}");
  EXPECT_THAT(Pieces(ReadYamlDocuments, "items:\n- items: [1]\n- 0.10\n---\n{}\n---\n"), expected);
  EXPECT_THAT(Pieces(ReadJsonDocuments, "{\"items\": [\n{\"items\": [1]},\n0.10\n]}\n{}\n"),
              expected);
}

TEST(Documents, KnowTheLinesOfTheirKeys) {
  Lines lines;
  ReadYamlDocuments("\na:\n- b: 1\n  c:\n    - 2\n",
                    {.on_document = [](Json&, int) {}, .lines = &lines});
  EXPECT_EQ(lines, (Lines{{"", 2}, {"/a", 2}, {"/a/0", 3}, {"/a/0/b", 3}, {"/a/0/c", 4}}));
}

TEST(Documents, WhatEditorsLeaveChangesNothing) {
  const Json clean = ParseYaml("a: 1\nb:\n- é #é\n");
  EXPECT_EQ(clean["b"][0], "é");
  for (const char* text : {"a: 1 # c\n\t\nb:\n \t\r\n- é\n\t", "a: 1\n\t# c\nb:\n- \té\n",
                           "# caf\xE9\na: 1 # caf\xE9\nb:\n-\té"}) {
    EXPECT_EQ(ParseYaml(text), clean) << text;
  }
}

TEST(Documents, FormsThatKubectlRefusesAreReadAsStoredFilesNeed) {
  const std::vector<std::pair<std::string, Json>> cases = {
      {"a: &gpu.small/x {b: 1}\nc: {<<: *gpu.small/x}", {{"a", {{"b", 1}}}, {"c", {{"b", 1}}}}},
      {"a: &größe 1\nb: *größe", {{"a", 1}, {"b", 1}}},
      {"{x:, y: 1}", {{"x", nullptr}, {"y", 1}}},
      {"a: caf\xE9\nb: 'caf\xE9'", {{"a", "caf\xE9"}, {"b", "caf\xE9"}}},
      {"a: x\x1By", {{"a", "x\x1By"}}},
      {"a: \"it\\'s\"", {{"a", "it's"}}},
      {"a: 1 # one\u2028two\nb: 2", {{"a", 1}, {"b", 2}}},
      {"%TAG ! tag:a,\n---\na: 1", {{"a", 1}}},
      {"%YAML 1.0\n%OTHER\n---\na: true", {{"a", true}}},
      {"a: 1\nb: \"open\n", {{"a", 1}, {"b", "open "}}}};
  for (const auto& [text, value] : cases) EXPECT_EQ(ParseYaml(text), value) << text;
}

TEST(Documents, EachPieceComesOnceThoughALaterOneNeedsTheSlowerParser) {
  EXPECT_THAT(Pieces(ReadYamlDocuments, "a: 1\n---\nitems:\n- 2\n- &a.b 3\n- *a.b\n"),
              ElementsAre(R"(1 {"a":1})", "4 2", "5 3", "6 3", R"(3 {"items":[]})"));
}

TEST(Documents, BadYamlIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {",", "line 1: bad YAML"},
      {"a: &a [*a]", "inside its own anchor"},
      {"a: *.example.com", "line 1: bad YAML"},
      {"a: *b", "has no anchor"},
      {"a: \"b\n\nc: 1\n", "quoted scalar from line 1"},
      {"a: &a.b 1\nb: 2\nc: d: e", "line 3: bad YAML"},
      {"a: {{ .Values.a }}", "render it first"},
      {std::string(200, '[') + std::string(200, ']'), "nested deeper"},
      {"a:\n\t- 1", "line 2 is indented with a tab"},
      {"a:\u00A01\nb: 2", "line 1 has a no-break space"},
      {"```yaml\na: 1\n```", "Markdown"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT([&yaml = text] { ParseYaml(yaml); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(Documents, BadJsonIsRefusedWithItsLine) {
  for (const std::string& text : std::vector<std::string>{
           "{\"a\": 1,\n\"a\": 2}", "{}\n]", "[\n1e999]", "\n" + std::string(200, '[')}) {
    EXPECT_THAT([&] { Pieces(ReadJsonDocuments, text); },
                ThrowsMessage<Error>(HasSubstr("line 2: bad JSON")));
  }
}

TEST(Documents, ARepeatedKeyCountsAsLastGivenIfTheVisitorAllowsIt) {
  for (const auto read : {ReadYamlDocuments, ReadJsonDocuments}) {
    std::vector<std::string> seen;
    read("{\"a\": {\"b\": 1},\n\"a\": {\"c\": 2}}",
         {.on_document = [&](Json& value, int) { seen.push_back(DumpJson(value)); },
          .on_repeated_key =
              [&](std::string_view key, int line) {
                seen.push_back(std::string(key) + std::to_string(line));
              }});
    EXPECT_THAT(seen, ElementsAre("a2", R"({"a":{"c":2}})"));
  }
}

TEST(Documents, AMappingsOwnKeysComeBeforeMergedOnesAndEarlierBeforeLater) {
  EXPECT_EQ(ParseYaml("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}")[2],
            ParseYaml("{x: 3, y: 1, z: 2}"));
}

TEST(Documents, ATabMayComeBeforeACommentOrAfterADash) {
  EXPECT_EQ(ParseYaml("a:\t1\n\t# note\nb:\n-\t'x\ty'"), ParseYaml("{a: 1, b: [\"x\\ty\"]}"));
}

TEST(Documents, OnlyPlainScalarsHaveTypes) {
  EXPECT_EQ(DumpJson(ParseYaml("[~, 'null', 7, '7', !!str 7, !!int '7', 007, True, yes]")),
            R"([null,"null",7,"7","7",7,"007",true,"yes"])");
}

TEST(Documents, YamlThatIsWrittenReadsBackTheSame) {
  const Json value = ParseJson(
      R"({"a: b": ["1", 1, null, "null", [], {}], "null": "x\ny \u00e9", "": true, "k": {"n": -2}})");
  EXPECT_EQ(ParseYaml(DumpYaml(value)), value);
  EXPECT_EQ(DumpYaml(ParseYaml("{list: [1, a], none: []}")), "list:\n- 1\n- \"a\"\nnone: []\n");
  EXPECT_EQ(ParseYaml(DumpYaml("\xFF")), "\uFFFD");
}

}  // namespace
}  // namespace slicepack
