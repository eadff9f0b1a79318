// What a kernel knows of the thread that runs it.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <gsl/util>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/dpa/detail/log.hpp>
#include <hetero/dpa/detail/context_state.hpp>

namespace hetero {
namespace detail {

struct ThreadInfo {
  ContextState* context;
  std::size_t rank;
  std::size_t size;
  bool launched;
  void* local_storage = nullptr;
  std::size_t unit = 0;
};

struct [[nodiscard("hetero: this does nothing without co_await")]] Yield {};

}  // namespace detail

namespace dpa {

/// Valid while its kernel runs.
class Self {
 public:
  /// In the launch or the group. A thread on its own is rank 0 of 1.
  std::size_t rank() const noexcept { return info_->rank; }
  std::size_t size() const noexcept { return info_->size; }

  /// The execution unit that it is on now.
  std::size_t unit() const noexcept { return info_->unit; }

  /// Only in a launched kernel: `co_await self.yield()` lets other work run.
  detail::Yield yield(detail::Site site = {}) const {
    only(info_->launched, "a launched kernel", {"yield", site});
    return {};
  }

  /// Only in a thread's handler: the pointer that its options gave.
  void* local_storage(detail::Site site = {}) const {
    only(!info_->launched, "a thread's handler", {"local_storage", site});
    return info_->local_storage;
  }

  /// Writes one whole line.
  // NOLINTNEXTLINE(modernize-avoid-variadic-functions): only so does the compiler check the format
  [[gnu::format(printf, 3, 4)]] void log(LogLevel level, const char* format, ...) const {
    std::va_list arguments;
    va_start(arguments, format);
    const auto end = gsl::finally([&] { va_end(arguments); });
    info_->context->log().log(level, format, arguments);
  }

  void trace(const detail::TraceRecord& record, detail::Site site = {}) const {
    info_->context->log().trace(record, {"trace", site});
  }
  void flush_trace(detail::Site site = {}) const { info_->context->log().flush({"flush_trace", site}); }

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

}  // namespace dpa
}  // namespace hetero
