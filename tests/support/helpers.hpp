// What many tests need.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <hetero/hetero.hpp>
#include <initializer_list>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "support/catch.hpp"

namespace test {

using namespace std::chrono_literals;
using hetero::Errc;
using hetero::detail::gib;
using hetero::detail::kib;
using hetero::detail::mib;
using Words = std::vector<std::uint32_t>;
using Bytes = std::vector<std::uint8_t>;

/// Stands for a hang. No test waits this long when it passes.
inline constexpr auto patience = 60s;

/// Repetition is ten times as dear under a sanitizer.
#if defined(HETERO_TEST_SANITIZED)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// The user's own exception.
struct Boom : std::runtime_error {
  Boom() : std::runtime_error{"boom"} {}
};

/// Checks that `action` throws `hetero::Error` with `code`, and with each of `words` in its message.
template <class Action>
void expect_error(Errc code, std::initializer_list<std::string_view> words, Action action,
                  std::source_location site = std::source_location::current()) {
  std::optional<hetero::Error> thrown;
  try {
    action();
  } catch (const hetero::Error& error) {
    thrown = error;
  }
  const std::string message = thrown ? thrown->what() : "nothing was thrown";
  INFO(site.file_name() << ':' << site.line() << ": " << message);
  CHECK((thrown && thrown->code() == code));
  CHECK(std::ranges::all_of(words, [&](std::string_view word) { return message.find(word) != std::string::npos; }));
}

/// For other threads and child processes, where Catch2's macros cannot be used.
template <class Action>
bool throws(Action action) {
  try {
    action();
  } catch (...) {
    return true;
  }
  return false;
}

/// By SplitMix64, in a loop that calls nothing, as unoptimised builds would spend much of their time here.
template <class T>
std::vector<T> random_values(std::size_t count, std::uint64_t seed = 1) {
  std::vector<T> values(count);
  T* const first = values.data();
  std::uint64_t state = seed * 0xD1B5'4A32'D192'ED03;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t bits = state += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D0'49BB'1331'11EB;
    first[i] = static_cast<T>(bits ^ (bits >> 31U));
  }
  return values;
}

/// The elements of `memory`, once the list has finished.
template <class List, class Memory>
auto read(List& list, const Memory& memory) {
  std::vector<std::remove_cvref_t<decltype(*memory.data())>> values(memory.size());
  list.copy(values, memory);
  list.synchronize();
  return values;
}

/// Equality that Catch2 does not try to print.
template <class A, class B>
bool same(const A& a, const B& b) {
  return std::equal(std::begin(a), std::end(a), std::begin(b), std::end(b));
}

template <class Range, class T>
bool all_are(const Range& range, const T& value) {
  return std::all_of(std::begin(range), std::end(range), [&](const auto& element) { return element == value; });
}

/// Waits, outside the library, for `condition`.
template <class Condition>
bool eventually(Condition condition) {
  for (const auto end = std::chrono::steady_clock::now() + patience; !condition();) {
    if (std::chrono::steady_clock::now() > end) {
      return false;
    }
    std::this_thread::sleep_for(100us);
  }
  return true;
}

/// Runs `body(0)` to `body(count - 1)`, each on its own thread.
template <class Body>
void on_threads(std::size_t count, Body body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back(body, index);
  }
}

/// Runs `body` on a thread with so little stack that a few thousand nested calls overflow it.
template <class Body>
void on_small_stack(Body body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 160 * kib);
  pthread_t thread{};
  const auto run = [](void* erased) -> void* {
    (*static_cast<Body*>(erased))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, run, &body) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace test
