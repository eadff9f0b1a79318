// Parameters through which all the items of a launch make one result. A kernel takes each by reference. Its argument is
// memory of the same type, which the launch overwrites.
//
// The order of combination depends on the range alone, so the result has the same bits on every backend.
#pragma once

#include <concepts>
#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/atomic.hpp>
#include <hetero/kernel/detail/reducer.hpp>

namespace hetero {

/// Combines values with `Op{}`, which is associative and commutative, and needs no identity. With no values it gives
/// the identity of a standard operation, such as 1 for `std::multiplies`, and otherwise `T{}`. Its argument has one
/// element. `T` has up to 1 KiB.
template <class T, detail::Combines<T> Op>
  requires std::default_initializable<Op> && (sizeof(T) <= 1024)
class Reduce : public detail::bases::Fold<T, detail::RuleFor<T, Op>> {
  friend detail::KernelAccess;
  explicit Reduce(const typename detail::RuleFor<T, Op>::State& start) noexcept : Reduce::Fold{start} {}
};

/// Adds numbers, or anything else with a `+` whose zero is `T{}`. Integers wrap. Its argument has one element.
template <detail::Summable T>
  requires(sizeof(T) <= 1024)
class Sum : public detail::bases::Fold<T, detail::IdentityRule<T, detail::Add>> {
 public:
  /// The same as `combine`.
  void operator+=(const T& value) { this->combine(value); }

 private:
  friend detail::KernelAccess;
  explicit Sum(const T& start) noexcept : Sum::Fold{start} {}
};

/// Finds the least number. It ignores NaNs, and takes -0 to be less than +0. With no number it gives infinity, or the
/// greatest integer. Its argument has one element.
template <detail::Ordered T>
class Min : public detail::bases::Fold<T, detail::ExtremeRule<T, true>> {
  friend detail::KernelAccess;
  explicit Min(typename detail::ExtremeRule<T, true>::State start) noexcept : Min::Fold{start} {}
};

/// Finds the greatest number, in the same way.
template <detail::Ordered T>
class Max : public detail::bases::Fold<T, detail::ExtremeRule<T, false>> {
  friend detail::KernelAccess;
  explicit Max(typename detail::ExtremeRule<T, false>::State start) noexcept : Max::Fold{start} {}
};

/// Has a bin for each element of its argument, which is a number of 4 or 8 bytes. The bins start at zero. Unlike the
/// other reducers it adds in any order, so the last bits of a floating-point bin may differ between runs.
template <detail::AtomicNumber T>
class Histogram : public detail::bases::Reducer {
 public:
  using value_type = T;

  /// Adds `amount` to a bin. Any other `index` writes nothing, ends the item, and fails the launch with `out_of_range`.
  template <std::integral Number>
  void add(Number index, T amount = 1) {
    const auto bin = static_cast<Index>(index);  // NOLINT(bugprone-signed-char-misuse): a negative one is outside
    if (!detail::reducers_count()) {
      return;
    }
    if (__builtin_expect(bin < own_size_, 1)) {
      if (detail::on_gpu()) {
        add_locally(own_ + bin, amount);
      } else {
        detail::add_to_bin(own_ + bin, amount);
      }
    } else if (bin < size_) {
      atomic_add(all_ + bin, amount);
    } else {
      detail::fail_index("the index % is outside a histogram of % bins", bin, size_);
    }
  }

 private:
  friend detail::KernelAccess;
  Histogram(T* own, Index own_size, T* all, Index size) noexcept
      : own_{own}, own_size_{own_size}, all_{all}, size_{size} {}

  /// In local memory, GPUs take a lock or a loop for an integer of 8 bytes. So each half is added by itself.
  static void add_locally(T* bin, T amount) noexcept {
    if constexpr (std::integral<T> && sizeof(T) == 8) {
      auto* halves = reinterpret_cast<std::uint32_t*>(bin);
      const auto low = static_cast<std::uint32_t>(amount);
      const std::uint32_t carry = atomic_add(halves, low) > ~low ? 1 : 0;
      if (const auto high = static_cast<std::uint32_t>((detail::bits_of(amount) >> 32U) + carry); high != 0) {
        atomic_add(halves + 1, high);
      }
    } else {
      atomic_add(bin, amount);
    }
  }

  T* own_;  // a thread's or a group's copy of the first bins
  Index own_size_;
  T* all_;
  Index size_;
};

}  // namespace hetero
