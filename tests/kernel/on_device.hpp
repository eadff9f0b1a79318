// The frame of a test of kernels. It runs on the first device, which HETERO_BACKEND chooses.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <hetero/auto.hpp>

#include "support/helpers.hpp"

namespace test {

using hetero::Buffer;
using hetero::Index;
using Ints = std::vector<int>;

inline hetero::CommandList<> open_list() {
  const bool narrow = std::getenv("HETERO_TEST_NARROW") != nullptr;  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return hetero::Manager{{.vector_bits = narrow ? 256U : 512U}}.device(0).create_command_list();
}

/// `values`, after a launch that takes them last.
template <class Range, class Kernel, class T, class... Args>
std::vector<T> after(hetero::CommandList<>& list, const Range& range, Kernel kernel, const std::vector<T>& values,
                     const Args&... args) {
  Buffer buffer{list, values};
  list.launch(range, kernel, args..., buffer);
  return list.read(buffer);
}

/// What `action` writes to the stream.
template <class Action>
std::string output_of(std::FILE* stream, Action action) {
  std::FILE* file = std::tmpfile();
  std::fflush(stream);
  const int saved = dup(fileno(stream));
  dup2(fileno(file), fileno(stream));
  const bool threw = throws(action);
  std::fflush(stream);
  dup2(saved, fileno(stream));
  close(saved);
  std::string text(static_cast<std::size_t>(lseek(fileno(file), 0, SEEK_END)), ' ');
  CHECK((!threw && std::cmp_equal(pread(fileno(file), text.data(), text.size(), 0), text.size())));
  std::fclose(file);
  return text;
}

}  // namespace test
