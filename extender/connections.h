// This process's connections on one of its ports. cpp-httplib neither lists nor ends them.
#pragma once

#include <set>

namespace slicepack {

void CloseConnections(int port);

// Closes the one that has gone longest without a reply, and so waits for an idle or slow client.
// It spares those that are new or just answered, and those from one of the `busy` ports.
void CloseStalestConnection(int port, const std::multiset<int>& busy);

}  // namespace slicepack
