// The checked backend's options, and its seed.
#pragma once

#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/json.hpp>
#include <hetero/detail/list/failure.hpp>
#include <hetero/detail/memory/pool.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace hetero::detail::checked {

/// The first six are the CPU backend's.
struct Options {
  std::size_t devices = 1;
  std::size_t memory_limit = 0;
  std::size_t cache_limit = default_cache_limit;
  /// They run only the threads of layers. Commands run on one thread of the device's own.
  std::size_t workers = 0;
  /// It also takes findings that no wait threw, and the process then does not fail.
  FailureHandler on_failure = nullptr;
  std::string trace = {};

  /// Chooses the order of work. By default HETERO_SEED, or else 0.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// How long nothing may be able to run before an untimed wait gives up on other threads and processes.
  std::chrono::duration<double> deadlock_timeout = std::chrono::seconds{10};
  /// This allocation, counted from 1, throws `out_of_memory`. 0 means none.
  std::uint64_t fail_allocation = 0;
  /// The device is lost when it comes to this copy, fill or launch, counted from 1 as they are appended. 0 means never.
  std::uint64_t lose_device_at = 0;
};

inline std::uint64_t seed_of(const Options& options, const Call& call) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
  const char* variable = std::getenv("HETERO_SEED");
  const std::string_view text = variable != nullptr ? variable : "";
  if (options.seed || text.empty()) {
    return options.seed.value_or(0);
  }
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc{} || end != text.data() + text.size()) {
    call.fail(Errc::invalid_argument, "HETERO_SEED is ", json_string(text), ", not a whole number from 0 to ",
              ~std::uint64_t{0});
  }
  return seed;
}

}  // namespace hetero::detail::checked
