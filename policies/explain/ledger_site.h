#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "policies/fit/fit.h"
#include "policies/reservation/site.h"

namespace slicepack {

// A Site of a ledger whose nodes have their labels. The rules that only kube-scheduler checks are
// taken to be met. It is good until the ledger's nodes change.
class LedgerSite : public Site {
 public:
  LedgerSite(const Ledger& ledger, const Scorer& scorer)
      : LedgerSite(ledger, scorer, ledger.Nodes()) {}
  // With only some of the ledger's nodes.
  LedgerSite(const Ledger& ledger, const Scorer& scorer, std::vector<const NodeState*> nodes)
      : ledger_(ledger), scorer_(scorer), nodes_(std::move(nodes)) {}

  const Ledger& ledger() const override { return ledger_; }
  std::span<const NodeState* const> nodes() override { return nodes_; }
  const Scorer& scorer() override { return scorer_; }

  bool Admits(const Pod& pod, const NodeState& state, Purpose /*purpose*/) const override {
    return CheckHostFit(state.node, Usage(), pod).fits();
  }
  bool AdmitsAlike(const Pod& /*a*/, const Pod& /*b*/) const override { return true; }
  std::optional<std::string_view> LabelOf(const Node& node, std::string_view key) const override {
    const auto found = node.labels.find(key);
    if (found == node.labels.end()) return std::nullopt;
    return found->second;
  }

 private:
  const Ledger& ledger_;
  const Scorer& scorer_;
  std::vector<const NodeState*> nodes_;
};

}  // namespace slicepack
