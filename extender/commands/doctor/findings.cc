#include "extender/commands/doctor/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/codec/json.h"
#include "formats/codec/messages.h"
#include "model/util/text.h"

namespace slicepack::doctor {

void Findings::Fail(const std::string& subject, const std::string& problem,
                    const std::string& fix) {
  subjects_[{"error", check_, problem, fix}].push_back(subject);
}

void Findings::Warn(const std::string& subject, const std::string& problem,
                    const std::string& fix) {
  subjects_[{"warning", check_, problem, fix}].push_back(subject);
}

void Findings::Pass(const std::string& subject, const std::string& proof) {
  proofs_[subject] = proof;
}

int Findings::failures() const {
  return static_cast<int>(std::ranges::count_if(
      subjects_, [](const auto& entry) { return std::get<0>(entry.first) == "error"; }));
}

std::string Findings::Text() const {
  std::string text;
  for (const auto& [key, subjects] : subjects_) {
    const auto& [severity, check, problem, fix] = key;
    text += fmt::format("{} [{}] {}: {}\n  fix: {}\n", severity, check, OneLine(SomeOf(subjects)),
                        OneLine(problem), OneLine(fix));
  }
  for (const auto& [subject, proof] : proofs_) {
    text += fmt::format("ok [probe] {}: {}\n", OneLine(subject), OneLine(proof));
  }
  return subjects_.empty() ? text + "no problems found\n" : text;
}

std::string Findings::JsonText() const {
  Json findings = Json::array();
  for (const auto& [key, subjects] : subjects_) {
    const auto& [severity, check, problem, fix] = key;
    findings.push_back({{"severity", severity},
                        {"check", check},
                        {"subjects", subjects},
                        {"problem", problem},
                        {"fix", fix}});
  }
  Json document = {{"version", 1}, {"findings", findings}};
  for (const auto& [subject, proof] : proofs_) {
    document["passedProbes"].push_back({{"subject", subject}, {"message", proof}});
  }
  return DumpJson(document, 2) + "\n";
}

}  // namespace slicepack::doctor
