// Placeholders as Kubernetes objects. They name a scheduler that does not exist, so they never take
// room; an autoscaler acts on them because slicepack itself marks them unschedulable.
#pragma once

#include <map>
#include <string>

#include "extender/kube/client.h"
#include "extender/object_name.h"
#include "formats/node_types.h"
#include "policies/placeholders.h"

namespace slicepack {

// Pod specs, as JSON text, by pod name. A name follows from its spec, so replicas of slicepack
// agree and a placeholder that is still needed is left as it is.
using PlaceholderSpecs = std::map<std::string, std::string>;

PlaceholderSpecs WritePlaceholders(const std::vector<Placeholder>& placeholders,
                                   const std::vector<NodeType>& types);

// Makes the placeholders in the namespace of the ConfigMap `settings` exactly `wanted`. That
// ConfigMap owns them, so they go when slicepack is uninstalled. Throws Error, after it has tried
// each of them.
void SyncPlaceholders(kube::Client& client, const ObjectName& settings,
                      const PlaceholderSpecs& wanted);

}  // namespace slicepack
