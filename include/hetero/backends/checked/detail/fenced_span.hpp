// Finds an index outside a kernel's span, which the span's own `[]` does not check: the kernel works on a copy, one end
// of which touches pages that cannot be used, while a pattern lies beyond the other.
#pragma once

#include <algorithm>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/detail/os/pages.hpp>
#include <new>
#include <string>
#include <vector>

namespace hetero::detail::checked {

/// The end of a span at which a read is noticed. A write is noticed at both.
enum class Fence { before, after };

/// For the device's thread, and its fault handler.
class FencedSpan : Immovable {
 public:
  /// While the object lives, `span` and the launch's argument at `position` view the copy.
  FencedSpan(const LaunchCommand& launch, std::size_t position, KernelArgument& span, Fence fence)
      : launch_{launch},
        position_{position},
        span_{span},
        before_(span.data, span.data + (span.writes ? span.bytes : 0)) {
    const std::size_t bytes = round_up(span.bytes, page_size());
    mapping_ = map_pages((2 * fence_bytes) + bytes, Protection::none);
    if (mapping_.empty() || !protect_pages(mapping_.subspan(fence_bytes, bytes), Protection::read_write)) {
      unmap_pages(mapping_);
      throw std::bad_alloc{};
    }
    const std::size_t slack = bytes - span.bytes;
    slack_ = mapping_.subspan(fence_bytes + (fence == Fence::after ? 0 : span.bytes), slack);
    span.data = &mapping_[fence_bytes + (fence == Fence::after ? slack : 0)];
    std::ranges::fill(slack_, pattern);
    std::copy_n(original_, span.bytes, span.data);
    launch.redirect(position, span.data);
  }

  /// Only what has changed goes back, as the kernel may also have written through a pointer of its own.
  ~FencedSpan() {
    const std::byte* copy = std::exchange(span_.data, original_);
    for (std::size_t index = 0; index < before_.size(); ++index) {
      original_[index] = copy[index] != before_[index] ? copy[index] : original_[index];
    }
    launch_.redirect(position_, original_);
    unmap_pages(mapping_);
  }

  /// If `address` is in a fence, notes that, lets the kernel go on, and returns true.
  bool handle_fault(const void* address) noexcept {
    const std::size_t offset = address_of(address) - address_of(mapping_.data());
    if (offset >= mapping_.size()) {
      return false;
    }
    stray_ = stray_ != nullptr ? stray_ : &mapping_[offset];
    return protect_pages(mapping_, Protection::read_write);
  }

  /// Empty if the kernel has kept inside the span.
  std::string finding() const {
    const auto changed = std::ranges::find_if(slack_, [](std::byte byte) { return byte != pattern; });
    if (stray_ == nullptr && changed == slack_.end()) {
      return {};
    }
    const auto element = static_cast<std::ptrdiff_t>(span_.element);
    const std::ptrdiff_t offset = (stray_ != nullptr ? stray_ : &*changed) - span_.data;
    return concat("uses index ", (offset < 0 ? offset - element + 1 : offset) / element, " of argument ", position_,
                  ", a span of ", span_.bytes / span_.element, " elements");
  }

 private:
  static constexpr std::size_t fence_bytes = gib;
  static constexpr std::byte pattern{0xC7};

  const LaunchCommand& launch_;
  const std::size_t position_;
  KernelArgument& span_;
  std::byte* const original_ = span_.data;
  const std::vector<std::byte> before_;
  std::span<std::byte> mapping_;
  std::span<std::byte> slack_;                 // the rest of the copy's pages
  const std::byte* volatile stray_ = nullptr;  // the first fault
};

}  // namespace hetero::detail::checked
