// The relaxed integer atomics that both the host and a device have. Each returns the value before it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#if defined(HETERO_DETAIL_DEVICE) && !defined(__NVPTX__)
// llvm-spirv turns calls to these into instructions. The pointers are generic, as the memory may be local.
#define HETERO_DETAIL_ATOMICS(T)                               \
  T __spirv_AtomicLoad(T*, int scope, int order);              \
  T __spirv_AtomicIAdd(T*, int scope, int order, T value);     \
  T __spirv_AtomicAnd(T*, int scope, int order, T value);      \
  T __spirv_AtomicOr(T*, int scope, int order, T value);       \
  T __spirv_AtomicXor(T*, int scope, int order, T value);      \
  T __spirv_AtomicExchange(T*, int scope, int order, T value); \
  T __spirv_AtomicCompareExchange(T*, int scope, int order, int order_if_unequal, T value, T expected);
HETERO_DETAIL_ATOMICS(std::uint32_t)
HETERO_DETAIL_ATOMICS(std::uint64_t)
#undef HETERO_DETAIL_ATOMICS
#endif

namespace hetero::detail {

#if !defined(HETERO_DETAIL_DEVICE)
/// Hears of the atomic operations of one thread: that of a checked device, which must not take them for races.
class AtomicListener {
 public:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static AtomicListener*& of_this_thread() noexcept {
    static constinit thread_local AtomicListener* listener = nullptr;
    return listener;
  }

  virtual void on_atomic(const void* address, std::size_t bytes) noexcept = 0;

 protected:
  ~AtomicListener() = default;
};
#endif

template <std::unsigned_integral T>
class AtomicBits {
  T* at_;

 public:
  explicit AtomicBits(void* address) noexcept : at_{static_cast<T*>(address)} {
#if !defined(HETERO_DETAIL_DEVICE)
    if (AtomicListener* listener = AtomicListener::of_this_thread()) [[unlikely]] {
      listener->on_atomic(address, sizeof(T));
    }
#endif
  }

#if !defined(HETERO_DETAIL_DEVICE)
  T load() const noexcept { return __atomic_load_n(at_, __ATOMIC_RELAXED); }
  T add(T value) const noexcept { return __atomic_fetch_add(at_, value, __ATOMIC_RELAXED); }
  T keep(T bits) const noexcept { return __atomic_fetch_and(at_, bits, __ATOMIC_RELAXED); }
  T set(T bits) const noexcept { return __atomic_fetch_or(at_, bits, __ATOMIC_RELAXED); }
  T flip(T bits) const noexcept { return __atomic_fetch_xor(at_, bits, __ATOMIC_RELAXED); }
  T exchange(T value) const noexcept { return __atomic_exchange_n(at_, value, __ATOMIC_RELAXED); }

  T compare_exchange(T expected, T value) const noexcept {
    __atomic_compare_exchange_n(at_, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
  }
#elif defined(__NVPTX__)
// Compilers differ in what they make of the built-in atomics for this target, so these are written out.
#define HETERO_DETAIL_ATOM(instruction, operands, first, second)                                               \
  T before;                                                                                                    \
  if constexpr (sizeof(T) == 4) {                                                                              \
    asm volatile(instruction "32 %0, [%1], " operands ";" : "=r"(before) : "l"(at_), "r"(first), "r"(second)); \
  } else {                                                                                                     \
    asm volatile(instruction "64 %0, [%1], " operands ";" : "=l"(before) : "l"(at_), "l"(first), "l"(second)); \
  }                                                                                                            \
  return before

  T load() const noexcept { return *static_cast<volatile T*>(at_); }
  T add(T value) const noexcept { HETERO_DETAIL_ATOM("atom.add.u", "%2", value, T{}); }
  T keep(T value) const noexcept { HETERO_DETAIL_ATOM("atom.and.b", "%2", value, T{}); }
  T set(T value) const noexcept { HETERO_DETAIL_ATOM("atom.or.b", "%2", value, T{}); }
  T flip(T value) const noexcept { HETERO_DETAIL_ATOM("atom.xor.b", "%2", value, T{}); }
  T exchange(T value) const noexcept { HETERO_DETAIL_ATOM("atom.exch.b", "%2", value, T{}); }
  T compare_exchange(T expected, T value) const noexcept {
    HETERO_DETAIL_ATOM("atom.cas.b", "%2, %3", expected, value);
  }
#undef HETERO_DETAIL_ATOM
#else
  static constexpr int device = 1;   // the scope
  static constexpr int relaxed = 0;  // the order

  T load() const noexcept { return __spirv_AtomicLoad(at_, device, relaxed); }
  T add(T value) const noexcept { return __spirv_AtomicIAdd(at_, device, relaxed, value); }
  T keep(T bits) const noexcept { return __spirv_AtomicAnd(at_, device, relaxed, bits); }
  T set(T bits) const noexcept { return __spirv_AtomicOr(at_, device, relaxed, bits); }
  T flip(T bits) const noexcept { return __spirv_AtomicXor(at_, device, relaxed, bits); }
  T exchange(T value) const noexcept { return __spirv_AtomicExchange(at_, device, relaxed, value); }

  T compare_exchange(T expected, T value) const noexcept {
    return __spirv_AtomicCompareExchange(at_, device, relaxed, relaxed, value, expected);
  }
#endif
};

}  // namespace hetero::detail
