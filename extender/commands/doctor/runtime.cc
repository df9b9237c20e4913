// The checks of NVIDIA's runtime: whether it will give pinned pods what slicepack names.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "extender/commands/doctor/checks.h"
#include "extender/commands/snapshot.h"
#include "formats/kubernetes/names.h"

namespace slicepack::doctor {
namespace {

constexpr const char* kUseNoClass = "run helm upgrade with --set webhook.runtimeClass=\"\"";

void CheckToolkit(const Toolkit& toolkit, Installation& install, Findings& findings) {
  if (toolkit.is_nri) {
    if (!toolkit.IsOlderThan(1, 20)) return;
    return findings.Fail(toolkit.subject,
                         "its NRI plugin serves only the Operator's own namespace, so pinned pods "
                         "would start with no GPU",
                         "upgrade the GPU Operator to 26.7, or set its cdi.nriPluginEnabled=false");
  }
  install.needs_runtime_class |= !toolkit.is_default_runtime && !toolkit.is_hook;
  if (!toolkit.accepts_variable) {
    findings.Fail(toolkit.subject,
                  "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED is false, so pinned pods "
                  "would start with no GPU",
                  "set it to true in the Operator's toolkit.env, or use webhook.delivery=plugin");
  }
  if (toolkit.is_hook && install.has_webhook && install.runtime_class == kNvidiaClass) {
    findings.Fail(toolkit.subject,
                  "on CRI-O it installs a hook and no handler, so pinned pods, which name the "
                  "runtime class nvidia, cannot start",
                  kUseNoClass);
  }
}

void CheckRuntimeClass(Installation& install, Findings& findings) {
  const std::string& name = install.runtime_class;
  if (name.empty()) {
    if (!install.needs_runtime_class) return;
    return findings.Fail("webhook.runtimeClass",
                         "it is empty, and NVIDIA's runtime is not the nodes' default, so pinned "
                         "pods would start with no GPU",
                         "run helm upgrade with --set webhook.runtimeClass=nvidia");
  }
  const std::string subject = "RuntimeClass " + name;
  if (!install.runtime_signs.Has(name)) {
    return findings.Fail(
        subject, "it does not exist, so every pinned pod is refused",
        std::ranges::any_of(install.toolkits, &Toolkit::is_nri)
            ? std::string("the Operator's NRI mode has no class; ") + kUseNoClass +
                  " --set agent.enabled=true --set agent.nri=true"
            : "create it; if NVIDIA's runtime is the nodes' default, as on AKS and EKS, or the "
              "Operator is in NRI mode, set webhook.runtimeClass=\"\"");
  }
  const std::string& handler = install.runtime_handler = install.runtime_signs.HandlerOf(name);
  constexpr const char* kFix = "set webhook.runtimeClass to a class of NVIDIA's runtime";
  if (handler == "runc" || handler == "crun") {
    findings.Fail(subject,
                  fmt::format("its handler is {}, so pinned pods would start with no GPU", handler),
                  kFix);
  } else if (handler.find("nvidia") == std::string::npos) {
    findings.Warn(subject,
                  fmt::format("its handler {} may not honour NVIDIA_VISIBLE_DEVICES", handler),
                  kFix);
  }
}

// A kubelet lists its runtime's handlers from Kubernetes 1.31 on, if the runtime tells them.
void CheckHandlerExists(const Json& listed, const std::string& subject, const std::string& wanted,
                        Findings& findings) {
  const Json& handlers = ArrayAt(ObjectAt(listed, "status"), "runtimeHandlers");
  if (wanted.empty() || handlers.empty() || !EntryWith(handlers, "name", wanted).is_null()) return;
  findings.Fail(
      subject, fmt::format("its runtime has no handler {}, so pinned pods cannot start", wanted),
      fmt::format("install NVIDIA's container toolkit there, or label it {}=plugin", names::kMode));
}

void CheckNriNode(const Node& node, const std::string& subject, const Installation& install,
                  Findings& findings) {
  if (!node.has_inventory) {
    findings.Fail(subject,
                  "NVIDIA's NRI plugin takes only UUIDs, and no agent has told this node's, so "
                  "pinned pods cannot start",
                  "run helm upgrade with --set agent.enabled=true --set agent.nri=true, and add "
                  "slicepack's namespace to the toolkit's NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES");
  } else if (!MayUseNri(node, install.runtime_class, install.runtime_signs) &&
             install.runtime_class.empty()) {
    findings.Fail(
        subject,
        "it runs NVIDIA's NRI plugin, which slicepack does not address there, so pinned "
        "pods would start with no GPU",
        node.device_names == DeviceNames::kPlain
            ? HowToSetDeviceNames(node, DeviceNames::kAuto)
            : fmt::format("delete the RuntimeClass {}, which NRI mode does not use", kCdiClass));
  }
}

void CheckForm(const Node& node, const std::string& subject, const Toolkit& toolkit,
               const Installation& install, Findings& findings) {
  const RuntimeSigns& signs = install.runtime_signs;
  const std::string_view handler = signs.HandlerOf(install.runtime_class);
  if (handler == kLegacyClass) return;
  const bool needs_cdi = toolkit.mode == "cdi" && toolkit.has_management_kind;
  const bool gets_cdi = ChooseDeviceNames(node, install.runtime_class, signs) == DeviceNames::kCdi;
  if (needs_cdi && (!gets_cdi || install.admits_plain_ids)) {
    findings.Fail(subject,
                  "NVIDIA's runtime is in mode cdi, and is given plain ids, so pinned pods fail "
                  "with \"unresolvable CDI devices\"",
                  install.admits_plain_ids ? "upgrade slicepack in the cluster to this release"
                                           : HowToSetDeviceNames(node, DeviceNames::kCdi));
  } else if (gets_cdi && handler != kCdiClass &&
             (toolkit.mode == "legacy" || toolkit.is_hook || toolkit.IsOlderThan(1, 15))) {
    findings.Fail(subject,
                  "NVIDIA's toolkit there takes only plain ids, and is given CDI names, so pinned "
                  "pods cannot start",
                  HowToSetDeviceNames(node, DeviceNames::kPlain));
  }
}

}  // namespace

std::string HowToSetDeviceNames(const Node& node, DeviceNames form) {
  const std::string label =
      fmt::format("kubectl label node NODE --overwrite {}={}", names::kDeviceNames, NameOf(form));
  if (node.labels.contains(names::kDeviceNames)) return "its label overrides deviceNames: " + label;
  return fmt::format("run helm upgrade with --set settings.deviceNames={}, or for some nodes {}",
                     NameOf(form), label);
}

void CheckRuntime(kube::Client& client, Installation& install, Findings& findings) {
  if (!install.delivers_variable) return;
  install.runtime_signs = FetchRuntimeSigns(client);
  client.List(kOperatorDaemonSetsPath, [&](const Json& daemon_set) {
    if (Toolkit::Is(daemon_set)) install.toolkits.emplace_back(daemon_set);
  });
  for (const Toolkit& toolkit : install.toolkits) CheckToolkit(toolkit, install, findings);
  if (install.has_webhook) CheckRuntimeClass(install, findings);
}

void CheckNodeRuntime(const Json& listed, const Node& node, const Installation& install,
                      Findings& findings) {
  const std::string subject = "node " + node.name;
  CheckHandlerExists(listed, subject, install.runtime_handler, findings);
  for (const Toolkit& toolkit : install.toolkits) {
    if (!toolkit.RunsOn(node)) continue;
    toolkit.is_nri ? CheckNriNode(node, subject, install, findings)
                   : CheckForm(node, subject, toolkit, install, findings);
  }
}

void CheckPodRuntime(const Json& listed, const Node& node, const Installation& install,
                     Findings& findings) {
  const Receiver receiver = ReadReceiver(listed);
  const Json& metadata = ObjectAt(listed, "metadata");
  const std::string& given = StringAt(ObjectAt(metadata, "annotations"), names::kVisibleDevices);
  const std::string subject =
      fmt::format("pod {}/{}", StringAt(metadata, "namespace"), StringAt(metadata, "name"));
  constexpr const char* kFix = "delete it, and let it be created again";
  if (given == kUnboundDevice || (given.empty() && !receiver.reads_plain_ids)) {
    return findings.Fail(subject, "an older slicepack bound it, so it gets no GPU", kFix);
  }
  if ((receiver.reads_plain_ids || given.find('=') == std::string::npos) &&
      ChooseDeviceNames(node, receiver.runtime_class, install.runtime_signs) == DeviceNames::kCdi) {
    findings.Warn(subject,
                  "it has plain ids, and its node now takes CDI names, so its containers may not "
                  "start again",
                  kFix);
  }
}

}  // namespace slicepack::doctor
