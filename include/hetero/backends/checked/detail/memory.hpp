// All the memory of one Manager. Blocks are opened as commands need them, and closed before the host goes on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/backends/checked/detail/block.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <utility>

namespace hetero::detail::checked {

/// Safe from any thread. Nothing faults under its lock, so the fault handler may take that.
class Memory : Immovable {
 public:
  struct Guard {
    Block* block;  // which the guarding command keeps alive
    Block::Guards::iterator entry;
  };

  /// Memory that the program holds as a raw pointer.
  struct RawBlock {
    Call origin;
    std::size_t bytes;
  };

  void* map(MemoryKind kind, std::size_t bytes, std::size_t alignment) {
    auto block = std::make_unique<Block>(kind, bytes, alignment);
    void* data = block->data();
    if (const std::uintptr_t end = block->mapping().end; data != nullptr) {
      const std::lock_guard lock{mutex_};
      Block& added = *blocks_.emplace(end, std::move(block)).first->second;
      for_good_ ? open(added) : void();
    }
    return data;
  }

  void unmap(const void* data) noexcept {
    const std::lock_guard lock{mutex_};
    if (Block& block = *find(data); block.linked) {
      open_.erase(block);
      --open_count_;
    }
    blocks_.erase(blocks_.upper_bound(address_of(data)));
  }

  /// Ignores a pageable block. The record of a raw pointer outlasts its block, which may go with its owner.
  void record(MemoryEvent event, const Box& memory, const Call& call) {
    const std::lock_guard lock{mutex_};
    Block* block = find(memory.data);
    if (event == MemoryEvent::returned) {
      raw_.erase(memory.data);
    } else if (block == nullptr) {
      return;
    } else if (event == MemoryEvent::raw) {
      raw_.insert_or_assign(memory.data, RawBlock{block->origin(), block->size()});
    } else if (event == MemoryEvent::allocated) {
      block->allocate(memory.width, call, ++allocations_);
    } else {
      close(*block);
      block->deallocate();
    }
  }

  std::map<const void*, RawBlock> raw_blocks() const {
    const std::lock_guard lock{mutex_};
    return raw_;
  }

  /// Whether `pointer` is in a block, or just outside one.
  bool covers(const void* pointer) const noexcept {
    const std::lock_guard lock{mutex_};
    return find(pointer) != nullptr;
  }

  bool is_pinned(std::uintptr_t address) const noexcept {
    const std::lock_guard lock{mutex_};
    const Block* block = find(address);
    return block != nullptr && block->pinned();
  }

  std::string describe(Bytes bytes) const {
    const std::lock_guard lock{mutex_};
    return describe(find(bytes.first), bytes);
  }

  void open(std::span<const MemoryAccess> accesses) noexcept {
    const std::lock_guard lock{mutex_};
    if (open_count_ > most_open) {
      close_under_lock();
    }
    for (const MemoryAccess& access : accesses) {
      if (Block* block = find(access.data)) {
        open(*block);
      }
    }
  }

  /// Closes nothing, as the command's other blocks have just been opened.
  void open_scratch(const void* data) noexcept {
    const std::lock_guard lock{mutex_};
    if (Block* block = find(data)) {
      open(*block);
    }
  }

  /// Counts accesses by a layer's host thread as they begin and end. `open` comes after the beginning.
  void count_host_users(std::span<const MemoryAccess> accesses, int change) noexcept {
    const std::lock_guard lock{mutex_};
    for (const MemoryAccess& access : accesses) {
      if (Block* block = find(access.data); block != nullptr && !block->on_device()) {
        block->host_users += change;
      }
    }
  }

  /// Nothing is protected any more.
  void open_for_good() noexcept {
    const std::lock_guard lock{mutex_};
    if (std::exchange(for_good_, true)) {
      return;
    }
    for (const auto& [end, block] : blocks_) {
      open(*block);
    }
  }

  /// Only between commands, on the thread that runs them.
  void close_all() noexcept {
    const std::lock_guard lock{mutex_};
    close_under_lock();
  }

  /// Records what those of `accesses` that write have written.
  void note_written(std::span<const MemoryAccess> accesses) {
    const std::lock_guard lock{mutex_};
    for (const MemoryAccess& access : accesses) {
      Block* block = access.writes ? find_on_device(access) : nullptr;
      for (std::size_t row = 0; block != nullptr && row < access.rows(); ++row) {
        block->written.add(Bytes::row(access, row));
      }
    }
  }

  /// The finding, if `accesses` read device bytes that nothing wrote. What a kernel wrote through a pointer of its own
  /// is not on record, but is not poison either.
  std::optional<std::string> unwritten(std::span<const MemoryAccess> accesses) {
    const std::lock_guard lock{mutex_};
    for (const MemoryAccess& access : accesses) {
      Block* block = access.writes ? nullptr : find_on_device(access);
      for (std::size_t row = 0; block != nullptr && row < access.rows(); ++row) {
        for (Bytes rest = Bytes::row(access, row), gap; !(gap = block->written.first_gap(rest)).empty();
             rest.first = gap.end) {
          if (open(*block); block->poisoned(gap)) {
            return concat("reads ", describe(block, gap), ", which nothing has written");
          }
        }
      }
    }
    return std::nullopt;
  }

