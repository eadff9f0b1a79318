// A late failure, shared by everything that it fails, and what becomes of one that nobody saw.
#pragma once

#include <atomic>
#include <cstdio>
#include <exception>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>
#include <new>
#include <source_location>
#include <utility>

namespace hetero::detail {

/// A Manager's failure handler. An empty one prints one line on stderr.
class FailureReporter final : public RefCounted {
 public:
  explicit FailureReporter(FailureHandler handler) noexcept : handler_{std::move(handler)} {}

  /// Queued work may be thrown `exception`, and so fail with it too. It is reported once for all of them.
  void expect_copies(std::exception_ptr exception) noexcept {
    const std::lock_guard lock{lock_};
    std::swap(copied_, exception);
    copy_reported_ = false;
  }

  /// The user hears of `exception`. Returns false if it is the one of `expect_copies`, and was reported before.
  bool note_reported(const std::exception_ptr& exception) noexcept {
    const std::lock_guard lock{lock_};
    return exception != copied_ || !std::exchange(copy_reported_, true);
  }

  void report(const std::exception_ptr& exception, std::source_location site) noexcept {
    try {
      if (!note_reported(exception)) {
        return;
      }
      if (!handler_) {
        std::rethrow_exception(exception);
      }
      handler_(exception);
    } catch (const std::exception& thrown) {
      print(without_prefix(thrown.what()), site);
    } catch (...) {
      print("an exception that is not a std::exception", site);
    }
  }

 private:
  static void print(std::string_view reason, std::source_location site) noexcept {
    constexpr const char* start = "hetero: nobody waited for the failure at ";
    try {
      std::fprintf(stderr, "%s\n", one_line(concat(start, site.file_name(), ":", site.line(), ": ", reason)).c_str());
    } catch (const std::bad_alloc&) {
      std::fprintf(stderr, "%sline %u, and memory is too short to say more\n", start, site.line());
    }
  }

  const FailureHandler handler_;
  SpinLock lock_;
  std::exception_ptr copied_;
  bool copy_reported_ = false;
};

class Failure final : public RefCounted {
 public:
  /// Without a `reporter` it is a cancellation, which is reported only if it drops work.
  Failure(std::exception_ptr exception, std::source_location site, Ref<FailureReporter> reporter) noexcept
      // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept, to be thrown later
      : exception_{std::move(exception)}, site_{site}, reporter_{std::move(reporter)} {}

  const std::exception_ptr& exception() const noexcept { return exception_; }

  /// Throwing it inside queued work, which it is about to end, does not count as telling the user.
  void keep_for_host() noexcept {
    if (!for_host_.exchange(true) && reporter_) {
      reporter_->expect_copies(exception_);
    }
  }

  /// The user is being told of it.
  const std::exception_ptr& report() noexcept {
    if ((!for_host_.load() || !WorkScope::active()) && !seen_.exchange(true) && reporter_ && !WorkScope::active()) {
      reporter_->note_reported(exception_);
    }
    return exception_;
  }

  /// Keeps a cancellation from the handler, as the exception that has brought it about tells the user more. Any other
  /// failure is still reported.
  void silence() noexcept {
    if (!reporter_) {
      seen_.store(true);
    }
  }

  [[noreturn]] void rethrow() { std::rethrow_exception(report()); }

 private:
  friend class Failures;

  ~Failure() override {
    if (const Ref<FailureReporter>& reporter = reporter_ ? reporter_ : dropped_work_of_; reporter && !seen_.load()) {
      reporter->report(exception_, site_);
    }
  }

  const std::exception_ptr exception_;
  const std::source_location site_;
  const Ref<FailureReporter> reporter_;
  /// Of a cancellation. Only the thread that sets `dropped_work_` writes it, and only the destructor reads it.
  Ref<FailureReporter> dropped_work_of_;
  std::atomic<bool> dropped_work_{false};
  std::atomic<bool> for_host_{false};
  std::atomic<bool> seen_{false};
};

/// Makes a Manager's failures. That cannot fail: when memory is short, one that was made in advance stands in.
class Failures : Immovable {
 public:
  Failures(FailureHandler handler, const Call& call)
      : reporter_{make_ref<FailureReporter>(std::move(handler))},
        spare_{make_ref<Failure>(std::make_exception_ptr(std::bad_alloc{}), call.site, reporter_)},
        spare_cancellation_{cancellation_of(call, "an object was destroyed while it waited")} {
    spare_->seen_.store(true);
  }

  Ref<Failure> make(std::exception_ptr exception, std::source_location site) const noexcept try {
    return make_ref<Failure>(std::move(exception), site, reporter_);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }

  template <MessagePart... Parts>
  Ref<Failure> make(const Call& call, Errc code, const Parts&... reason) const noexcept try {
    return make(std::make_exception_ptr(call.error(code, concat(reason...))), call.site);
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }

  /// The end of a wait that nothing could satisfy any more. It goes to the handler only after `note_dropped_work`, and
  /// not if this thread is unwinding.
  template <MessagePart... Parts>
  Ref<Failure> cancellation(const Call& call, const Parts&... reason) const noexcept try {
    Ref<Failure> cancelled = cancellation_of(call, concat(reason...));
    if (std::uncaught_exceptions() != 0) {
      cancelled->silence();
    }
    return cancelled;
  } catch (const std::bad_alloc&) {
    return spare_cancellation_;
  }

  /// Work of this Manager will never run, because of `cause`.
  void note_dropped_work(Failure& cause) const noexcept {
    if (&cause == spare_cancellation_.get()) {
      out_of_memory();  // which is reported in its place, as the spare stands for many
    } else if (!cause.dropped_work_.exchange(true)) {
      cause.dropped_work_of_ = reporter_;
    }
  }

  /// The Manager has ended, and only cancellations follow. Lets go of the handler, which may own anything.
  void close() noexcept {
    spare_ = {};
    reporter_ = {};
  }

 private:
  static Ref<Failure> cancellation_of(const Call& call, std::string_view reason) {
    return make_ref<Failure>(std::make_exception_ptr(call.error(Errc::cancelled, reason)), call.site,
                             Ref<FailureReporter>{});
  }

  Ref<Failure> out_of_memory() const noexcept {
    if (!spare_) {
      return spare_cancellation_;
    }
    spare_->seen_.store(false);
    return spare_;
  }

  Ref<FailureReporter> reporter_;
  Ref<Failure> spare_;
  const Ref<Failure> spare_cancellation_;
};

}  // namespace hetero::detail
