// Ranges of addresses, and a map from them to values.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/box.hpp>
#include <iterator>
#include <map>

namespace hetero::detail::checked {

struct Bytes {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;

  static Bytes at(const void* data, std::size_t size) noexcept { return {address_of(data), address_of(data) + size}; }
  static Bytes around(const Box& box) noexcept { return at(box.data, box.extent()); }
  static Bytes row(const Box& box, std::size_t index) noexcept { return at(box.row(index), box.width); }

  bool empty() const noexcept { return first >= end; }
  std::size_t size() const noexcept { return end - first; }
};

/// Gives each address a value, at first `Value{}`. Neighbours that have equal values form one part.
template <std::regular Value>
class RangeMap {
 public:
  static constexpr Bytes everything{0, UINTPTR_MAX - 1};

  /// Visits the parts of `bytes`, in rising order.
  template <std::invocable<Bytes, const Value&> Visit>
  void for_each(Bytes bytes, Visit visit) const {
    for (auto part = parts_.upper_bound(bytes.first); !bytes.empty(); bytes.first = (part++)->first) {
      visit(Bytes{bytes.first, std::min(bytes.end, part->first)}, part->second);
    }
  }

  /// Applies `change` to the value of each part of `bytes`.
  template <std::invocable<Value&> Change>
  void update(Bytes bytes, Change change) {
    cut_at(bytes.end);
    for (auto previous = cut_at(bytes.first); previous->first <= bytes.end;) {
      const auto part = std::next(previous);
      if (part->first <= bytes.end) {
        change(part->second);
      }
      previous = part->second == previous->second ? parts_.erase(previous) : part;
    }
  }

 private:
  using Parts = std::map<std::uintptr_t, Value>;

  /// Returns the part that ends at `address`.
  typename Parts::iterator cut_at(std::uintptr_t address) {
    const auto part = parts_.lower_bound(address);
    return parts_.try_emplace(part, address, part->second);
  }

  Parts parts_{{UINTPTR_MAX, Value{}}};  // by their ends
};

}  // namespace hetero::detail::checked
