// What a kernel knows of the thread that runs it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/base/call.hpp>

namespace hetero::detail {

class ContextState;

/// What a `Self` points to.
struct ThreadInfo {
  ContextState* context;
  std::size_t rank;
  std::size_t size;
  bool launched;
  void* local_storage = nullptr;
  std::size_t unit = 0;
};

struct [[nodiscard("hetero: this does nothing without co_await")]] Yield {};

}  // namespace hetero::detail

namespace hetero::dpa {

/// These have DOCA's numbers. A context drops the lines above its own level.
enum class LogLevel { disable = 10, error = 30, warning = 40, info = 50, debug = 60 };

/// Valid while its kernel runs, and only in that kernel.
class Self {
 public:
  /// In the launch or the group. A thread on its own is rank 0 of 1.
  std::size_t rank() const noexcept { return info_->rank; }
  /// How many threads that launch or group has.
  std::size_t size() const noexcept { return info_->size; }

  /// The execution unit that it is on now.
  std::size_t unit() const noexcept { return info_->unit; }

  /// `co_await self.yield()` lets other work run. Throws `invalid_state` in a thread's handler.
  detail::Yield yield(detail::Site site = {}) const {
    only(info_->launched, "a launched kernel", {"yield", site});
    return {};
  }

  /// The pointer that the thread's options gave. Throws `invalid_state` in a launched kernel.
  void* local_storage(detail::Site site = {}) const {
    only(!info_->launched, "a thread's handler", {"local_storage", site});
    return info_->local_storage;
  }

  /// Writes one whole line. Throws `invalid_argument` if it cannot be formatted, and `system` if it cannot be written.
  // NOLINTNEXTLINE(modernize-avoid-variadic-functions): only so does the compiler check the format
  [[gnu::format(printf, 3, 4)]] void log(LogLevel level, const char* format, ...) const;

  /// Adds a record to the context's buffer. Writes the buffer if it is full, and throws `system` if that fails.
  void trace(const std::array<std::uint64_t, 5>& record, detail::Site site = {}) const;

  /// Writes the buffer now, and throws `system` if that fails.
  void flush_trace(detail::Site site = {}) const;

 private:
  friend detail::Access;
  explicit Self(const detail::ThreadInfo& info) noexcept : info_{&info} {}

  static void only(bool allowed, const char* where, const detail::Call& call) {
    if (!allowed) {
      call.fail(Errc::invalid_state, "this call is only for ", where);
    }
  }

  const detail::ThreadInfo* info_;
};

}  // namespace hetero::dpa
