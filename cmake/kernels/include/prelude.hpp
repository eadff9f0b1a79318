// Comes first in all C++ that is compiled for a device.
#pragma once

#define HETERO_DETAIL_DEVICE

// A newer clang emits only the functions that have this attribute, and what they call.
#if defined(__SYCL_DEVICE_ONLY__) && __has_cpp_attribute(clang::sycl_external)
#define HETERO_DETAIL_EXPORT [[clang::sycl_external]]
#else
#define HETERO_DETAIL_EXPORT
#endif

namespace hetero::detail {

/// Any integer of up to 64 bits, or the exact result of one operation on two. SPIR-V has no overflow flags.
struct Exact {
  template <class T>
  static constexpr Exact of(T value) {
    const auto bits = static_cast<unsigned long>(value);
    return value < T{} ? Exact{-bits, true, false} : Exact{bits, false, false};
  }

  constexpr Exact plus(Exact other) const {
    if (negative == other.negative) {
      return {size + other.size, negative, size + other.size < size};
    }
    return size >= other.size ? Exact{size - other.size, negative, false}
                              : Exact{other.size - size, other.negative, false};
  }

  constexpr Exact times(Exact other) const {
    return {size * other.size, negative != other.negative, size != 0 && other.size > ~0UL / size};
  }

  /// Stores it, wrapped, and returns whether that lost anything.
  template <class T>
  constexpr bool store(T* result) const {
    *result = static_cast<T>(negative ? -size : size);
    return huge || of(*result).size != size || (size != 0 && of(*result).negative != negative);
  }

  unsigned long size;  // modulo 2^64
  bool negative;
  bool huge;
};

template <class A, class B, class R>
constexpr bool add_overflow(A a, B b, R* result) {
  return Exact::of(a).plus(Exact::of(b)).store(result);
}

template <class A, class B, class R>
constexpr bool sub_overflow(A a, B b, R* result) {
  return Exact::of(a).plus({Exact::of(b).size, !Exact::of(b).negative, false}).store(result);
}

template <class A, class B, class R>
constexpr bool mul_overflow(A a, B b, R* result) {
  return Exact::of(a).times(Exact::of(b)).store(result);
}

}  // namespace hetero::detail

#define __builtin_add_overflow ::hetero::detail::add_overflow
#define __builtin_sadd_overflow ::hetero::detail::add_overflow
#define __builtin_saddl_overflow ::hetero::detail::add_overflow
#define __builtin_saddll_overflow ::hetero::detail::add_overflow
#define __builtin_uadd_overflow ::hetero::detail::add_overflow
#define __builtin_uaddl_overflow ::hetero::detail::add_overflow
#define __builtin_uaddll_overflow ::hetero::detail::add_overflow
#define __builtin_sub_overflow ::hetero::detail::sub_overflow
#define __builtin_ssub_overflow ::hetero::detail::sub_overflow
#define __builtin_ssubl_overflow ::hetero::detail::sub_overflow
#define __builtin_ssubll_overflow ::hetero::detail::sub_overflow
#define __builtin_usub_overflow ::hetero::detail::sub_overflow
#define __builtin_usubl_overflow ::hetero::detail::sub_overflow
#define __builtin_usubll_overflow ::hetero::detail::sub_overflow
#define __builtin_mul_overflow ::hetero::detail::mul_overflow
#define __builtin_smul_overflow ::hetero::detail::mul_overflow
#define __builtin_smull_overflow ::hetero::detail::mul_overflow
#define __builtin_smulll_overflow ::hetero::detail::mul_overflow
#define __builtin_umul_overflow ::hetero::detail::mul_overflow
#define __builtin_umull_overflow ::hetero::detail::mul_overflow
#define __builtin_umulll_overflow ::hetero::detail::mul_overflow

// A newer clang makes instructions of these, which neither SPIR-V nor PTX has. So they stay calls.
float hetero_modff(float value, float* whole) __asm__("modff");
float hetero_frexpf(float value, int* exponent) __asm__("frexpf");
#define __builtin_modff hetero_modff
#define __builtin_frexpf hetero_frexpf
