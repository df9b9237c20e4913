// The checks of what gives a pinned pod its GPU: the webhook, and NVIDIA's runtime.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "extender/commands/doctor_checks.h"
#include "formats/names.h"
#include "formats/pod_object.h"
#include "model/text.h"

namespace slicepack::doctor {
namespace {

constexpr const char* kWebhookSubject = "MutatingWebhookConfiguration slicepack";

// The least that any quota, limit range or Pod Security Standard is likely to admit.
constexpr std::string_view kProbePod = R"({
  "metadata": {"generateName": "slicepack-doctor-"},
  "spec": {
    "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [{"name": "main", "image": "registry.k8s.io/pause:3.10",
                    "resources": {"limits": {"cpu": "100m", "memory": "128Mi"}},
                    "securityContext": {"allowPrivilegeEscalation": false,
                                        "capabilities": {"drop": ["ALL"]}}}]}})";

void TryTheWebhook(kube::Client& client, const Installation& install, Findings& findings) {
  const std::string subject = "namespace " + install.probe_namespace;
  Json pod = ParseJson(kProbePod);
  pod["metadata"]["annotations"][std::string(names::kShare)] = "0.001";
  try {
    // The API server waits for a silent webhook for up to 30 s.
    pod = client.Create(
        fmt::format("/api/v1/namespaces/{}/pods?dryRun=All", kube::Escape(install.probe_namespace)),
        pod, {.timeout = std::chrono::seconds(40)});
  } catch (const kube::ApiError& error) {
    const std::string_view why = error.what();
    if (why.find("failed calling webhook") != std::string_view::npos &&
        why.find(".slicepack.io") != std::string_view::npos) {
      findings.Fail(kWebhookSubject, fmt::format("every GPU pod is refused: {}", why),
                    why.find("x509") != std::string_view::npos
                        ? "renew its certificate: delete the Secret slicepack-webhook, and run "
                          "helm upgrade"
                        : "make a replica ready, and let the API server reach its webhook.port");
    } else if (why.find("RuntimeClass") == std::string_view::npos) {  // That has its own check.
      findings.Warn(subject, fmt::format("the webhook was not tried: {}", why),
                    "name another with --namespace, where you may create pods");
    }
    return;
  }
  const PodObject admitted = ReadPodObject(pod);
  if (admitted.scheduler == install.scheduler_name &&
      (admitted.pod->gpu.is_plugin() || ReadsItsDevices(pod))) {
    return;
  }
  findings.Fail(
      subject, "the webhook does not set up its pinned pods, which would start with no GPU",
      "take it out of webhook.exemptNamespaces, or restore the webhook with helm upgrade");
}

void CheckToolkit(const Json& daemon_set, Installation& install, Findings& findings) {
  const Json& metadata = ObjectAt(daemon_set, "metadata");
  const std::string subject =
      fmt::format("DaemonSet {}/{}", StringAt(metadata, "namespace"), StringAt(metadata, "name"));
  const Json& spec = ObjectAt(ObjectAt(ObjectAt(daemon_set, "spec"), "template"), "spec");
  for (const Json& container : ArrayAt(spec, "containers")) {
    for (const Json& variable : ArrayAt(container, "env")) {
      const std::string value = Lowercase(StringAt(variable, "value"));
      if (value != "false" && value != "0") continue;
      const std::string& name = StringAt(variable, "name");
      if (name == "NVIDIA_RUNTIME_SET_AS_DEFAULT" || name == "CONTAINERD_SET_AS_DEFAULT") {
        install.needs_runtime_class = true;
      } else if (name == "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED") {
        findings.Fail(
            subject, name + " is false, so pinned pods would start with no GPU",
            "set it to true in the Operator's toolkit.env, or use webhook.delivery=plugin");
      }
    }
  }
}

void CheckRuntimeClass(kube::Client& client, Installation& install, Findings& findings) {
  const std::string& name = install.runtime_class;
  if (name.empty()) {
    if (!install.needs_runtime_class) return;
    return findings.Fail("webhook.runtimeClass",
                         "it is empty, and NVIDIA's runtime is not the nodes' default, so pinned "
                         "pods would start with no GPU",
                         "run helm upgrade with --set webhook.runtimeClass=nvidia");
  }
  const std::string subject = "RuntimeClass " + name;
  const Json runtime =
      GetIfAny(client, "/apis/node.k8s.io/v1/runtimeclasses/" + kube::Escape(name));
  if (runtime.is_null()) {
    return findings.Fail(subject, "it does not exist, so every pinned pod is refused",
                         "create it, or turn off the Operator's NRI plugin; if NVIDIA's runtime is "
                         "the nodes' default, set webhook.runtimeClass=\"\"");
  }
  const std::string& handler = install.runtime_handler = StringAt(runtime, "handler");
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

}  // namespace

bool ReadsItsDevices(const Json& pod) {
  const std::string path = fmt::format("metadata.annotations['{}']", names::kDevices);
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : ArrayAt(ObjectAt(pod, "spec"), list)) {
      for (const Json& variable : ArrayAt(container, "env")) {
        const Json& field = ObjectAt(ObjectAt(variable, "valueFrom"), "fieldRef");
        if (StringAt(variable, "name") == "NVIDIA_VISIBLE_DEVICES" &&
            StringAt(field, "fieldPath") == path) {
          return true;
        }
      }
    }
  }
  return false;
}

void CheckWebhook(kube::Client& client, Installation& install, Findings& findings) {
  const Json configuration = GetIfAny(
      client, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/slicepack");
  install.has_webhook = !configuration.is_null();
  if (!install.has_webhook) {
    // With a second scheduler, doing without is a choice: each pod then sets itself up.
    constexpr const char* kFix = "run helm upgrade with --set webhook.enabled=true";
    constexpr const char* kProblem =
        "it does not exist, so a pod that has only annotations would start with no GPU";
    return install.has_own_scheduler ? findings.Warn(kWebhookSubject, kProblem, kFix)
                                     : findings.Fail(kWebhookSubject, kProblem, kFix);
  }
  for (const Json& webhook : ArrayAt(configuration, "webhooks")) {
    if (StringAt(webhook, "failurePolicy") != "Ignore") continue;
    findings.Fail("webhook " + StringAt(webhook, "name"),
                  "its failurePolicy is Ignore, so while slicepack is down pinned pods would start "
                  "with no GPU",
                  "set it back to Fail");
  }
  TryTheWebhook(client, install, findings);
}

void CheckRuntime(kube::Client& client, Installation& install, Findings& findings) {
  if (!install.delivers_variable) return;
  client.List("/apis/apps/v1/daemonsets?labelSelector=app%3Dnvidia-container-toolkit-daemonset",
              [&](const Json& daemon_set) { CheckToolkit(daemon_set, install, findings); });
  if (install.has_webhook) CheckRuntimeClass(client, install, findings);
}

}  // namespace slicepack::doctor
