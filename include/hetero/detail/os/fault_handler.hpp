// The process's handler of memory faults, and a way to make its exit status a failure.
#pragma once

#include <unistd.h>
#include <concepts>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/fault.hpp>
#include <mutex>
#include <string_view>
#include <utility>

namespace hetero::detail {

inline void print_in_handler(std::string_view text) noexcept {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());  // a failure has no listener
}

/// An owner of protected pages.
class FaultListener : public ListNode {
 public:
  /// Runs in the fault handler. Returns true if the access can be made again, and false if the address is not its own.
  /// Otherwise it reports, and aborts.
  virtual bool handle_fault(const Fault& fault) noexcept = 0;

  /// The process is exiting, and this is still listening. Returns whether the exit must fail.
  virtual bool report_at_exit() noexcept = 0;

  /// A forked child ignores its parent's.
  const pid_t process = getpid();

 protected:
  ~FaultListener() = default;
};

/// The library's only mutable global. It is never destroyed.
class FaultHandler : Immovable {
 public:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static FaultHandler& instance() noexcept {
    static constinit union Immortal {
      constexpr Immortal() : process{} {}
      constexpr ~Immortal() {}  // NOLINT(modernize-use-equals-default): that would be deleted
      FaultHandler process;
    } immortal;
    return immortal.process;
  }

  /// Takes SIGSEGV each time, as a test framework may have put its own handler in since.
  void add(FaultListener& listener) noexcept {
    const std::lock_guard lock{mutex_};
    listeners_.push_back(listener);
    watch_exit();
    struct sigaction ours{};
    struct sigaction replaced{};
    ours.sa_sigaction = handler_ = handler_ != nullptr ? handler_ : on_fault;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &ours, &replaced);
    if (replaced.sa_sigaction != handler_) {
      previous_ = replaced;
    }
  }

  void remove(FaultListener& listener) noexcept {
    const std::lock_guard lock{mutex_};
    listeners_.erase(listener);
  }

  /// Works during the exit too.
  void fail_at_exit() noexcept {
    const std::lock_guard lock{mutex_};
    failed_ = getpid();
    watch_exit();
  }

 private:
  constexpr FaultHandler() = default;

  template <std::predicate<FaultListener&> Ask>
  bool any_listener(Ask ask) const noexcept {
    bool any = false;
    for (ListNode* node = listeners_.front(); node != nullptr; node = node->next) {
      auto& listener = static_cast<FaultListener&>(*node);
      any = (listener.process == getpid() && ask(listener)) || any;
    }
    return any;
  }

  void watch_exit() noexcept {
    if (!std::exchange(watching_exit_, true)) {
      std::atexit(on_exit);
    }
  }

  static void on_exit() noexcept {
    FaultHandler& self = instance();
    const std::lock_guard lock{self.mutex_};
    self.watching_exit_ = false;
    if (self.any_listener([](FaultListener& listener) { return listener.report_at_exit(); }) ||
        self.failed_ == getpid()) {
      std::fflush(nullptr);
      std::_Exit(EXIT_FAILURE);
    }
  }

  /// A fault comes from the thread's own access, never from inside these locks, so it may take them.
  static void on_fault(int signal, siginfo_t* info, void* context) noexcept {
    FaultHandler& self = instance();
    std::unique_lock lock{self.mutex_};
    const Fault fault{info->si_addr, static_cast<const ucontext_t*>(context)};
    if (info->si_code == SEGV_ACCERR &&
        self.any_listener([&](FaultListener& listener) { return listener.handle_fault(fault); })) {
      return;
    }
    const struct sigaction previous = self.previous_;
    lock.unlock();
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
      previous.sa_sigaction(signal, info, context);
    } else {
      previous.sa_handler(signal);
    }
  }

  std::mutex mutex_;
  IntrusiveList<FaultListener> listeners_;
  void (*handler_)(int, siginfo_t*, void*) = nullptr;  // one `on_fault`, of those that shared libraries each have
  struct sigaction previous_{};
  bool watching_exit_ = false;
  pid_t failed_ = 0;
};

}  // namespace hetero::detail
