// Doorbells, interrupts and hash tables.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/os/file.hpp>
#include <hetero/dpa/detail/completion_state.hpp>
#include <hetero/dpa/doorbell.hpp>
#include <hetero/dpa/hash_table.hpp>
#include <hetero/dpa/interrupt.hpp>
#include <unordered_map>

namespace hetero::detail {

struct DoorbellState final : CompletionSource {
  DoorbellState(const ContextBinding& home, CompletionState& queue, std::uint64_t user_data) noexcept
      : CompletionSource{home}, completions{&queue}, id{user_data} {}

  void step(std::size_t /*unit*/) noexcept override {
    const std::lock_guard lock{mutex};
    if (armed && rung) {
      if (const auto number = completions->push({.type = dpa::CompletionType::doorbell, .user_data = id}, this)) {
        element = *number;
        armed = rung = false;
      }
    }
  }

  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override { open.store(false); }
  bool is_open() const noexcept override { return open.load(); }

  const Ref<CompletionState> completions;
  const std::uint64_t id;
  std::atomic<bool> open{true};
  std::mutex mutex;  // guards what follows
  std::uint64_t value = 0;
  std::uint64_t element = 0;  // the number of its last one in the queue
  bool armed = true;
  bool rung = false;
};

struct InterruptState final : ContextMember {
  InterruptState(const ContextBinding& home, const Call& call) : ContextMember{home}, descriptor{call} {}

  /// Wakes a host that sleeps in `poll`, whose `clear` then throws.
  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override { descriptor.set(); }
  bool try_close(const Ref<Failure>& /*cancellation*/) noexcept override { return true; }

  const EventDescriptor descriptor;
  /// The count is kept here, where it orders memory; the descriptor only wakes.
  std::atomic<std::uint64_t> raised{0};
};

struct HashTableState {
  Ref<Runtime> runtime;
  std::size_t capacity = 0;
  std::mutex mutex;
  std::unordered_map<std::uint32_t, std::uint64_t> entries;
};

}  // namespace hetero::detail

namespace hetero::dpa {

HETERO_DETAIL_INLINE Doorbell::Doorbell(const Context& context, const CompletionQueue& completions,
                                        const DoorbellOptions& options, detail::Site site) {
  const detail::Call call{"Doorbell", site};
  bell_ = detail::make_handle<detail::DoorbellState>(detail::Access::state(context, call),
                                                     detail::Access::state(completions).get(call), options.user_data);
}

HETERO_DETAIL_INLINE void Doorbell::ring(std::uint64_t value, detail::Site site) const {
  detail::DoorbellState& bell = bell_.working({"ring", site});
  {
    const std::lock_guard lock{bell.mutex};
    const std::lock_guard queue_lock{bell.completions->mutex};
    bell.value = value;
    // Whoever reads an element that is still unread will see this value too.
    bell.rung = bell.rung || bell.completions->read >= bell.element;
  }
  bell.wake_here();
}

HETERO_DETAIL_INLINE std::uint64_t Doorbell::value(detail::Site site) const {
  detail::DoorbellState& bell = bell_.get({"value", site});
  detail::PollingCode::polled();
  const std::lock_guard lock{bell.mutex};
  return bell.value;
}

HETERO_DETAIL_INLINE void Doorbell::arm(detail::Site site) const {
  detail::DoorbellState& bell = bell_.get({"arm", site});
  std::unique_lock lock{bell.mutex};
  bell.armed = true;
  lock.unlock();
  bell.wake_here();
}

HETERO_DETAIL_INLINE Interrupt::Interrupt(const Context& context, detail::Site site) {
  const detail::Call call{"Interrupt", site};
  line_ = detail::make_handle<detail::InterruptState>(detail::Access::state(context, call), call);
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
  table_->runtime = detail::Access::state(context, call).context->runtime;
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
