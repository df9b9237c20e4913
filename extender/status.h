#pragma once

#include <string>

#include "extender/kube/client.h"
#include "extender/object_name.h"

namespace slicepack {

enum class OutputFormat { kTable, kJson };

// `slicepack status`: the GPU map or the cluster document. It builds a ledger of its own from the
// API server, so it needs no running server. Throws Error.
std::string Status(kube::Client& client, const ObjectName& settings, OutputFormat format);

}  // namespace slicepack
