#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace slicepack::doctor {

// What the checks have found. A problem that many nodes or pods have is one finding.
class Findings {
 public:
  // The findings that follow are of this check.
  void Begin(std::string check) { check_ = std::move(check); }

  // Fail is for a problem by which GPU pods would not be placed, would start with no GPU, or may
  // overbook one. `subject`, such as "node gpu-1", is what has the problem.
  void Fail(const std::string& subject, const std::string& problem, const std::string& fix);
  void Warn(const std::string& subject, const std::string& problem, const std::string& fix);
  // Records what a probe has shown to work.
  void Pass(const std::string& subject, const std::string& proof);

  int failures() const;
  // Both list the failures before the warnings.
  std::string Text() const;
  std::string JsonText() const;

 private:
  // The severity, check, problem and fix. "error" sorts before "warning".
  using Key = std::tuple<std::string, std::string, std::string, std::string>;

  std::string check_;
  std::map<Key, std::vector<std::string>> subjects_;
  std::map<std::string, std::string> proofs_;  // By subject.
};

}  // namespace slicepack::doctor
