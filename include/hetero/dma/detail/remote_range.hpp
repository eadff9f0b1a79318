// The remote side of a transfer, with its type erased.
#pragma once

#include <concepts>
#include <hetero/dma/address.hpp>
#include <span>

namespace hetero::detail {

/// Refers to one of the three, for the length of a call.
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
