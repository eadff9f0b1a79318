// The calls of doorbells, interrupts and hash tables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dpa/detail/services.hpp>
#include <hetero/dpa/doorbell.hpp>
#include <hetero/dpa/hash_table.hpp>
#include <hetero/dpa/interrupt.hpp>
#include <memory>
#include <mutex>
#include <optional>

namespace hetero::dpa {

HETERO_DETAIL_INLINE Doorbell::Doorbell(const Context& context, const CompletionQueue& completions,
                                        const DoorbellOptions& options, detail::Site site) {
  const detail::Call call{"Doorbell", site};
  bell_ = detail::make_handle<detail::DoorbellState>(*detail::Access::state(context, call).context,
                                                     detail::Access::state(completions, call), options.user_data);
}

HETERO_DETAIL_INLINE void Doorbell::ring(std::uint64_t value, detail::Site site) const {
  bell_.working({"ring", site}).ring(value);
}

HETERO_DETAIL_INLINE std::uint64_t Doorbell::value(detail::Site site) const {
  return bell_.get({"value", site}).value();
}

HETERO_DETAIL_INLINE void Doorbell::arm(detail::Site site) const { bell_.get({"arm", site}).arm(); }

HETERO_DETAIL_INLINE Interrupt::Interrupt(const Context& context, detail::Site site) {
  const detail::Call call{"Interrupt", site};
  line_ = detail::make_handle<detail::InterruptState>(*detail::Access::state(context, call).context, call);
}

HETERO_DETAIL_INLINE int Interrupt::file_descriptor(detail::Site site) const {
  return line_.get({"file_descriptor", site}).descriptor.number();
}

HETERO_DETAIL_INLINE void Interrupt::raise(detail::Site site) const {
  detail::InterruptState& line = line_.working({"raise", site});
  ++line.raised;
  line.descriptor.set();
}

HETERO_DETAIL_INLINE std::uint64_t Interrupt::clear(detail::Site site) const {
  const detail::Call call{"clear", site};
  line_.working(call).descriptor.reset();
  return line_.working(call).raised.exchange(0);  // a failure may have come since, and its wake-up been taken
}

HETERO_DETAIL_INLINE HashTable::HashTable(const Context& context, std::size_t capacity, detail::Site site)
    : table_{std::make_shared<detail::HashTableState>()} {
  const detail::Call call{"HashTable", site};
  table_->runtime = detail::Ref{&detail::Access::state(context, call).context->runtime()};
  table_->capacity = detail::checked_capacity(capacity, call);
}

HETERO_DETAIL_INLINE detail::HashTableState& HashTable::state(const detail::Call& call) const {
  call.require(table_, "table");
  table_->runtime->process.check(call);
  return *table_;
}

HETERO_DETAIL_INLINE void HashTable::add(std::uint32_t key, std::uint64_t value, detail::Site site) const {
  const detail::Call call{"add", site};
  const std::lock_guard lock{state(call).mutex};
  if (table_->entries.size() == table_->capacity && !table_->entries.contains(key)) {
    call.fail(Errc::out_of_memory, "the key ", key, " is new, and all ", table_->capacity, " entries are taken");
  }
  table_->entries[key] = value;
}

HETERO_DETAIL_INLINE std::optional<std::uint64_t> HashTable::find(std::uint32_t key, detail::Site site) const {
  const std::lock_guard lock{state({"find", site}).mutex};
  const auto entry = table_->entries.find(key);
  return entry != table_->entries.end() ? std::optional{entry->second} : std::nullopt;
}

HETERO_DETAIL_INLINE bool HashTable::remove(std::uint32_t key, detail::Site site) const {
  const std::lock_guard lock{state({"remove", site}).mutex};
  return table_->entries.erase(key) != 0;
}

}  // namespace hetero::dpa
