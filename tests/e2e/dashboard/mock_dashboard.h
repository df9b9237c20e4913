#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "formats/codec/json.h"
#include "tests/e2e/support/browser.h"
#include "tests/support/builders.h"

namespace slicepack {

// Serves the real page with made-up documents, under a prefix as a proxy would. Thread-safe.
class MockDashboard {
 public:
  enum class Health { kSound, kFailing, kHanging };

  MockDashboard();
  ~MockDashboard();

  std::string url() const;

  void SetCluster(const Json& document);
  // Applies a JSON merge patch to the summary, which starts with nothing in it. `pending` takes all
  // the waiting pods: the route searches them and cuts the list short, as the real one does.
  void PatchSummary(const Json& patch);
  // With null, the pod is not waiting.
  void SetExplanation(const std::string& pod, const Json& document);
  void SetHealth(Health health);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// The cluster document, as the real code writes it for these nodes.
Json ClusterOf(const std::vector<NodeBuilder>& nodes);
// Entries of the summary's `pending`, `models` and `namespaces`.
Json PendingEntry(const std::string& pod);
Json ModelEntry(const std::string& model, const Json& largest_share);
Json NamespaceEntry(const std::string& name, double booked_gpus, double held_gpus);

class DashboardPage : public testing::Test {
 protected:
  // Returns once the page has its figures.
  void Open(const std::string& query = "");
  // Replaces what is in the search box, key by key.
  void Search(const std::string& words);
  // The names in the list of nodes, from the top.
  std::vector<std::string> ListedNodes();

  MockDashboard server_;
  Browser browser_;
};

}  // namespace slicepack
