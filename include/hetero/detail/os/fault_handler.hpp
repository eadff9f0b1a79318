// The process's handler of memory faults, and a way to make its exit status a failure.
#pragma once

#include <ucontext.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <hetero/detail/base/intrusive_list.hpp>
#include <mutex>
#include <string_view>

namespace hetero::detail {

/// As `fprintf` to stderr, which may lock and allocate.
template <class... Values>
  requires(std::is_scalar_v<Values> && ...)
void print_in_handler(const char* format, Values... values) noexcept {
  std::array<char, 2048> text{};
  std::snprintf(text.data(), text.size(), format, values...);
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), std::strlen(text.data()));
}

/// A memory fault, and the instruction that made it.
struct Fault {
  const void* address;
  const ucontext_t* context;

  /// Whether it is an atomic read-modify-write. On a processor whose instructions are not known here, any may be.
  bool may_be_atomic() const noexcept {
    // NOLINTBEGIN(performance-no-int-to-ptr): the program counter is an integer there
#if defined(__x86_64__)
    constexpr std::string_view prefixes = "\x26\x2E\x36\x3E\x64\x65\x66\x67\xF2\xF3";
    const auto* code = reinterpret_cast<const unsigned char*>(context->uc_mcontext.gregs[REG_RIP]);
    while (prefixes.find(static_cast<char>(*code)) != std::string_view::npos || (*code & 0xF0U) == 0x40) {
      ++code;
    }
    return *code == 0xF0 || *code == 0x86 || *code == 0x87;  // the lock prefix, or an exchange
#elif defined(__aarch64__)
    const std::uint32_t code = *reinterpret_cast<const std::uint32_t*>(context->uc_mcontext.pc);
    // The exclusive, ordered and compare-and-swap group; or the atomic memory operations.
    return (code & 0x3F00'0000U) == 0x0800'0000 || (code & 0x3B20'0C00U) == 0x3820'0000;
#else
    return true;
#endif
    // NOLINTEND(performance-no-int-to-ptr)
  }
};

/// An owner of protected pages.
class FaultListener : public ListNode {
 public:
  /// Runs in the fault handler. Returns true if the access can be made again, and false if the address is not its own.
  /// Otherwise it reports, and aborts.
  virtual bool handle_fault(const Fault& fault) noexcept = 0;

  /// The process is exiting, and this is still listening. It may call `fail_at_exit`.
  virtual void report_at_exit() noexcept = 0;

  /// A forked child ignores its parent's.
  const pid_t process = getpid();

 protected:
  ~FaultListener() = default;
};

/// The library's only mutable global. Its destructor is trivial, so it works throughout the exit.
class FaultHandler {
 public:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static FaultHandler& instance() noexcept {
    static_assert(std::is_trivially_destructible_v<FaultHandler>);
    static constinit FaultHandler handler;
    return handler;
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
    failed_.store(getpid());
    watch_exit();
  }

 private:
  constexpr FaultHandler() = default;

  void watch_exit() noexcept {
    if (!watching_exit_.exchange(true)) {
      std::atexit(on_exit);
    }
  }

  static void on_exit() noexcept {
    FaultHandler& self = instance();
    const std::lock_guard lock{self.mutex_};
    self.watching_exit_.store(false);
    for (auto* listener = self.listeners_.front(); listener != nullptr; listener = self.listeners_.after(*listener)) {
      if (listener->process == getpid()) {
        listener->report_at_exit();
      }
    }
    if (self.failed_.load() == getpid()) {
      std::fflush(nullptr);
      std::_Exit(EXIT_FAILURE);
    }
  }

  /// A fault comes from the thread's own access, never from inside these locks, so it may take them.
  static void on_fault(int signal, siginfo_t* info, void* context) noexcept {
    FaultHandler& self = instance();
    std::unique_lock lock{self.mutex_};
    const Fault fault{info->si_addr, static_cast<const ucontext_t*>(context)};
    for (auto* listener = self.listeners_.front(); listener != nullptr; listener = self.listeners_.after(*listener)) {
      if (info->si_code == SEGV_ACCERR && listener->process == getpid() && listener->handle_fault(fault)) {
        return;
      }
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
  std::atomic<bool> watching_exit_{false};
  std::atomic<pid_t> failed_{0};  // the process whose exit must fail
};

}  // namespace hetero::detail
