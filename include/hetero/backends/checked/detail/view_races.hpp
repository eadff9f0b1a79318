// Finds two items that write one element through a view, which says where each access goes.
#pragma once

#include <algorithm>
#include <cstring>
#include <hetero/detail/base/arithmetic.hpp>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// The items run in parts, as for a `RaceSearch`. A number that two parts change, and no atomic, is a race.
class ViewRaces {
 public:
  void on_element(const std::byte* address, std::size_t bytes, std::size_t unit) {
    if (use(bytes)) {
      before_.insert(before_.end(), address, address + bytes);
      accesses_.push_back({address, bytes, unit});
    }
  }

  void on_atomic(const std::byte* address, std::size_t bytes) {
    if (!accesses_.empty()) {
      for (std::size_t offset = 0; offset < bytes; ++offset) {
        changes_.emplace_back(address + offset, atomic);
      }
      use(bytes);
    }
  }

  void end_part() {
    compare();
    part_bytes_ = 0;
    ++part_;
  }

  /// Null if there is no race.
  const std::byte* finding() {
    std::ranges::sort(changes_);
    for (auto first = changes_.begin(), end = first; first != changes_.end(); first = end) {
      end = std::find_if(first, changes_.end(), [&](const auto& other) { return other.first != first->first; });
      if (first->second != atomic && first->second != std::prev(end)->second) {
        return first->first;
      }
    }
    return nullptr;
  }

 private:
  /// Of the elements that are looked at in each part.
  static constexpr std::size_t most_bytes = 256 * kib;
  /// In place of a part.
  static constexpr std::size_t atomic = 0;

  struct Access {
    const std::byte* address;
    std::size_t bytes;
    std::size_t unit;
  };

  /// Once a part has had its share, it is compared at once, as its atomics are no longer noted.
  bool use(std::size_t bytes) {
    part_bytes_ += bytes;
    if (part_bytes_ > most_bytes) {
      compare();
    }
    return part_bytes_ <= most_bytes;
  }

  void compare() {
    const std::vector<std::byte> before = std::exchange(before_, {});
    const std::byte* old = before.data();
    for (const auto& [address, bytes, unit] : std::exchange(accesses_, {})) {
      for (std::size_t offset = 0; offset < bytes; offset += unit, old += unit) {
        if (std::memcmp(address + offset, old, unit) != 0) {
          changes_.emplace_back(address + offset, part_);
        }
      }
    }
  }

  std::vector<Access> accesses_;   // of this part,
  std::vector<std::byte> before_;  // and what each found
  std::vector<std::pair<const std::byte*, std::size_t>> changes_;
  std::size_t part_ = 1;
  std::size_t part_bytes_ = 0;
};

}  // namespace hetero::detail::checked
