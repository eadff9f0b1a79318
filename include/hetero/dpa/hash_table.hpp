// A table that many kernels share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/dpa/context.hpp>
#include <memory>
#include <optional>

namespace hetero::detail {
struct HashTableState;
}  // namespace hetero::detail

namespace hetero::dpa {

/// From `uint32` to `uint64`, with a fixed capacity. A copyable handle, safe from any thread. The calls of an empty
/// handle throw `invalid_state`.
class HashTable {
 public:
  HashTable() = default;

  /// Throws `invalid_argument` for a capacity of 0, or beyond the context's `limits`.
  HashTable(const Context& context, std::size_t capacity, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return table_ != nullptr; }

  /// Replaces the value of a key that is there. Throws `out_of_memory` for a new key in a full table.
  void add(std::uint32_t key, std::uint64_t value, detail::Site site = {}) const;

  /// A missing key is no error.
  [[nodiscard]] std::optional<std::uint64_t> find(std::uint32_t key, detail::Site site = {}) const;

  /// Returns whether the key was there.
  bool remove(std::uint32_t key, detail::Site site = {}) const;

 private:
  detail::HashTableState& state(const detail::Call& call) const;

  std::shared_ptr<detail::HashTableState> table_;
};

}  // namespace hetero::dpa
