// Finds two items that write one element: they run in a few parts, and a byte that two parts have changed is suspect.
//
// Our own atomics say where they write. A lambda may also use the standard library's, which do not. So the page of a
// suspect byte is closed to writes, and the instruction of the next one tells which kind it is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/detail/os/fault_handler.hpp>
#include <hetero/detail/os/library.hpp>
#include <hetero/detail/os/pages.hpp>
#include <string>
#include <vector>

namespace hetero::detail::checked {

/// Whether a check may make a kernel fault. ThreadSanitizer does an atomic under a lock, which our handler would wait
/// for.
inline bool may_fault() noexcept {
  static const bool may = find_in_process<void()>("__tsan_init") == nullptr;
  return may;
}

/// Searches the start of one argument, or a group's local memory. For the device's thread, and its fault handler.
class RaceSearch {
 public:
  static constexpr std::size_t local_memory = ~std::size_t{0};

  /// Searches up to `most` bytes of `memory`, which may move between parts, with its contents. `position` is that of
  /// an argument, or `local_memory`. A `portable` kernel has no atomics but ours.
  RaceSearch(const KernelArgument& memory, std::size_t position, std::size_t most, bool portable)
      : memory_{memory},
        position_{position},
        bytes_{std::min(memory.bytes, most)},
        before_(memory.data, memory.data + bytes_),
        marks_(round_up(bytes_, 8)),
        // One element is watched from its first change, as a few items leave no later part to watch.
        suspect_at_{!portable && bytes_ == memory.element ? changed : twice},
        knows_all_atomics_{portable} {}

  /// Closes the suspects' pages to writes before a part, and opens them again after.
  void protect_suspects(Protection protection) const noexcept {
    for (std::size_t index = 0; may_fault() && index < suspect_count_; ++index) {
      std::byte* page = page_of(suspects_[index]);
      if (memory_.alone || (page >= memory_.data && page + page_size() <= memory_.data + bytes_)) {
        protect_pages({page, page_size()}, protection);
      }
    }
  }

  /// Marks the bytes that a part has changed.
  void end_part() noexcept {
    constexpr std::size_t stretch = 256;
    for (std::size_t first = 0; first < bytes_; first += stretch) {
      const std::size_t end = std::min(first + stretch, bytes_);
      if (std::memcmp(memory_.data + first, &before_[first], end - first) != 0) {
        for (std::size_t offset = first; offset < end; offset += 8) {
          compare_word(offset, std::min<std::size_t>(8, end - offset));
        }
        std::memcpy(&before_[first], memory_.data + first, end - first);
      }
    }
  }

  void on_atomic(const void* address, std::size_t bytes) noexcept { mark(offset_of(address), bytes, atomic); }

  /// If the fault is on a suspect's page, notes the kind of write, opens the page, and returns true.
  bool handle_fault(const Fault& fault) noexcept {
    const std::size_t offset = offset_of(fault.address);
    const auto holds_fault = [&](std::size_t suspect) { return offset - offset_of(page_of(suspect)) < page_size(); };
    const auto suspects = std::span{suspects_}.first(suspect_count_);
    const auto suspect = std::ranges::find_if(suspects, holds_fault);
    if (suspect == suspects.end()) {
      return false;
    }
    if (!fault.may_be_atomic()) {
      mark(offset - (offset % memory_.scalar), memory_.scalar, plain);
    } else if (offset < bytes_ && (marks_[offset] & atomic) == 0) {
      knows_all_atomics_ = false;
    }
    return protect_pages({page_of(*suspect), page_size()}, Protection::read_write);
  }

  /// Empty if there is no race. `culprits` are what ran in parts, such as "two items".
  std::string finding(const char* culprits) const {
    for (std::size_t offset = 0; suspect_count_ != 0 && offset < bytes_; ++offset) {
      if ((marks_[offset] & (twice | atomic)) == twice && ((marks_[offset] & plain) != 0 || knows_all_atomics_)) {
        const std::string place = position_ == local_memory
                                      ? concat("byte ", offset, " of local memory")
                                      : concat("element ", offset / memory_.element, " of argument ", position_);
        return concat("has ", culprits, " that write ", place,
                      "; use a reducer or hetero's atomics, or pass it through unchecked");
      }
    }
    return {};
  }

 private:
  /// What is known of a byte. `plain` is a write that was seen not to be atomic.
  enum Mark : std::uint8_t { changed = 1, twice = 2, atomic = 4, plain = 8 };

  std::size_t offset_of(const void* address) const noexcept { return address_of(address) - address_of(memory_.data); }

  std::byte* page_of(std::size_t offset) const noexcept {
    return memory_.data + offset - (address_of(memory_.data + offset) % page_size());
  }

  void mark(std::size_t offset, std::size_t bytes, Mark what) noexcept {
    for (std::size_t byte = offset; offset < bytes_ && byte < std::min(offset + bytes, bytes_); ++byte) {
      marks_[byte] |= what;
    }
  }

  /// Marks up to eight bytes at once.
  void compare_word(std::size_t offset, std::size_t bytes) noexcept {
    constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
    std::uint64_t now = 0;
    std::uint64_t then = 0;
    std::uint64_t known = 0;
    std::memcpy(&now, memory_.data + offset, bytes);
    std::memcpy(&then, &before_[offset], bytes);
    std::memcpy(&known, &marks_[offset], sizeof known);
    const std::uint64_t differs = ((((now ^ then) & (ones * 0x7F)) + (ones * 0x7F)) | (now ^ then)) >> 7U & ones;
    known |= (differs * changed) | ((known & differs) * twice);
    std::memcpy(&marks_[offset], &known, sizeof known);
    const bool suspect = ((known / suspect_at_) & ~(known / atomic) & differs) != 0;
    if (suspect && suspect_count_ < suspects_.size() &&
        (suspect_count_ == 0 || page_of(suspects_[suspect_count_ - 1]) != page_of(offset))) {
      suspects_[suspect_count_++] = offset;
    }
  }

  const KernelArgument& memory_;
  const std::size_t position_;
  const std::size_t bytes_;
  std::vector<std::byte> before_;
  std::vector<std::uint8_t> marks_;
  const Mark suspect_at_;
  bool knows_all_atomics_;
  std::array<std::size_t, 8> suspects_{};  // offsets
  std::size_t suspect_count_ = 0;
};

}  // namespace hetero::detail::checked
