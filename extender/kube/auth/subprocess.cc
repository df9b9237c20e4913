#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>
#include <system_error>

#include "extender/kube/auth/descriptor.h"
#include "extender/kube/auth/exec_plugin.h"
#include "model/util/error.h"

namespace slicepack::kube {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20;
constexpr int kPollMilliseconds = 10;

[[noreturn]] void ThrowCannotRun(int code) {
  throw Error("cannot be run: " + std::generic_category().message(code));
}

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!extra.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : extra) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// A process in a group of its own, which is killed unless the process was seen to exit.
class Child {
 public:
  Child(std::vector<std::string> argv, std::vector<std::string> env, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // Signals that we block or ignore would stay so in the child.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int code = posix_spawnp(&pid_, argv.front().c_str(), &actions, &attributes,
                                  Pointers(argv).data(), Pointers(env).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) ThrowCannotRun(code);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (status_) return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // The wait status, once it has exited. It is 0 where SIGCHLD is ignored, since none is kept.
  std::optional<int> Poll() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
    return status_;
  }

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

// Appends what is ready, and closes `pipe` at its end.
void Drain(Descriptor& pipe, std::string& output) {
  char block[4096];
  for (pollfd ready{.fd = pipe.get(), .events = POLLIN}; poll(&ready, 1, 0) > 0;) {
    const ssize_t size = read(pipe.get(), block, sizeof block);
    if (size == 0) pipe.Reset();
    if (size <= 0) return;
    output.append(block, static_cast<size_t>(size));
    if (output.size() > kMaxOutputBytes) throw Error("wrote more than 1 MiB");
  }
}

}  // namespace

std::string CaptureOutput(std::vector<std::string> argv,
                          const std::map<std::string, std::string>& env, const Deadline& deadline) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) ThrowCannotRun(errno);
  Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  Child child(std::move(argv), EnvironmentWith(env), writer.get());
  writer.Reset();

  // The exit ends the wait, not the pipe's end: a daemon that the child started may keep that open.
  std::string output;
  std::optional<int> status;
  while (!status) {
    if (deadline.is_spent()) throw Error("did not finish in time");
    pollfd ready{.fd = reader.get(), .events = POLLIN};
    poll(&ready, 1, kPollMilliseconds);
    status = child.Poll();
    Drain(reader, output);
  }
  if (WIFSIGNALED(*status)) throw Error(fmt::format("was killed by signal {}", WTERMSIG(*status)));
  if (*status != 0) throw Error(fmt::format("exited with status {}", WEXITSTATUS(*status)));
  return output;
}

}  // namespace slicepack::kube
