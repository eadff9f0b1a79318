// An event-driven thread: a handler that starts from the top at each wake-up.
#pragma once

#include <cstddef>
#include <hetero/core/event.hpp>
#include <hetero/detail/base/option.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <optional>
#include <string>
#include <utility>

namespace hetero::dpa {

/// What a thread's handler returns: whether it runs again when it is next woken.
enum class Next { reschedule, finish };

/// For `Context::create_thread`.
struct ThreadOptions {
  /// Ties it to one execution unit.
  std::optional<std::size_t> unit = std::nullopt;
  /// What `Self::local_storage` gives.
  void* local_storage = nullptr;
  /// For the watchdog's message.
  detail::Option<std::string> name = {};
};

/// A copyable handle, safe from any thread. Its handler never runs twice at once. Destroying the last handle ends the
/// thread, and waits for a handler that is running. The calls of an empty handle throw `invalid_state`.
class Thread {
 public:
  Thread() = default;

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(thread_); }

  /// Makes it wakeable. It runs only when it is notified. Rethrows the context's failure.
  void run(detail::Site site = {}) const;

  /// The handler will start at least once more, unless it has finished, and sees what was written before this call.
  /// Notifications may merge; one that comes before `run`, or while the handler runs, is not lost. Rethrows the
  /// context's failure.
  void notify(detail::Site site = {}) const;

  /// Finishes when the handler has returned `Next::finish`. Fails if the thread ends in any other way.
  [[nodiscard]] Event finished(detail::Site site = {}) const;

 private:
  friend detail::Access;
  explicit Thread(detail::Handle<detail::ThreadState> thread) noexcept : thread_{std::move(thread)} {}
  const detail::Handle<detail::ThreadState>& state() const noexcept { return thread_; }

  detail::Handle<detail::ThreadState> thread_;
};

}  // namespace hetero::dpa
