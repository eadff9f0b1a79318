// All the memory of one Manager. Blocks are opened as commands need them, and closed before the host goes on.
#pragma once

#include <hetero/backends/checked/detail/block.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <map>
#include <memory>
#include <string>

namespace hetero::detail::checked {

/// The inspector's lock guards it.
class Memory : Immovable {
 public:
  /// Returns the data of a new block; null if memory is short.
  void* map(MemoryKind kind, std::size_t bytes, std::size_t alignment) {
    auto owner = std::make_unique<Block>(kind, bytes, alignment);
    Block& block = *owner;
    if (block.data != nullptr) {
      blocks_.emplace(address_of(block.mapping.data()) + block.mapping.size(), std::move(owner));
      if (open_for_good_) {
        open(block);
      }
    }
    return block.data;
  }

  void unmap(const void* data) noexcept {
    const auto entry = blocks_.upper_bound(address_of(data));
    if (entry->second->linked) {
      open_.erase(*entry->second);
    }
    blocks_.erase(entry);
  }

  /// The block that `address` is in, or just outside; null if there is none.
  Block* find(std::uintptr_t address) const noexcept {
    const auto entry = blocks_.upper_bound(address);
    return entry != blocks_.end() && address_of(entry->second->mapping.data()) <= address ? &*entry->second : nullptr;
  }
  Block* find(const void* pointer) const noexcept { return find(address_of(pointer)); }

  [[gnu::cold]] std::string describe(Bytes bytes) const {
    const Block* block = find(bytes.first);
    if (block == nullptr) {
      return concat("the ", bytes.size(), " bytes [", Hex{bytes.first}, ", ", Hex{bytes.end}, ") of host memory");
    }
    const auto& [name, site] = block->origin;
    return concat("bytes [", block->offset_of(bytes.first), ", ", block->offset_of(bytes.end), ") of the ", name,
                  " of ", block->size, " bytes made at ", site.file_name(), ":", site.line());
  }

  /// Lists even a block that has no closed page, so that no new writer closes one under a command.
  [[gnu::noinline]] void open(Block& block) noexcept {
    if (!block.linked) {
      open_.push_back(block);
      ++opened_;
      block.open();
    }
  }

  /// Does nothing unless `pointer` is in a block.
  void open(const void* pointer) noexcept {
    if (Block* block = find(pointer)) {
      open(*block);
    }
  }

  void close(Block& block) noexcept {
    if (block.linked && !open_for_good_) {
      open_.erase(block);
      block.close();
    }
  }

  /// Only between commands, on the thread that runs them.
  [[gnu::noinline]] void close_all() noexcept {
    opened_ = 0;
    for (Block* next = open_.front(); next != nullptr;) {
      if (Block& block = *std::exchange(next, open_.after(*next)); block.host_users == 0) {
        close(block);
      }
    }
  }

  /// Whether so many blocks are open that some should be closed: each may cost the process two mappings.
  bool too_many_open() const noexcept { return opened_ > 1024; }

  /// Nothing is protected any more.
  void open_for_good() noexcept {
    if (!std::exchange(open_for_good_, true)) {
      for (const auto& [end, block] : blocks_) {
        open(*block);
      }
    }
  }

  bool is_open_for_good() const noexcept { return open_for_good_; }

  /// Records what `accesses` have written to device memory.
  void note_written(std::span<const MemoryAccess> accesses) const {
    for (const MemoryAccess& access : accesses) {
      Block* block = access.writes ? find(access.data) : nullptr;
      for (std::size_t row = 0; block != nullptr && block->on_device() && row < access.rows(); ++row) {
        block->written.update(Bytes::row(access, row), [](bool& written) { written = true; });
      }
    }
  }

  /// The finding if `accesses` read device bytes that nothing wrote, and otherwise an empty text. What a kernel wrote
  /// through a pointer of its own is not on record, but is not poison either.
  std::string find_unwritten(std::span<const MemoryAccess> accesses) {
    Bytes first;
    for (const MemoryAccess& access : accesses) {
      Block* block = access.writes ? nullptr : find(access.data);
      for (std::size_t row = 0; block != nullptr && block->on_device() && row < access.rows(); ++row) {
        block->written.for_each(Bytes::row(access, row), [&](Bytes part, bool written) {
          if (!written && first.empty()) {
            open(*block);
            first = block->poisoned(part) ? part : first;
          }
        });
      }
    }
    return first.empty() ? "" : concat("reads ", describe(first), ", which nothing has written");
  }

 private:
  std::map<std::uintptr_t, std::unique_ptr<Block>> blocks_;  // by the ends of their mappings
  IntrusiveList<Block> open_;
  std::size_t opened_ = 0;  // since all were closed
  bool open_for_good_ = false;
};

}  // namespace hetero::detail::checked
