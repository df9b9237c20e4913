// Turning the API server's refusals into ApiErrors.
#pragma once

#include <string_view>

#include "extender/kube/client.h"
#include "extender/kube/transport/connection.h"

namespace slicepack::kube {

// Names the request without its query, as in "GET /api/v1/pods".
std::string Describe(const HttpRequest& request);

// Makes the error for a reply that is not ok. If the body echoes `token`, the message hides it.
ApiError ReplyError(const HttpRequest& request, ApiReply reply, std::string_view token);

// Makes the error for the Status object in a watch's ERROR event.
ApiError EventError(const Json& status);

}  // namespace slicepack::kube
