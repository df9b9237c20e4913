#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/codec/json.h"

namespace slicepack {

// What the pods' own annotations say is on each 15360 MiB card, worked out with none of the
// product's code. Shares must be written as "250m", and memory as "512Mi".
class Audit {
 public:
  struct Card {
    int milli = 0;
    int memory_mib = 0;
    int clients = 0;
  };

  // `gpus` is the number of cards, by node.
  Audit(const std::vector<Json>& pods, const std::map<std::string, int>& gpus,
        int max_clients = 48);

  // Each card over a limit, each bound pod without its cards, and each pending pod that would fit.
  // For a gang of like members, it is a fault if all of them would fit, or only some are bound.
  const std::vector<std::string>& faults() const { return faults_; }
  int CardsInUse() const;
  const std::vector<Card>& CardsOf(const std::string& node) const { return nodes_.at(node); }

 private:
  void AuditGang(const std::string& name, const std::vector<Json>& members);
  // Books the pod on the first node that has room. Returns that node, or "".
  std::string Seat(std::map<std::string, std::vector<Card>>& nodes, const Json& pod) const;
  bool HasRoom(const Card& card, const Card& more) const;

  int max_clients_;
  std::map<std::string, std::vector<Card>> nodes_;
  std::vector<std::string> faults_;
};

}  // namespace slicepack
