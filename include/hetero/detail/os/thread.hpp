// Starting threads, their names and numbers, and a lock that notices the death of its holder.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <string>
#include <system_error>

namespace hetero::detail {

inline void name_this_thread(const char* name) noexcept { pthread_setname_np(pthread_self(), name); }
inline std::int64_t this_thread_number() noexcept { return gettid(); }
inline int this_processor() noexcept { return sched_getcpu(); }

/// Differs between any two threads that have lived lately, unlike a `std::thread::id`, and is never 0.
inline std::int64_t this_thread_key() noexcept {
  static thread_local std::int64_t key = 0;
  return key != 0 ? key : key = gettid();
}

/// A thread of the library's own. It has a large stack, and takes no signal but those that its own faults raise.
class NativeThread : Immovable {
 public:
  /// Throws `std::system_error` if the system gives no thread.
  [[gnu::cold]] explicit NativeThread(std::function<void()> body) {
    constexpr std::size_t least_stack = 9 * mib;  // 8 for the user's code; thread-local variables come out of it too
    auto owned = std::make_unique<std::function<void()>>(std::move(body));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    std::size_t usual_stack = 0;
    pthread_attr_getstacksize(&attributes, &usual_stack);
    pthread_attr_setstacksize(&attributes, std::max(usual_stack, least_stack));
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
      sigdelset(&blocked, fault);
    }
    // The new thread inherits the mask, so there is no moment at which it could take a signal.
    sigset_t callers;
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    const int status = pthread_create(&handle_, &attributes, run, owned.get());
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    pthread_attr_destroy(&attributes);
    if (status != 0) {
      throw std::system_error{status, std::generic_category(), "hetero: cannot start a thread"};
    }
    owned.release();  // NOLINT(bugprone-unused-return-value): `run` has it
  }

  /// Waits for the thread's end, unless it is called on that thread.
  ~NativeThread() {
    if (pthread_equal(handle_, pthread_self()) != 0) {
      pthread_detach(handle_);
    } else {
      pthread_join(handle_, nullptr);
    }
  }

 private:
  static void* run(void* body) {
    (*std::unique_ptr<std::function<void()>>{static_cast<std::function<void()>*>(body)})();
    return nullptr;
  }

  pthread_t handle_{};
};

inline std::string this_thread_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

/// For memory that processes share.
class RobustMutex {
 public:
  RobustMutex() noexcept {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &attributes);
    pthread_mutexattr_destroy(&attributes);
  }

  void lock() noexcept { pthread_mutex_lock(&mutex_); }
  void unlock() noexcept { pthread_mutex_unlock(&mutex_); }

  bool holder_has_died() noexcept {
    const int status = pthread_mutex_trylock(&mutex_);
    if (status == 0 || status == EOWNERDEAD) {
      unlock();
    }
    return status == EOWNERDEAD || status == ENOTRECOVERABLE;
  }

 private:
  pthread_mutex_t mutex_{};
};

}  // namespace hetero::detail
