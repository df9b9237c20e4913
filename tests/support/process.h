#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <map>
#include <string>
#include <vector>

namespace slicepack {

// A program and its arguments. No shell reads them. The PATH that finds it, and that it inherits,
// starts with this build's programs and then with those that hack/setup chose.
using Argv = std::vector<std::string>;

struct ProcessOptions {
  std::map<std::string, std::string> env;  // Set on top of the test's own environment.
  std::filesystem::path input = "/dev/null";
  std::filesystem::path output = "/dev/null";  // Appended to.
  std::filesystem::path errors;                // Appended to. Empty means `output`.
};

// A child process. It is killed when this is destroyed, or when the test dies in any way.
class Process {
 public:
  // A program that cannot be started says why on its standard error, and exits with 127.
  explicit Process(const Argv& argv, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool IsRunning() const;

  // Does nothing to a process that has ended.
  void Signal(int signal) const;
  // Sends SIGKILL and waits for the end.
  void Kill() const;
  // The exit code, or 128 plus the signal that ended it. Throws Error on a timeout.
  int Wait(std::chrono::milliseconds timeout = std::chrono::seconds(120)) const;

 private:
  std::string program_;
  pid_t pid_ = 0;
  std::shared_future<int> exit_code_;
};

struct RunOptions {
  std::map<std::string, std::string> env;
  std::string input;  // The text of standard input.
  std::chrono::milliseconds timeout = std::chrono::seconds(120);
};

struct RunResult {
  int exit_code = 0;
  std::string out;
  std::string err;
};

// Runs a program to its end. Throws Error on a timeout.
// (Inside a TEST, the name Run is taken by testing::Test.)
RunResult RunProgram(const Argv& argv, const RunOptions& options = {});

// The path of one of this build's programs, such as "slicepack".
std::string BuiltProgram(const std::string& name);

}  // namespace slicepack
