// The state behind a Domain, and behind a Mapping.
#pragma once

#include <cstring>
#include <hetero/dma/detail/copy_lists.hpp>

namespace hetero::detail {

class DomainState : Immovable {
 public:
  static constexpr std::size_t max_ranks = 65'536;

  DomainState(std::shared_ptr<DeviceState> device, std::uint32_t serial, std::uint16_t process)
      : home{std::move(device)}, space{serial, process}, atomics{home} {}

  Runtime& runtime() const noexcept { return home->runtime(); }

  /// Adds the next rank's store, filled with zeros.
  void add_store(DeviceState& device, std::size_t bytes, MemoryKind kind, const Call& call) {
    const OwnedBlock& block = stores.emplace_back(allocate(device, {kind, bytes, 128}, call));
    const Location place{block->data, bytes, bytes != 0 ? Ref{block.get()} : Ref<Allocation>{}};
    if (kind == MemoryKind::device || (bytes > ListState::small_bytes && !WorkScope::active())) {
      refuse_wait_inside_work(call);
      const OwnedList list = device.manager->open_list(device, {}, call);

      list->skip_deferred_on_close();
      constexpr std::byte zero{};
      list->fill<1>(place.operand(), &zero, call);
      list->synchronize(call);
    } else if (bytes != 0) {
      std::memset(place.data, 0, bytes);
    }
    space.add_store(place, space.process());
  }

  /// Checks the user's memory, and keeps it alive if it is ours.
  Location hold(const Operand& memory, const Call& call) const {
    check_owner(*home->memory, memory, call);
    return {memory.data, memory.bytes, memory.bytes != 0 ? block_of(*home->memory, memory) : Ref<Allocation>{}};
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
    if (word.on_device()) {
      return atomics.start_on_device(word, op, call);
    }
    auto old = std::make_shared<std::uint64_t>();  // first, so that a call which throws has changed nothing
    *old = op.apply(word.data);
    return {{}, std::move(old)};
  }

  const std::shared_ptr<DeviceState> home;
  /// Only where the ranks are processes.
  std::unique_ptr<Transport> transport;
  /// Held while another process's transfer touches host memory, so that none does once its mapping has gone.
  std::mutex remote_access;
  std::vector<OwnedBlock> stores;
  AddressSpace space;
  /// Every atomic on device memory goes through these.
  CopyLists atomics;
};

/// What the handles of a Mapping share.
struct MappingState : Immovable {
  MappingState(std::shared_ptr<DomainState> owner, const Location& place, Use use, const Call& call)
      : domain{std::move(owner)}, bytes{place.bytes}, allowed{use} {
    if (place.transport == nullptr && (use == Use::write || use == Use::both)) {
      written.take(*domain->home, place.data, place.bytes, place.block.get());
    }
    entry = domain->space.map(place, use, call);
    id = entry->second.id;
    if (place.block && place.block->pool->adopt(*place.block)) {
      adopted = place.block;
    }
  }

  ~MappingState() {
    if (!domain->runtime().process.forked()) {
      if (adopted) {
        adopted->pool->disown(*adopted);
      }
      const std::lock_guard lock{domain->remote_access};
      domain->space.unmap(entry);
    }
  }

  std::shared_ptr<DomainState> domain;
  AreaId id;
  std::size_t bytes;
  Use allowed;
  AddressSpace::Mappings::iterator entry;
  /// It owns the block too, so that no allocation waits for that to be freed.
  Ref<Allocation> adopted;
  /// A transfer that writes it may be posted at any time.
  PendingWrites::Hold written;
};

/// A forked child leaks it, as it does the Manager's state.
inline std::shared_ptr<DomainState> make_domain(std::shared_ptr<DeviceState> device, std::uint32_t serial,
                                                std::uint16_t process) {
  return {new DomainState{std::move(device), serial, process}, [](DomainState* domain) {
            if (!domain->runtime().process.forked()) {
              delete domain;
            }
          }};
}

}  // namespace hetero::detail
