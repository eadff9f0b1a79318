// Finds two items that write one element: they run in a few parts, and a byte that two parts have changed is suspect.
//
// Our own atomics say where they write. A lambda may also use the standard library's, which do not. So the page of a
// suspect byte is closed to writes, and the instruction of the next one tells which kind it is.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <gsl/util>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/fault.hpp>
#include <hetero/detail/os/library.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/pages.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// Memory that a kernel may write.
struct Written {
  static constexpr std::size_t local_memory = ~std::size_t{0};

  /// Among the arguments.
  std::size_t position;
  std::byte* data;
  std::size_t bytes;
  std::size_t element;
  /// The widest that a single number in it may be.
  std::size_t scalar;
  /// No other thread may write the rest of its first and last pages.
  bool alone;
};

/// For the device's thread, and its fault handler.
class Races : Immovable {
 public:
  /// A `portable` kernel has no atomics but ours.
  Races(std::span<const Written> memory, bool portable) : portable_{portable} {
    for (const Written& written : memory) {
      Shadow& shadow = shadows_.emplace_back(written);
      // One element is watched from its first change, as a few items leave no later part to watch.
      shadow.suspect_at = !portable && written.bytes == written.element ? changed : twice;
    }
  }

  /// The argument at `position` has moved, with its contents.
  void relocate(std::size_t position, std::byte* data) noexcept {
    for (Shadow& shadow : shadows_) {
      shadow.memory.data = shadow.memory.position == position ? data : shadow.memory.data;
    }
  }

  template <std::invocable Items>
  void run_part(const Items& items) {
    {
      const auto reopen = gsl::finally([&] { std::ranges::for_each(shadows_, &Shadow::unwatch); });
      std::ranges::for_each(shadows_, &Shadow::watch);
      items();
    }
    std::ranges::for_each(shadows_, &Shadow::compare);
  }

  void on_atomic(const void* address, std::size_t bytes) noexcept {
    for (Shadow& shadow : shadows_) {
      shadow.mark(shadow.offset_of(address), bytes, atomic);
    }
  }

  /// Returns whether the fault came from a watch, which it ends.
  bool handle_fault(const Fault& fault) noexcept {
    return std::ranges::count_if(shadows_, [&](Shadow& shadow) { return shadow.handle_fault(fault); }) != 0;
  }

  /// Such as "element 3 of argument 1".
  std::optional<std::string> finding() const {
    for (const Shadow& shadow : shadows_) {
      const auto races = [&](std::uint8_t marks) {
        return (marks & (twice | atomic)) == twice && ((marks & plain) != 0 || (portable_ && !shadow.other_atomics));
      };
      const auto found = shadow.suspect_count != 0 ? std::ranges::find_if(shadow.marks, races) : shadow.marks.end();
      if (const auto offset = static_cast<std::size_t>(found - shadow.marks.begin()); found != shadow.marks.end()) {
        return shadow.memory.position == Written::local_memory
                   ? concat("byte ", offset, " of local memory")
                   : concat("element ", offset / shadow.memory.element, " of argument ", shadow.memory.position);
      }
    }
    return std::nullopt;
  }

 private:
  /// What is known of a byte. `plain` is a write that was seen not to be atomic.
  enum Mark : std::uint8_t { changed = 1, twice = 2, atomic = 4, plain = 8 };

  struct Shadow {
    static constexpr std::size_t most_suspects = 8;
    static constexpr std::size_t stretch = 256;

    explicit Shadow(const Written& written)
        : memory{written}, before{written.data, written.data + written.bytes}, marks(round_up(written.bytes, 8)) {}

    std::size_t offset_of(const void* address) const noexcept { return address_of(address) - address_of(memory.data); }

    void mark(std::size_t offset, std::size_t bytes, Mark what) noexcept {
      for (std::size_t byte = offset; offset < memory.bytes && byte < std::min(offset + bytes, memory.bytes); ++byte) {
        marks[byte] |= what;
      }
    }

    void compare() noexcept {
      for (std::size_t first = 0; first < memory.bytes; first += stretch) {
        const std::size_t end = std::min(first + stretch, memory.bytes);
        if (std::memcmp(memory.data + first, &before[first], end - first) != 0) {
          for (std::size_t offset = first; offset < end; offset += 8) {
            compare_word(offset, std::min<std::size_t>(8, end - offset));
          }
          std::memcpy(&before[first], memory.data + first, end - first);
        }
      }
    }

    void compare_word(std::size_t offset, std::size_t bytes) noexcept {
      constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
      std::uint64_t now = 0;
      std::uint64_t then = 0;
      std::uint64_t known = 0;
      std::memcpy(&now, memory.data + offset, bytes);
      std::memcpy(&then, &before[offset], bytes);
      std::memcpy(&known, &marks[offset], sizeof known);
      const std::uint64_t differs = ((((now ^ then) & (ones * 0x7F)) + (ones * 0x7F)) | (now ^ then)) >> 7U & ones;
      known |= (differs * changed) | ((known & differs) * twice);
      std::memcpy(&marks[offset], &known, sizeof known);
      const bool suspect = ((known / suspect_at) & ~(known / atomic) & differs) != 0;
      if (suspect && suspect_count < most_suspects &&
          (suspect_count == 0 || page_of(suspects[suspect_count - 1]) != page_of(offset))) {
        suspects[suspect_count++] = offset;
      }
    }

    std::byte* page_of(std::size_t offset) const noexcept {
      return memory.data + offset - (address_of(memory.data + offset) % page_size());
    }

    void watch() noexcept {
      // ThreadSanitizer does an atomic under a lock, which our handler would wait for.
      static const bool may_fault = find_in_process<void()>("__tsan_init") == nullptr;
      for (std::size_t index = 0; may_fault && index < suspect_count; ++index) {
        std::byte* page = page_of(suspects[index]);
        const bool inside = page >= memory.data && page + page_size() <= memory.data + memory.bytes;
        watched[index] = (memory.alone || inside) && forbid_writes({page, page_size()}) ? page : nullptr;
      }
    }

    void unwatch() noexcept {
      for (std::byte*& page : watched) {
        if (page != nullptr) {
          protect_pages({std::exchange(page, nullptr), page_size()}, true);
        }
      }
    }

    bool handle_fault(const Fault& fault) noexcept {
      const auto has = [&](const std::byte* page) {
        return address_of(fault.address) - address_of(page) < page_size();
      };
      auto* const page = std::ranges::find_if(watched, has);
      if (page == watched.end()) {
        return false;
      }
      if (const std::size_t offset = offset_of(fault.address); !fault.may_be_atomic()) {
        mark(offset - (offset % memory.scalar), memory.scalar, plain);
      } else if (offset < memory.bytes && (marks[offset] & atomic) == 0) {
        other_atomics = true;
      }
      return protect_pages({std::exchange(*page, nullptr), page_size()}, true);
    }

    Written memory;
    std::vector<std::byte> before;
    std::vector<std::uint8_t> marks;
    Mark suspect_at = twice;
    std::array<std::size_t, most_suspects> suspects{};
    std::size_t suspect_count = 0;
    std::array<std::byte*, most_suspects> watched{};
    bool other_atomics = false;
  };

  std::vector<Shadow> shadows_;
  bool portable_;
};

}  // namespace hetero::detail::checked
