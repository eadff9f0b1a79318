// The state behind a Domain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <gsl/util>
#include <hetero/detail/core/allocate.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/dma/detail/address_space.hpp>
#include <hetero/dma/detail/copy_lists.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hetero::detail {

class DomainState : Immovable {
 public:
  static constexpr std::size_t max_ranks = 65'536;

  DomainState(std::shared_ptr<DeviceState> device, std::uint32_t serial, std::uint16_t process)
      : home{std::move(device)}, space{serial, process}, atomics{home} {}

  Runtime& runtime() const noexcept { return *home->manager->runtime(); }

  /// Adds the next rank's store, filled with zeros.
  void add_store(DeviceState& device, std::size_t bytes, MemoryKind kind, const Call& call) {
    const OwnedBlock block = allocate(device, {kind, bytes, 128}, call);
    const Location place{block->data, bytes, bytes != 0 ? Ref{block.get()} : Ref<Allocation>{}};
    if (kind == MemoryKind::device || (bytes > ListState::small_bytes && !WorkScope::active())) {
      refuse_wait_inside_work(call);
      const Ref<ListState> stream = device.manager->open_list(device, {}, call);
      const auto close = gsl::finally([&] { stream->close(); });
      constexpr std::byte zero{};
      append_fill<1>(*stream, place.operand(), &zero, call);
      stream->synchronize(call);
    } else if (bytes != 0) {
      std::memset(place.data, 0, bytes);
    }
    add_store(place, space.process());
  }

  void add_store(const Location& place, std::uint16_t process) {
    if (place.data != nullptr) {
      ranks_by_end_.emplace(address_of(place.data) + place.bytes, space.stores().size());
    }
    space.add_store(place, process);
  }

  const AddressSpace::Area& store(std::size_t rank, const Call& call) const {
    if (rank >= space.stores().size()) {
      call.fail(Errc::out_of_range, "rank ", static_cast<std::int64_t>(rank), " is outside [0, ", space.stores().size(),
                ")");
    }
    return space.stores()[rank];
  }

  AreaOffset locate(const void* pointer, const Call& call) const {
    if (const auto found = ranks_by_end_.upper_bound(address_of(pointer)); found != ranks_by_end_.end()) {
      const AddressSpace::Area& area = space.stores()[found->second];
      if (address_of(pointer) >= address_of(area.place.data)) {
        return {area.id, address_of(pointer) - address_of(area.place.data)};
      }
    }
    call.fail(Errc::out_of_range, "the pointer ", Hex{address_of(pointer)}, " is in none of the ",
              space.stores().size(), " stores of [0, ", space.stores().front().place.bytes, ")");
  }

  /// Checks the user's memory, and keeps it alive if it is ours.
  Location hold(const Operand& memory, const Call& call) const {
    check_owner(runtime(), memory, call);
    if (memory.bytes == 0) {
      return {.data = memory.data};
    }
    return {memory.data, memory.bytes,
            memory.block != nullptr ? Ref{memory.block} : home->manager->block_of(memory.data)};
  }

  /// The process that has the word checks its alignment.
  Location word_at(const AreaOffset& at, const Call& call) const {
    Location word = space.resolve(at, sizeof(std::uint64_t), Use::both, call);
    if ((word.transport != nullptr ? 0 : address_of(word.data)) % sizeof(std::uint64_t) != 0) {
      call.fail(Errc::invalid_argument, "offset ", at.offset, " of ", space.name_of(at.area), " is not aligned to 8");
    }
    return word;
  }

  StartedAtomic start_atomic(const Location& word, const AtomicOp& op, const Call& call) {
    if (word.transport != nullptr) {
      return word.transport->start(word.remote, op, call);
    }
    check_access(word, Use::write, runtime(), call);
    return word.on_device() ? atomics.start_on_device(word, op, call)
                            : StartedAtomic{{}, std::make_shared<std::uint64_t>(op.apply(word.data))};
  }

  const std::shared_ptr<DeviceState> home;
  /// Only where the ranks are processes.
  std::unique_ptr<Transport> transport;
  /// Held while another process's transfer touches host memory, so that none does once its mapping has gone.
  std::mutex remote_access;
  AddressSpace space;
  /// Every atomic on device memory goes through these.
  CopyLists atomics;

 private:
  std::map<std::uintptr_t, std::size_t> ranks_by_end_;
};

/// A forked child leaks it, as it does the Manager's state.
template <class... Args>
std::shared_ptr<DomainState> make_domain(Args&&... args) {
  return {new DomainState{std::forward<Args>(args)...}, [](DomainState* domain) {
            if (!domain->runtime().process.forked()) {
              delete domain;
            }
          }};
}

}  // namespace hetero::detail
