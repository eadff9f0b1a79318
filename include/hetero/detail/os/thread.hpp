// Threads' names and numbers, and a lock that notices the death of its holder.
#pragma once

#include <pthread.h>
#include <unistd.h>
#include <array>
#include <cstdint>
#include <string>

namespace hetero::detail {

inline void name_this_thread(const char* name) noexcept { pthread_setname_np(pthread_self(), name); }
inline std::int64_t this_thread_number() noexcept { return gettid(); }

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
