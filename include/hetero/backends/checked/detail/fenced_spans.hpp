// Finds an index outside a kernel's span, which the span's own `[]` does not check: the kernel works on a copy, one end
// of which touches pages that cannot be used, while a pattern lies beyond the other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/backends/checked/detail/ranges.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/pages.hpp>
#include <list>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hetero::detail::checked {

/// For the device's thread. While it lives, the launch's spans view the copies.
class FencedSpans : Immovable {
 public:
  /// The end at which a read is noticed. A write is noticed at both.
  enum class Fence { before, after };

  FencedSpans(const LaunchCommand& launch, Fence fence) {
    for (std::size_t position = 0; position < DescribedLaunch::of(launch).arguments.size(); ++position) {
      const KernelArgument& span = DescribedLaunch::of(launch).arguments[position];
      // The kernel must still see its writes to one argument through another.
      const auto aliases = [&](const KernelArgument& other) {
        const Bytes bytes = Bytes::at(other.data, std::max<std::size_t>(other.bytes, 1));
        return &other != &span && (span.writes || other.writes) &&
               !bytes.within(Bytes::at(span.data, span.bytes)).empty();
      };
      if (span.span && !span.unchecked && std::ranges::none_of(DescribedLaunch::of(launch).arguments, aliases)) {
        copies_.emplace_back(launch, position, fence);
      }
    }
  }

  /// For the fault handler. If `address` is beyond a copy, notes that, and lets the kernel go on.
  bool handle_fault(const void* address) noexcept {
    return std::ranges::any_of(copies_, [&](Copy& copy) { return copy.handle_fault(address); });
  }

  /// Null unless the argument at `position` has one.
  std::byte* copy_of(std::size_t position) const noexcept {
    const auto copy = std::ranges::find(copies_, position, &Copy::position);
    return copy != copies_.end() ? copy->data : nullptr;
  }

  std::optional<std::string> finding() {
    for (Copy& copy : copies_) {
      if (const std::byte* stray = copy.find_stray()) {
        const auto element = static_cast<std::ptrdiff_t>(copy.span.element);
        const std::ptrdiff_t offset = stray - copy.data;
        return concat("uses index ", (offset < 0 ? offset - element + 1 : offset) / element, " of argument ",
                      copy.position, ", a span of ", copy.span.bytes / copy.span.element, " elements");
      }
    }
    return std::nullopt;
  }

 private:
  struct Copy : Immovable {
    static constexpr std::size_t fence_bytes = gib;
    static constexpr std::byte pattern{0xC7};

    Copy(const LaunchCommand& owner, std::size_t index, Fence fence)
        : launch{owner},
          position{index},
          span{DescribedLaunch::of(owner).arguments[index]},
          before{span.data, span.data + (span.writes ? span.bytes : 0)} {
      const std::size_t bytes = round_up(span.bytes, page_size());
      mapping = map_pages((2 * fence_bytes) + bytes, false);
      if (open = mapping.empty() ? mapping : mapping.subspan(fence_bytes, bytes);
          mapping.empty() || !protect_pages(open, true)) {
        unmap_pages(mapping);
        throw std::bad_alloc{};
      }
      data = open.data() + (fence == Fence::after ? bytes - span.bytes : 0);
      slack = fence == Fence::after ? open.first(bytes - span.bytes) : open.subspan(span.bytes);
      std::ranges::fill(slack, pattern);
      std::copy_n(span.data, span.bytes, data);
      launch.redirect(position, data);
    }

    /// Only what has changed goes back, as the kernel may also have written through a pointer of its own.
    ~Copy() {
      for (std::size_t index = 0; index < before.size(); ++index) {
        span.data[index] = data[index] != before[index] ? data[index] : span.data[index];
      }
      launch.redirect(position, span.data);
      unmap_pages(mapping);
    }

    bool handle_fault(const void* address) noexcept {
      const std::size_t offset = address_of(address) - address_of(mapping.data());
      if (offset >= mapping.size()) {
        return false;
      }
      stray = stray != nullptr ? stray : &mapping[offset];
      return protect_pages(mapping, true);
    }

    const std::byte* find_stray() const noexcept {
      const auto changed = std::ranges::find_if(slack, [](std::byte byte) { return byte != pattern; });
      return stray != nullptr || changed == slack.end() ? stray : &*changed;
    }

    const LaunchCommand& launch;
    const std::size_t position;
    const KernelArgument& span;
    const std::vector<std::byte> before;
    std::span<std::byte> mapping;
    std::span<std::byte> open;
    std::span<std::byte> slack;
    std::byte* data = nullptr;
    const std::byte* volatile stray = nullptr;
  };

  std::list<Copy> copies_;
};

}  // namespace hetero::detail::checked
