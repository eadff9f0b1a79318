// The relaxed integer atomics that both the host and a device have. Each but `store` returns the value before it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/listener.hpp>

namespace hetero::detail {

template <std::unsigned_integral T>
class AtomicBits {
  T* at_;

 public:
  explicit AtomicBits(void* address) noexcept : at_{static_cast<T*>(address)} {
    if (AccessListener* listener = on_gpu() ? nullptr : AccessListener::of_this_thread()) [[unlikely]] {
      listener->on_atomic(address, sizeof(T));
    }
  }

  T load() const noexcept { return __atomic_load_n(at_, __ATOMIC_RELAXED); }
  void store(T value) const noexcept { __atomic_store_n(at_, value, __ATOMIC_RELAXED); }
  T add(T value) const noexcept { return __atomic_fetch_add(at_, value, __ATOMIC_RELAXED); }
  T keep(T bits) const noexcept { return __atomic_fetch_and(at_, bits, __ATOMIC_RELAXED); }
  T set(T bits) const noexcept { return __atomic_fetch_or(at_, bits, __ATOMIC_RELAXED); }
  T flip(T bits) const noexcept { return __atomic_fetch_xor(at_, bits, __ATOMIC_RELAXED); }
  T exchange(T value) const noexcept { return __atomic_exchange_n(at_, value, __ATOMIC_RELAXED); }

  T compare_exchange(T expected, T value) const noexcept {
    __atomic_compare_exchange_n(at_, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
  }
};

}  // namespace hetero::detail
