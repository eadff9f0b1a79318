// Sees what a kernel does with a buffer that it reaches through a pointer in a capture or a structure.
#pragma once

#include <algorithm>
#include <cstring>
#include <hetero/backends/checked/detail/block.hpp>
#include <hetero/detail/observe/observer.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <vector>

namespace hetero::detail::checked {

/// Such a pointer has no extent, and may only be read. So only what the kernel is seen to do counts: its first access
/// to each page, its first write there, and the bytes that it changes.
class Watch : Immovable {
 public:
  /// `block` is device memory, and is open.
  explicit Watch(const Block& block)
      : memory_{block.data, round_up(std::min(block.size, most_bytes), page_)},
        size_{std::min(block.size, most_bytes)},
        pages_(memory_.size() / page_),
        before_{map_pages(memory_.size())},
        blind_{before_.empty() || !protect_pages(memory_, Protection::none)} {}

  ~Watch() {
    protect_pages(memory_, Protection::read_write);
    unmap_pages(before_);
  }

  /// Returns whether the access can be made again.
  bool handle_fault(const Fault& fault) noexcept {
    const std::size_t offset = address_of(fault.address) - address_of(memory_.data());
    if (offset >= memory_.size()) {
      return false;
    }
    Page& page = pages_[offset / page_];
    const std::size_t start = offset / page_ * page_;
    const bool writes = page.touched != nullptr;
    (writes ? page.written : page.touched) = &memory_[offset];
    if (writes) {
      std::memcpy(&before_[start], &memory_[start], page_);
    }
    if ((writes && fault.may_be_atomic()) ||
        !protect_pages(memory_.subspan(start, page_), writes ? Protection::read_write : Protection::read_only)) {
      give_up();
    }
    return true;
  }

  /// A buffer that has atomics on it is shared on purpose.
  void on_atomic(const void* address) noexcept {
    if (!blind_ && address_of(address) - address_of(memory_.data()) < memory_.size()) {
      give_up();
    }
  }

  /// Once the kernel has ended.
  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> found;
    const auto add = [&](std::byte* first, std::size_t bytes, bool writes) {
      if (!found.empty() && found.back().writes == writes && found.back().data + found.back().width == first) {
        found.back().width += bytes;
      } else if (first != nullptr && first < memory_.data() + size_) {
        found.push_back({{first, bytes}, writes});
      }
    };
    for (std::size_t index = 0; !blind_ && index < pages_.size(); ++index) {
      const std::size_t end = std::min((index + 1) * page_, size_);
      const std::size_t most = pages_[index].written != nullptr ? found.size() + runs_per_page : 0;
      for (std::size_t offset = index * page_; offset < end && found.size() < most; ++offset) {
        if (memory_[offset] != before_[offset]) {
          add(&memory_[offset], 1, true);
        }
      }
    }
    for (const Page& page : std::span{pages_}.first(blind_ ? 0 : pages_.size())) {
      add(page.written, 1, true);
      add(page.touched != page.written ? page.touched : nullptr, 1, false);
    }
    return found;
  }

 private:
  static constexpr std::size_t most_bytes = 64 * mib;
  static constexpr std::size_t runs_per_page = 16;

  struct Page {
    std::byte* touched = nullptr;
    std::byte* written = nullptr;
  };

  void give_up() noexcept {
    blind_ = true;
    protect_pages(memory_, Protection::read_write);
  }

  const std::size_t page_ = page_size();
  std::span<std::byte> memory_;
  std::size_t size_;
  std::vector<Page> pages_;
  std::span<std::byte> before_;  // each page as it was before its first write
  bool blind_;
};

}  // namespace hetero::detail::checked
