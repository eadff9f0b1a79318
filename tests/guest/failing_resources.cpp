#include "guest/failing_resources.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

extern "C" const char etext;  // the end of the program's code, which lies below every library

namespace {

std::atomic<test::Resource> scarce{};
std::atomic<std::int64_t> still_granted{-1};
std::atomic<std::int64_t> live{0};

bool refused(test::Resource resource) { return scarce == resource && still_granted-- == 0; }

void* allocate(std::size_t bytes, std::size_t alignment, const void* caller) {
  void* memory = nullptr;
  if (refused(test::Resource::memory) || (caller < &etext && refused(test::Resource::own_memory)) ||
      posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, bytes) != 0) {
    throw std::bad_alloc{};
  }
  ++live;
  return memory;
}

void deallocate(void* memory) {
  live -= memory != nullptr ? 1 : 0;
  std::free(memory);  // NOLINT(cppcoreguidelines-no-malloc): this is `operator delete`
}

}  // namespace

void test::refuse_after(Resource resource, std::int64_t requests) {
  scarce = resource;
  still_granted = requests;
}

bool test::stop_refusing() { return still_granted.exchange(-1) < 0; }

std::int64_t test::live_allocations() { return live; }

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return allocate(bytes, alignof(std::max_align_t), __builtin_return_address(0));
}
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment), __builtin_return_address(0));
}
void operator delete(void* memory) noexcept { deallocate(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { deallocate(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { deallocate(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  deallocate(memory);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument) noexcept {
  static const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return refused(test::Resource::threads) ? EAGAIN : create(thread, attributes, body, argument);
}
