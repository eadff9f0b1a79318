// The stores and mappings of a domain, and turning an effective address into memory.
#pragma once

#include <bit>
#include <chrono>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dma/detail/transport.hpp>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Bytes, and the block that keeps them alive if they are ours.
struct Location {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  Ref<Allocation> block = {};
  /// Set, in place of `data`, for bytes that only another process can touch.
  Transport* transport = nullptr;
  AreaOffset remote = {};

  bool on_host() const noexcept { return transport == nullptr && !on_device(); }
  bool on_device() const noexcept { return block && block->kind == MemoryKind::device; }
  Location part(std::size_t offset, std::size_t length) const noexcept {
    std::byte* start = transport == nullptr ? data + offset : nullptr;
    return {start, length, block, transport, {remote.area, remote.offset + offset}};
  }
  Operand operand() const noexcept { return Operand{MemorySpan<std::byte>{data, bytes, block.get()}}; }
};

/// Safe from any thread, once the stores have been added. Stores never change, so reaching one takes no lock.
class AddressSpace : Immovable {
 public:
  struct Area {
    AreaId id;
    Location place;
    Use allowed = Use::both;
  };

  /// By id. An import has the id that the memory has in its own process, and so may be there many times over.
  using Mappings = std::multimap<std::uint64_t, Area>;

  /// A value that is unlikely to be another domain's.
  static std::uint32_t fresh_serial() noexcept {
    const auto now = static_cast<std::uint64_t>(std::chrono::nanoseconds{Clock::now().time_since_epoch()}.count());
    return static_cast<std::uint32_t>(now * 0x9E37'79B9'7F4A'7C15 >> 36U) | 1U;
  }

  AddressSpace(std::uint32_t serial, std::uint16_t process) noexcept : first_serial_{serial}, process_{process} {}

  std::size_t ranks() const noexcept { return stores_.size(); }
  std::size_t store_bytes() const noexcept { return stores_.front().place.bytes; }
  std::uint16_t process() const noexcept { return process_; }
  std::uint32_t serial() const noexcept { return first_serial_; }

  /// For the next rank. `process` is the one that has the memory.
  void add_store(Location place, std::uint16_t process) {
    if (place.data != nullptr) {
      ranks_by_end_.emplace(address_of(place.data) + place.bytes, ranks());
    }
    place.remote = {id_of(stores_.size(), first_serial_, process)};
    stores_.push_back({.id = place.remote.area, .place = std::move(place)});
  }

  Mappings::iterator map(const Location& place, Use allowed, const Call& call) {
    const std::lock_guard lock{lock_};
    if (ranks() + mappings_.size() == AreaId::max_slots) {
      call.fail(Errc::out_of_memory, "the domain already has ", AreaId::max_slots, " stores and mappings");
    }
    const AreaId id = place.transport != nullptr ? place.remote.area : fresh_id();
    return mappings_.emplace_hint(mappings_.end(), key_of(id), Area{id, place, allowed});
  }

  /// Returns the entry, so that its memory is released outside the lock.
  Mappings::node_type unmap(Mappings::iterator mapping) noexcept {
    const std::lock_guard lock{lock_};
    return mappings_.extract(mapping);
  }

  AreaId store_id(std::size_t rank, const Call& call) const {
    if (rank >= ranks()) {
      call.fail(Errc::out_of_range, "rank ", static_cast<std::int64_t>(rank), " is outside [0, ", ranks(), ")");
    }
    return stores_[rank].id;
  }

  /// Throws unless `pointer` is in a store.
  AreaOffset locate(const void* pointer, const Call& call) const {
    const std::uintptr_t address = address_of(pointer);
    const auto found = ranks_by_end_.upper_bound(address);
    if (found == ranks_by_end_.end() || address < found->first - store_bytes()) {
      call.fail(Errc::out_of_range, "the pointer ", Hex{address}, " is in none of the ", ranks(), " stores of [0, ",
                store_bytes(), ")");
    }
    return {stores_[found->second].id, address - (found->first - store_bytes())};
  }

  /// The store that `at` is in, or null.
  const Area* store_of(const AreaOffset& at) const noexcept {
    return at.area.slot < stores_.size() && stores_[at.area.slot].id == at.area ? &stores_[at.area.slot] : nullptr;
  }

  /// Throws unless all of the `bytes` at `at` lie in one store or mapping that allows `use`.
  Location resolve(const AreaOffset& at, std::size_t bytes, Use use, const Call& call) const {
    const Area area = find(at, call);
    if (at.offset > area.place.bytes || bytes > area.place.bytes - at.offset) {
      call.fail(Errc::out_of_range, bytes, " bytes at offset ", static_cast<std::int64_t>(at.offset), " of ",
                name_of(at.area), " are outside its range [0, ", area.place.bytes, ")");
    }
    if (use != Use::none && area.allowed != Use::both && area.allowed != use) {
      call.fail(Errc::invalid_argument, "the ", bytes, " bytes at offset ", at.offset, " of ", name_of(at.area),
                " may not be ", use == Use::read || area.allowed == Use::write ? "read" : "written");
    }
    return area.place.part(at.offset, bytes);
  }

  std::string name_of(AreaId id) const {
    const std::size_t slot = id.slot;
    return slot < stores_.size() ? concat("rank ", slot, "'s store") : concat("mapping ", slot - stores_.size());
  }

 private:
  static AreaId id_of(std::size_t slot, std::uint32_t serial, std::uint16_t process) noexcept {
    return {.slot = slot % AreaId::max_slots, .serial = serial % AreaId::serials, .process = process};
  }

  static std::uint64_t key_of(AreaId id) noexcept { return std::bit_cast<std::uint64_t>(id); }

  /// Its serial number is odd, and so never that of a default address. It can be taken only once the numbers have
  /// wrapped.
  AreaId fresh_id() noexcept {
    ++mapped_;
    const std::size_t slot = ranks() + mapped_ % (AreaId::max_slots - ranks());
    const AreaId id = id_of(slot, static_cast<std::uint32_t>(first_serial_ + 2 * mapped_), process_);
    return mapped_ >= AreaId::serials / 2 && mappings_.contains(key_of(id)) ? fresh_id() : id;
  }

  Area find(const AreaOffset& at, const Call& call) const {
    if (const Area* store = store_of(at)) {
      return *store;
    }
    const std::lock_guard lock{lock_};
    // The first of equal entries, as this process may have imported its own mapping.
    if (const auto found = mappings_.lower_bound(key_of(at.area));
        found != mappings_.end() && found->second.id == at.area) {
      return found->second;
    }
    call.fail(Errc::out_of_range, "the address at offset ", static_cast<std::int64_t>(at.offset), " of area ",
              Hex{at.area.serial}, " is in none of this domain's ", ranks(), " stores of [0, ", store_bytes(),
              ") and none of its mappings: it is empty, another domain's, unmapped, or not imported");
  }

  const std::uint32_t first_serial_;
  const std::uint16_t process_;
  std::vector<Area> stores_;  // all of one size
  std::map<std::uintptr_t, std::size_t> ranks_by_end_;

  alignas(cache_line) mutable SpinLock lock_;
  Mappings mappings_;
  std::uint64_t mapped_ = 0;  // how many ids have been given out
};

}  // namespace hetero::detail
