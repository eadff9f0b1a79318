// What an effective address is made of. An area is a store or a mapping.
#pragma once

#include <cstdint>

namespace hetero::detail {

/// Names a store or a mapping. The serial numbers of a domain start at a random value and differ from one mapping to
/// the next, so that an address of another domain, or of a mapping that is gone, finds nothing.
struct AreaId {
  static constexpr std::uint32_t max_slots = 1U << 20U;
  static constexpr std::uint32_t serials = 1U << 28U;

  std::uint64_t slot : 20 = 0;  // a store's rank; mappings follow
  std::uint64_t serial : 28 = 0;
  std::uint64_t process : 16 = 0;  // where the memory is

  friend bool operator==(const AreaId&, const AreaId&) = default;
};

struct AreaOffset {
  AreaId area;
  std::uint64_t offset = 0;

  friend bool operator==(const AreaOffset&, const AreaOffset&) = default;
};

/// What a transfer does to its remote side, or what an area allows.
enum class Use : std::uint8_t { none = 0, read = 1, write = 2, both = 3 };

}  // namespace hetero::detail
