#include "simulations/capacity/kubectl.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "formats/codec/messages.h"
#include "model/util/hash.h"
#include "model/util/text.h"

namespace slicepack {
namespace {

bool IsNameCharacter(unsigned char c) {
  return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
}

// Kubernetes' own names stay as they are. Any other can then change no URL, selector or JSON.
std::string PercentEncoded(const std::string& name) {
  std::string encoded;
  for (const unsigned char c : name) {
    const bool is_plain = IsNameCharacter(c) && (c != '.' || !encoded.empty());
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// With node/ before it, a name cannot pass for a flag.
void AddForNodes(const std::string& verb, const std::vector<std::string>& nodes,
                 const std::string& end, std::vector<std::string>& commands) {
  constexpr size_t kNodesPerCommand = 20;
  for (size_t first = 0; first < nodes.size(); first += kNodesPerCommand) {
    std::string& command = commands.emplace_back("kubectl " + verb);
    for (size_t i = first; i < std::min(nodes.size(), first + kNodesPerCommand); ++i) {
      command += " " + ShellWord("node/" + nodes[i]);
    }
    command += end;
  }
}

// kubectl has no command to evict one pod, and deleting it would pass over its budget. The wait is
// by node too, since a StatefulSet gives the next pod the same name.
void AddEviction(const DefragPlan::Move& move, std::vector<std::string>& commands) {
  constexpr int64_t kSpareSeconds = 60;
  const std::string ns = PercentEncoded(move.pod->ns);
  const std::string name = PercentEncoded(move.pod->name);
  commands.push_back(fmt::format(
      R"(echo '{{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"name":"{}"}}}}' | )"
      "kubectl create -f - --raw {}",
      name, ShellWord(fmt::format("/api/v1/namespaces/{}/pods/{}/eviction", ns, name))));
  commands.push_back(fmt::format(
      "kubectl wait pod --for=delete {} {} --timeout={}s", ShellWord("--namespace=" + ns),
      ShellWord(fmt::format("--field-selector=metadata.name={},spec.nodeName={}", name,
                            PercentEncoded(move.from))),
      move.pod->grace_s + kSpareSeconds));
  // A ReplicaSet makes the next pod as soon as this one starts to go. Others make it later, so a
  // wait for theirs might find nothing.
  const Labels labels = move.pod->labels.Unpack();
  if (const auto hash = labels.find("pod-template-hash"); hash != labels.end()) {
    commands.push_back(fmt::format(
        "kubectl wait pod --for=condition=PodScheduled {} {} --timeout={}s",
        ShellWord("--namespace=" + ns),
        ShellWord("--selector=pod-template-hash=" + PercentEncoded(hash->second)), kSpareSeconds));
  }
}

// Every card is listed, or the MIG manager would never find the configuration to be in force.
std::string MigEntries(const MigPlan::Change& change) {
  std::vector<std::pair<Cut, std::vector<int>>> entries;
  for (size_t i = 0; i < change.after.size(); ++i) {
    auto entry = std::ranges::find(entries, change.after[i], &decltype(entries)::value_type::first);
    if (entry == entries.end()) entry = entries.insert(entry, {change.after[i], {}});
    entry->second.push_back(change.indexes[i]);
  }
  std::string yaml;
  for (const auto& [cut, indexes] : entries) {
    const bool is_whole = cut.contains(kWholeCard);
    yaml += fmt::format("    - devices: [{}]\n      mig-enabled: {}\n", fmt::join(indexes, ", "),
                        !is_whole);
    if (is_whole) continue;
    std::vector<std::string> slices;
    for (const auto& [profile, count] : cut)
      slices.push_back(fmt::format("{:?}: {}", profile, count));
    yaml += fmt::format("      mig-devices: {{{}}}\n", fmt::join(slices, ", "));
  }
  return yaml;
}

}  // namespace

std::vector<std::string> CommandsFor(const DefragPlan& plan) {
  std::vector<std::string> commands;
  AddForNodes("cordon", plan.cordons, "", commands);
  for (const DefragPlan::Move& move : plan.moves) AddEviction(move, commands);
  AddForNodes("uncordon", plan.uncordons, "", commands);
  return commands;
}

std::vector<std::string> CommandsFor(const MigPlan& plan) {
  std::map<std::string, std::vector<std::string>> nodes;
  for (const MigPlan::Change& change : plan.changes)
    nodes[MigConfigName(change)].push_back(change.node);
  std::vector<std::string> commands;
  for (const auto& [config, names] : nodes) {
    AddForNodes("label --overwrite", names, " nvidia.com/mig.config=" + config, commands);
  }
  return commands;
}

std::string MigConfigName(const MigPlan::Change& change) {
  uint64_t hash = 0;
  for (const unsigned char c : MigEntries(change)) hash = HashOf(hash, c);
  return fmt::format("slicepack-{:010x}", hash >> 24);
}

std::string MigPartedConfig(const MigPlan& plan) {
  std::map<std::string, std::string> configs;
  for (const MigPlan::Change& change : plan.changes)
    configs[MigConfigName(change)] = MigEntries(change);
  std::string yaml = configs.empty() ? "" : "version: v1\nmig-configs:\n";
  for (const auto& [name, entries] : configs) yaml += fmt::format("  {}:\n{}", name, entries);
  return yaml;
}

}  // namespace slicepack
