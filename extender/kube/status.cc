#include "extender/kube/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/codec/messages.h"
#include "model/util/text.h"

namespace slicepack::kube {
namespace {

constexpr size_t kMaxMessageBytes = 2000;
constexpr int64_t kMaxRetryAfterSeconds = 300;
constexpr size_t kShortestSecret = 8;  // Anything shorter would match ordinary words.

std::chrono::seconds RetryAfter(int64_t seconds) {
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, kMaxRetryAfterSeconds));
}

std::string MessageOf(const Json& status) {
  std::string message = StringAt(status, "message").substr(0, kMaxMessageBytes);
  std::replace_if(
      message.begin(), message.end(), [](unsigned char c) { return c < ' '; }, ' ');
  const std::string& reason = StringAt(status, "reason");
  if (reason.empty() || reason == message || !IsVisibleAscii(reason)) return message;
  return fmt::format("{} ({:.64})", message, reason);
}

}  // namespace

std::string Describe(const HttpRequest& request) {
  return request.method + " " + request.path.substr(0, request.path.find('?'));
}

ApiError ReplyError(const HttpRequest& request, ApiReply reply, std::string_view token) {
  if (reply.status <= 0) return {reply.status, Describe(request) + ": " + reply.body};
  if (token.size() >= kShortestSecret) reply.body = Replacing(reply.body, token, "[token]");
  std::string message;
  try {
    message = MessageOf(ParseJson(reply.body));
  } catch (const Error&) {
    message.clear();  // Not a Status: a proxy's page, perhaps.
  }
  if (message.empty()) message = Quoted(Trim(reply.body));
  return {reply.status, fmt::format("{}: HTTP {}: {}", Describe(request), reply.status, message),
          RetryAfter(ParseInteger(Trim(reply.retry_after)).value_or(0))};
}

ApiError EventError(const Json& status) {
  const int64_t code = IntegerAt(status, "code");
  return {code >= 400 && code < 600 ? static_cast<int>(code) : 500,
          fmt::format("the server ended the watch with {}: {}", code, MessageOf(status)),
          RetryAfter(IntegerAt(ObjectAt(status, "details"), "retryAfterSeconds"))};
}

}  // namespace slicepack::kube
