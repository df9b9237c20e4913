#include "tests/e2e/support/browser.h"

#include <httplib.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "extender/kube/base64.h"
#include "model/util/error.h"
#include "tests/support/eventually.h"

namespace slicepack {
namespace {

constexpr const char* kIsCutOffScript = R"((element) => {
  const box = element.getBoundingClientRect();
  const exceeds = (left, right) => box.width > 0 && (box.left < left - 1 || box.right > right + 1);
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    const {left, right} = outer.getBoundingClientRect();
    if (getComputedStyle(outer).overflowX !== 'visible' && exceeds(left, right)) return true;
  }
  return exceeds(0, document.documentElement.clientWidth);
})";

std::string ScriptForAll(const std::string& selector) {
  return "[...document.querySelectorAll(" + DumpJson(selector) + ")]";
}

std::string FileInReply(const Json& reply) {
  std::optional<std::string> bytes = kube::DecodeBase64(StringAt(reply, "data"));
  if (!bytes) throw Error("the browser's file is not base64");
  return *std::move(bytes);
}

}  // namespace

Browser::Browser()
    : driver_({"chromedriver", "--port=" + std::to_string(port_)},
              {.env = {{"HOME", profile_.path()}}}) {
  if (!Eventually([&] { return bool{httplib::Client("127.0.0.1", port_).Get("/status")}; })) {
    throw Error("chromedriver did not start; hack/setup installs it");
  }
  // Over a pipe, the browser ends when its driver does. No name resolves, so all stays on loopback.
  Json flags = {"--headless",
                "--remote-debugging-pipe",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--no-proxy-server",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--disable-background-networking",
                "--disable-component-update",
                "--window-size=1280,1400",
                "--user-data-dir=" + profile_.path().string()};
  if (geteuid() == 0) flags.push_back("--no-sandbox");
  const Json wanted = {{"goog:chromeOptions", {{"args", flags}}},
                       {"goog:loggingPrefs", {{"browser", "SEVERE"}}}};
  session_ += "/" + StringAt(Send("", {{"capabilities", {{"alwaysMatch", wanted}}}}), "sessionId");
}

Browser::~Browser() { httplib::Client("127.0.0.1", port_).Delete(session_); }

Json Browser::Send(const std::string& path, const Json& body) const {
  httplib::Client client("127.0.0.1", port_);
  client.set_read_timeout(std::chrono::seconds(120));
  const httplib::Result reply = client.Post(session_ + path, DumpJson(body), "application/json");
  if (!reply || reply->status != 200) {
    throw Error("chromedriver refused " + DumpJson(body) + ": " +
                (reply ? reply->body : "no reply"));
  }
  return ParseJson(reply->body)["value"];
}

Json Browser::DevTools(const std::string& command, const Json& parameters) const {
  return Send("/goog/cdp/execute", {{"cmd", command}, {"params", parameters}});
}

void Browser::Open(const std::string& url) { Send("/url", {{"url", url}}); }

void Browser::Back() { Send("/back", Json::object()); }

Json Browser::Evaluate(const std::string& expression) {
  return Send("/execute/sync", {{"script", "return " + expression}, {"args", Json::array()}});
}

std::string Browser::Text(const std::string& selector) {
  return Evaluate("document.querySelector(" + DumpJson(selector) + ")?.innerText ?? ''");
}

std::vector<std::string> Browser::Texts(const std::string& selector) {
  return Evaluate(ScriptForAll(selector) + ".map((one) => one.innerText ?? one.textContent)");
}

int Browser::Count(const std::string& selector) {
  return Evaluate(ScriptForAll(selector) + ".length");
}

bool Browser::Shows(const std::string& selector, const std::string& words) {
  return Eventually([&] { return Text(selector).find(words) != std::string::npos; });
}

std::vector<std::string> Browser::CutOff(const std::string& selector) {
  return Evaluate(ScriptForAll(selector) + ".filter(" + kIsCutOffScript +
                  ").map((one) => one.textContent.slice(0, 80))");
}

std::string Browser::Element(const std::string& selector) {
  const Json found = Send("/element", {{"using", "css selector"}, {"value", selector}});
  return "/element/" + found.front().get<std::string>();
}

void Browser::Click(const std::string& selector) {
  Send(Element(selector) + "/click", Json::object());
}

void Browser::Type(const std::string& selector, const std::string& keys) {
  Send(Element(selector) + "/value", {{"text", keys}});
}

Json Browser::TakeErrors() { return Send("/se/log", {{"type", "browser"}}); }

void Browser::Resize(int width, int height) {
  DevTools("Emulation.setDeviceMetricsOverride",
           {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

void Browser::Emulate(Media media) {
  const Json scheme = {{"name", "prefers-color-scheme"},
                       {"value", media == Media::kDark ? "dark" : "light"}};
  DevTools("Emulation.setEmulatedMedia",
           {{"media", media == Media::kPrint ? "print" : ""}, {"features", Json::array({scheme})}});
}

std::string Browser::Screenshot() {
  return FileInReply(DevTools("Page.captureScreenshot", {{"format", "png"}}));
}

std::string Browser::PrintToPdf() {
  // The sizes are in inches. The margins are Chromium's own, of 1 cm.
  return FileInReply(DevTools("Page.printToPDF", {{"paperWidth", 8.27}, {"paperHeight", 11.69}}));
}

}  // namespace slicepack
