// A late failure, shared by everything that it fails.
#pragma once

#include <atomic>
#include <cstdio>
#include <exception>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <source_location>
#include <string_view>
#include <utility>

namespace hetero::detail {

class Failure final : public RefCounted {
 public:
  /// An empty `handler` prints one line on stderr.
  Failure(std::exception_ptr exception, std::source_location site, FailureHandler handler)
      // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept, to be thrown later
      : exception_{std::move(exception)}, site_{site}, handler_{std::move(handler)} {}

  /// What the user brought about by destroying something is no news, so it never goes to the handler.
  static Ref<Failure> cancellation(const Call& call, std::string_view reason) {
    auto failure = make_ref<Failure>(std::make_exception_ptr(call.error(Errc::cancelled, reason)), call.site, nullptr);
    failure->seen_ = true;
    return failure;
  }

  const std::exception_ptr& exception() const noexcept { return exception_; }

  /// Before it is shared: throwing it inside queued work, which it is about to end, does not count as telling the user.
  void keep_for_host() noexcept { for_host_ = true; }

  /// The user is being told of it.
  const std::exception_ptr& report() noexcept {
    if (!for_host_ || !WorkScope::active()) {
      seen_ = true;
    }
    return exception_;
  }

  [[noreturn]] void rethrow() { std::rethrow_exception(report()); }

 private:
  ~Failure() override {
    if (seen_) {
      return;
    }
    try {
      if (!handler_) {
        std::rethrow_exception(exception_);
      }
      handler_(exception_);
    } catch (const std::exception& exception) {
      print(exception.what());
    } catch (...) {
      print("an exception that is not a std::exception");
    }
  }

  void print(std::string_view reason) const {
    const auto line =
        concat("hetero: nobody waited for the failure at ", site_.file_name(), ":", site_.line(), ": ", reason);
    std::fprintf(stderr, "%s\n", one_line(line).c_str());
  }

  std::exception_ptr exception_;
  std::source_location site_;
  FailureHandler handler_;
  bool for_host_ = false;
  std::atomic<bool> seen_{false};
};

}  // namespace hetero::detail