  /// After a kernel that was given `pointer`: the finding, if it wrote just outside that buffer.
  std::optional<std::string> overrun(const void* pointer) {
    const std::lock_guard lock{mutex_};
    Block* block = find(pointer);
    if (block == nullptr || !block->in_use()) {
      return std::nullopt;
    }
    open(*block);
    const Bytes damage = block->repair_red_zones();
    return damage.empty() ? std::nullopt : std::optional{"wrote outside its buffer: " + describe(block, damage)};
  }

  /// Keeps the host off pinned or shared memory that `call` will write.
  std::optional<Guard> guard(const MemoryAccess& access, const Call& call) {
    const std::lock_guard lock{mutex_};
    Block* block = find(access.data);
    if (block == nullptr || block->on_device() || access.extent() != access.bytes()) {
      return std::nullopt;
    }
    return Guard{block, block->guard(Bytes::around(access), call)};
  }

  void unguard(const Guard& guard) noexcept {
    const std::lock_guard lock{mutex_};
    guard.block->unguard(guard.entry);
  }

  bool host_may_read(const MemoryAccess& access) const noexcept {
    const std::lock_guard lock{mutex_};
    const Block* block = find(access.data);
    return block == nullptr || (!block->on_device() && !block->guarded(Bytes::around(access)));
  }

  enum class Fault { not_ours, handled, forbidden };

  /// For the fault handler, so it allocates nothing. A kernel may use any live buffer, even one that is not among its
  /// arguments. If the access is forbidden, `message` says why.
  Fault explain(const void* address, bool by_device, std::span<char> message) noexcept {
    const std::lock_guard lock{mutex_};
    Block* block = find(address);
    if (block == nullptr) {
      return Fault::not_ours;
    }
    // Another thread may have opened everything since the fault.
    if (for_good_ || (by_device && block->in_use() && !block->linked)) {
      open(*block);
      return Fault::handled;
    }
    const std::source_location made = block->origin().site;
    const int length = std::snprintf(
        message.data(), message.size(), "%s touched byte %jd of the %s%s of %zu bytes made at %s:%u, ",
        by_device ? "a kernel" : "the host", std::intmax_t{block->offset_of(address_of(address))},
        block->in_use() ? "" : "freed ", block->origin().name, block->size(), made.file_name(), made.line());
    const std::span rest = message.subspan(std::min(static_cast<std::size_t>(length), message.size()));
    if (const Block::Guard* guard = block->guard_at(address_of(address))) {
      std::snprintf(rest.data(), rest.size(), "while the %s at %s:%u, which writes bytes [%jd, %jd), is pending",
                    guard->call.name, guard->call.site.file_name(), guard->call.site.line(),
                    std::intmax_t{block->offset_of(guard->bytes.first)},
                    std::intmax_t{block->offset_of(guard->bytes.end)});
    } else {
      std::snprintf(rest.data(), rest.size(),
                    block->on_device() ? "which is device memory" : "which was being written");
    }
    return Fault::forbidden;
  }

 private:
  static constexpr std::size_t most_open = 1024;  // each may cost the process two mappings

  static std::string describe(const Block* block, Bytes bytes) {
    if (block == nullptr) {
      return concat("the ", bytes.size(), " bytes [", Hex{bytes.first}, ", ", Hex{bytes.end}, ") of host memory");
    }
    const auto& [name, site] = block->origin();
    return concat("bytes [", block->offset_of(bytes.first), ", ", block->offset_of(bytes.end), ") of the ", name,
                  " of ", block->size(), " bytes made at ", site.file_name(), ":", site.line());
  }

  Block* find(const void* pointer) const noexcept { return find(address_of(pointer)); }

  Block* find(std::uintptr_t address) const noexcept {
    const auto entry = blocks_.upper_bound(address);
    return entry != blocks_.end() && entry->second->mapping().first <= address ? entry->second.get() : nullptr;
  }

  Block* find_on_device(const Box& memory) const noexcept {
    Block* block = find(memory.data);
    return block != nullptr && block->on_device() ? block : nullptr;
  }

  /// An open block that is not restricted is listed all the same, so that no new guard closes it under a command.
  void open(Block& block) noexcept {
    if (!block.linked) {
      open_.push_back(block);
      ++open_count_;
      if (block.restricted()) {
        block.open();
      }
    }
  }

  void close(Block& block) noexcept {
    if (block.linked && !for_good_) {
      open_.erase(block);
      --open_count_;
      block.close();
    }
  }

  void close_under_lock() noexcept {
    for (Block* next = open_.front(); next != nullptr;) {
      if (Block& block = *std::exchange(next, static_cast<Block*>(next->next)); block.host_users == 0) {
        close(block);
      }
    }
  }

  mutable std::mutex mutex_;
  std::map<std::uintptr_t, std::unique_ptr<Block>> blocks_;  // by the ends of their mappings
  std::map<const void*, RawBlock> raw_;
  IntrusiveList<Block> open_;
  std::size_t open_count_ = 0;
  std::size_t allocations_ = 0;
  bool for_good_ = false;
};

}  // namespace hetero::detail::checked
