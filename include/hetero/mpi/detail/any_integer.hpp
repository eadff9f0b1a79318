// A count, rank or tag, as the caller gave it.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <limits>
#include <type_traits>

namespace hetero::detail {

/// Stands where MPI has an `int` parameter. It takes whatever converts to one, but does not narrow it.
class AnyInteger {
 public:
  AnyInteger() = default;

  template <std::convertible_to<int> Number>
    requires std::is_scalar_v<Number>
  AnyInteger(Number number) noexcept
      : value_{static_cast<std::int64_t>(number)}, was_unsigned_int_{std::same_as<Number, unsigned>} {}

  template <std::convertible_to<int> Number>
    requires std::is_class_v<Number>
  AnyInteger(const Number& number) : value_{static_cast<std::int64_t>(number)} {}

  /// Throws `invalid_argument` unless it is from 0 to `INT_MAX`.
  int as_count(const Call& call) const {
    constexpr int most = std::numeric_limits<int>::max();
    if (value_ < 0 || value_ > most) {
      call.fail(Errc::invalid_argument, "the count ", value_, " is not from 0 to ", most);
    }
    return static_cast<int>(value_);
  }

  /// MPI's negative constants are still themselves after `first ? MPI_PROC_NULL : rank - 1` has made them unsigned.
  std::int64_t as_rank_or_tag() const noexcept { return was_unsigned_int_ ? static_cast<int>(value_) : value_; }

 private:
  std::int64_t value_ = 0;
  bool was_unsigned_int_ = false;
};

}  // namespace hetero::detail
