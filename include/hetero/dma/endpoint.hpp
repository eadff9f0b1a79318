// One-sided transfers: the other side takes no part.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/event.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dma/address.hpp>
#include <memory>
#include <span>
#include <type_traits>

namespace hetero::detail {

class DomainState;
struct EndpointState;

/// The remote side of a transfer, with its type erased. It refers to one of the three, for the length of a call.
struct RemoteRange {
  explicit RemoteRange(const dma::EffectiveAddress& remote) noexcept : contiguous{&remote} {}
  explicit RemoteRange(const dma::Strided& remote) noexcept : strided{&remote} {}
  explicit RemoteRange(std::span<const dma::Extent> remote) noexcept : extents{remote} {}

  const dma::EffectiveAddress* contiguous = nullptr;
  const dma::Strided* strided = nullptr;
  std::span<const dma::Extent> extents;
};

template <class R>
concept RemoteSide = std::constructible_from<RemoteRange, const R&>;

}  // namespace hetero::detail

namespace hetero::dma {

/// Move-only, for one thread at a time. Its transfers are unordered, except by `fence`, `quiet` and their events.
/// Destroying it cancels those that still wait for a counter, and waits for the rest. The calls of an empty one throw
/// `invalid_state`. A kernel or a host function may make a blocking call, which waits only for its own bytes; if it
/// would have to wait for earlier transfers, that is `invalid_state` too.
///
/// The remote side of a transfer is an `EffectiveAddress`, a `Strided`, or a contiguous range of `Extent`s, which is
/// read at the call. The local side is any range that a list can copy, and gives the size. A transfer is checked whole
/// before a byte moves, and throws:
/// - `out_of_range` for bytes that are not all in one store or live mapping;
/// - `invalid_argument` for what a mapping does not allow, an empty block or one longer than its stride, or another
///   Manager's memory;
/// - `size_mismatch` for extents or blocks that do not add up to the local side, and `overlap` if the two sides do.
class Endpoint {
 public:
  Endpoint() = default;

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Returns when the bytes are there. Rethrows the failure of the transfer, or of one before a `fence`.
  template <detail::RemoteSide Remote, detail::Memory Local>
  void put(const Remote& destination, const Local& source, detail::Site site = {}) {
    const detail::Call call{"put", site};
    transfer(destination, detail::Operand{detail::view_of<const Local&>(source, call)}, detail::Use::write, call);
  }

  /// Copies `source` to the local `destination`, and returns when the bytes are there. Throws what `put` does.
  template <detail::Memory Local, detail::RemoteSide Remote>
  void get(Local&& destination, const Remote& source, detail::Site site = {}) {
    const detail::Call call{"get", site};
    transfer(source, detail::writable<Local>(destination, call), detail::Use::read, call);
  }

  /// Does not wait. The source must live, and not change, until the event has finished.
  template <detail::RemoteSide Remote, detail::Memory Local>
  Event iput(const Remote& destination, Local&& source, const WorkOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"iput", site};
    return post(detail::RemoteRange{destination}, detail::Operand{detail::view_of<Local>(source, call)},
                detail::Use::write, options, call);
  }

  /// Does not wait. The destination must live, and not be used, until the event has finished.
  template <detail::Memory Local, detail::RemoteSide Remote>
  Event iget(Local&& destination, const Remote& source, const WorkOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"iget", site};
    return post(detail::RemoteRange{source}, detail::writable<Local>(destination, call), detail::Use::read, options,
                call);
  }

  /// Blocks, and returns the old value. Throws as `put` does, and `invalid_argument` unless `word` is aligned to 8.
  std::uint64_t fetch_add(EffectiveAddress word, std::uint64_t amount, detail::Site site = {});

  /// Stores `value` in `word`, and returns the old value. Throws what `fetch_add` does.
  std::uint64_t exchange(EffectiveAddress word, std::uint64_t value, detail::Site site = {});

  /// Stores `value` if `word` holds `expected`, and returns the old value. Throws what `fetch_add` does.
  std::uint64_t compare_exchange(EffectiveAddress word, std::uint64_t expected, std::uint64_t value,
                                 detail::Site site = {});

  /// Later transfers and atomics start after the earlier ones have finished, and fail if one has. Does not wait.
  void fence(detail::Site site = {});

  /// Waits for every transfer so far, and rethrows the first failure since the last `quiet`.
  void quiet(detail::Site site = {});

 private:
  friend detail::Access;
  using Close = void (*)(detail::EndpointState*);

  explicit Endpoint(std::shared_ptr<detail::DomainState> domain);

  /// The copy of the common case is inline, so that one of a constant size becomes a move instruction.
  template <detail::RemoteSide Remote>
  [[gnu::always_inline]] void transfer(const Remote& remote, const detail::Operand& local, detail::Use use,
                                       const detail::Call& call) {
    if constexpr (std::is_same_v<Remote, EffectiveAddress>) {
      if (std::byte* there = direct(remote, local, call)) {
        const bool put = use == detail::Use::write;
        detail::copy_bytes(put ? there : local.data, put ? local.data : there, local.bytes);
        return;
      }
    }
    run(detail::RemoteRange{remote}, local, use, call);
  }

  detail::EndpointState& state(const detail::Call& call) const;
  /// The remote bytes, if the transfer is small, valid, within host memory and to be done at once; else null.
  std::byte* direct(const EffectiveAddress& remote, const detail::Operand& local, const detail::Call& call) const;
  void run(const detail::RemoteRange& remote, const detail::Operand& local, detail::Use use, const detail::Call& call);
  Event post(const detail::RemoteRange& remote, const detail::Operand& local, detail::Use use,
             const WorkOptions& options, const detail::Call& call);

  std::unique_ptr<detail::EndpointState, Close> state_{nullptr, nullptr};
};

}  // namespace hetero::dma
