#pragma once

namespace slicepack {

// A TCP port on 127.0.0.1 for a server that is about to start. Linux gives it to no one else for a
// minute, so tests can run in parallel. The server must set SO_REUSEADDR or SO_REUSEPORT.
int FreePort();

}  // namespace slicepack
