// Atomic operations on a buffer's elements, for any number of work-items at once. Each takes the address of an integer
// or a floating-point number of 4 or 8 bytes, returns the value before it, orders no other access, and never throws.
// The element is in a buffer or in a group's local memory; a variable of the kernel will not do. A GPU that has no
// atomics on host memory refuses a launch that would use one there.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <hetero/kernel/detail/atomic_bits.hpp>
#include <limits>
#include <type_traits>

namespace hetero {
namespace detail {

template <class T>
concept AtomicNumber = std::is_arithmetic_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <AtomicNumber T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <AtomicNumber T>
BitsOf<T> bits_of(T value) noexcept {
  return std::bit_cast<BitsOf<T>>(value);
}

template <AtomicNumber T, std::invocable<T> Change>
T atomic_update(T* address, Change change) noexcept {
  const AtomicBits<BitsOf<T>> bits{address};
  for (BitsOf<T> seen = bits.load();;) {
    const T before = std::bit_cast<T>(seen);
    const BitsOf<T> after = bits_of<T>(change(before));
    const BitsOf<T> found = after == seen ? seen : bits.compare_exchange(seen, after);
    if (found == seen) {
      return before;
    }
    seen = found;
  }
}

/// Keeps the least, or else the greatest. Neither a CPU nor all GPUs have that for floating-point numbers.
template <bool Least, AtomicNumber T>
T atomic_extreme(T* address, T value) noexcept {
#if defined(HETERO_DETAIL_KERNELC)
  if constexpr (std::integral<T>) {
    if (on_gpu()) {
      return Least ? __atomic_fetch_min(address, value, __ATOMIC_RELAXED)
                   : __atomic_fetch_max(address, value, __ATOMIC_RELAXED);
    }
  }
#endif
  return atomic_update(address,
                       [value](T before) { return (Least ? value < before : before < value) ? value : before; });
}

}  // namespace detail

// The kernel compiler knows these by their prefix, and has the lanes of a vector take turns in them.

/// Reads an element that other items may be changing.
template <detail::AtomicNumber T>
[[nodiscard]] T atomic_load(const T* address) noexcept {
  return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{const_cast<T*>(address)}.load());
}

/// Stores `value`. It alone of these returns nothing.
template <detail::AtomicNumber T>
void atomic_store(T* address, std::type_identity_t<T> value) noexcept {
  detail::AtomicBits<detail::BitsOf<T>>{address}.store(detail::bits_of(value));
}

/// Stores the sum. Integers wrap.
template <detail::AtomicNumber T>
T atomic_add(T* address, std::type_identity_t<T> value) noexcept {
  if constexpr (std::integral<T>) {
    return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{address}.add(detail::bits_of(value)));
  } else {
#if defined(HETERO_DETAIL_KERNELC)
    // A GPU's own sum may take subnormal numbers for zero. With a value this large, none could matter or come of it.
    using Limits = std::numeric_limits<T>;
    if (constexpr T least = (Limits::min)() / Limits::epsilon() * 4;
        detail::on_gpu() && (value >= least || value <= -least)) {
      return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
    }
#endif
    return detail::atomic_update(address, [value](T before) { return before + value; });
  }
}

/// Stores `value` if it is less than the element.
template <detail::AtomicNumber T>
T atomic_min(T* address, std::type_identity_t<T> value) noexcept {
  return detail::atomic_extreme<true>(address, value);
}

/// Stores `value` if it is greater than the element.
template <detail::AtomicNumber T>
T atomic_max(T* address, std::type_identity_t<T> value) noexcept {
  return detail::atomic_extreme<false>(address, value);
}

/// Stores the bitwise AND of an integer element and `value`.
template <detail::AtomicNumber T>
  requires std::integral<T>
T atomic_and(T* address, std::type_identity_t<T> value) noexcept {
  return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{address}.keep(detail::bits_of(value)));
}

/// Stores the bitwise OR of an integer element and `value`.
template <detail::AtomicNumber T>
  requires std::integral<T>
T atomic_or(T* address, std::type_identity_t<T> value) noexcept {
  return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{address}.set(detail::bits_of(value)));
}

/// Stores the bitwise exclusive OR of an integer element and `value`.
template <detail::AtomicNumber T>
  requires std::integral<T>
T atomic_xor(T* address, std::type_identity_t<T> value) noexcept {
  return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{address}.flip(detail::bits_of(value)));
}

/// Stores `value`, whatever the element was.
template <detail::AtomicNumber T>
T atomic_exchange(T* address, std::type_identity_t<T> value) noexcept {
  return std::bit_cast<T>(detail::AtomicBits<detail::BitsOf<T>>{address}.exchange(detail::bits_of(value)));
}

/// Stores `value` if the element has the bits of `expected`.
template <detail::AtomicNumber T>
T atomic_compare_exchange(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) noexcept {
  const detail::AtomicBits<detail::BitsOf<T>> bits{address};
  return std::bit_cast<T>(bits.compare_exchange(detail::bits_of(expected), detail::bits_of(value)));
}

}  // namespace hetero
