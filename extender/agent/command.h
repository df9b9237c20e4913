#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace slicepack::agent {

// Adds `agent` to the program's commands, and returns it.
CLI::App& AddCommand(CLI::App& app);

}  // namespace slicepack::agent
