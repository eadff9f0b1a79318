#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/dpa/context.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace hetero::dpa {

/// From `uint32` to `uint64`, with a fixed capacity. A copyable handle, safe from any thread.
class HashTable {
 public:
  HashTable() = default;

  HashTable(const Context& context, std::size_t capacity, detail::Site site = {}) {
    const detail::Call call{"HashTable", site};
    table_ = std::make_shared<Table>(detail::Ref{&detail::Access::state(context, call).context->runtime()},
                                     detail::checked_capacity(capacity, call));
  }

  explicit operator bool() const noexcept { return table_ != nullptr; }

  /// Replaces the value of a key that is there. A new key in a full table is `Errc::out_of_memory`.
  void add(std::uint32_t key, std::uint64_t value, detail::Site site = {}) const {
    const detail::Call call{"add", site};
    const auto lock = locked(call);
    if (table_->entries.size() == table_->capacity && !table_->entries.contains(key)) {
      call.fail(Errc::out_of_memory, "the key ", key, " is new, and all ", table_->capacity, " entries are taken");
    }
    table_->entries[key] = value;
  }

  [[nodiscard]] std::optional<std::uint64_t> find(std::uint32_t key, detail::Site site = {}) const {
    const auto lock = locked({"find", site});
    const auto entry = table_->entries.find(key);
    return entry != table_->entries.end() ? std::optional{entry->second} : std::nullopt;
  }

  /// Returns whether the key was there.
  bool remove(std::uint32_t key, detail::Site site = {}) const {
    const auto lock = locked({"remove", site});
    return table_->entries.erase(key) != 0;
  }

 private:
  struct Table {
    Table(detail::Ref<detail::Runtime> owner, std::size_t most) : runtime{std::move(owner)}, capacity{most} {}

    detail::Ref<detail::Runtime> runtime;
    std::size_t capacity;
    std::mutex mutex;
    std::unordered_map<std::uint32_t, std::uint64_t> entries;
  };

  std::unique_lock<std::mutex> locked(const detail::Call& call) const {
    call.require(table_, "table");
    table_->runtime->process.check(call);
    return std::unique_lock{table_->mutex};
  }

  std::shared_ptr<Table> table_;
};

}  // namespace hetero::dpa
