// Runs part of a test in a forked child.
#pragma once

#include <sys/wait.h>
#include <unistd.h>
#include <csignal>

#include <array>
#include <cstdio>
#include <string>

namespace test {

struct ChildResult {
  /// What `body` returned, or -1 if the child was killed or hung.
  int status;
  std::string error_output;
};

template <class Body>
ChildResult in_child(Body body) {
  std::FILE* errors = std::tmpfile();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::signal(SIGABRT, SIG_DFL);  // or Catch2 would report it as the parent's
    dup2(fileno(errors), STDERR_FILENO);
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::array<char, 4096> text{};
  const auto length = static_cast<std::size_t>(pread(fileno(errors), text.data(), text.size(), 0));
  std::fclose(errors);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1, .error_output = {text.data(), length}};
}

}  // namespace test
