// A transfer, checked whole and turned into copies before any byte moves.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dma/detail/address_space.hpp>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// `rows` rows of `width` bytes, each side with its own pitch.
struct Move {
  Location to;
  Location from;
  std::size_t width = 0;
  std::size_t rows = 0;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;
};

/// Keeps its memory alive. A plain transfer allocates nothing.
class Plan {
 public:
  std::span<const Move> moves() const noexcept {
    return many_.empty() ? std::span{&one_, bytes_ != 0 ? 1U : 0U} : many_;
  }
  std::size_t bytes() const noexcept { return bytes_; }

  /// Device memory that it touches, if any.
  const Allocation* device_block() const noexcept { return device_block_; }

  Transport* transport() const noexcept { return transport_; }
  bool host_only() const noexcept { return device_block_ == nullptr && transport_ == nullptr; }

  void add(Move move) {
    if (move.width == 0 || move.rows == 0) {
      return;
    }
    if (device_block_ == nullptr && (move.to.on_device() || move.from.on_device())) {
      device_block_ = (move.to.on_device() ? move.to : move.from).block.get();
    }
    for (Transport* transport : {move.to.transport, move.from.transport}) {
      transport_ = transport != nullptr ? transport : transport_;
    }
    if (std::exchange(bytes_, bytes_ + move.width * move.rows) == 0) {
      one_ = std::move(move);
      return;
    }
    if (many_.empty()) {
      many_.push_back(std::move(one_));
    }
    many_.push_back(std::move(move));
  }

  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    for (const Move& move : moves()) {
      all.push_back({.data = move.from.data, .width = move.width, .height = move.rows, .row_pitch = move.from_pitch});
      all.push_back(
          {.data = move.to.data, .width = move.width, .height = move.rows, .row_pitch = move.to_pitch, .writes = true});
    }
    std::erase_if(all, [](const MemoryAccess& access) { return access.data == nullptr; });  // in another process
    return all;
  }

  /// Tells the observer that the host is about to have this done. Throws if that objects.
  void check_access(const Runtime& runtime, const Call& call) const {
    if (runtime.observer != nullptr) [[unlikely]] {
      runtime.observer->accessing(accesses(), call);
    }
  }

  /// Only if `host_only`.
  void run_here() const noexcept {
    for (const Move& move : moves()) {
      for (std::size_t row = 0; row < move.rows; ++row) {
        copy_bytes(move.to.data + row * move.to_pitch, move.from.data + row * move.from_pitch, move.width);
      }
    }
  }

 private:
  Move one_;
  std::vector<Move> many_;
  std::size_t bytes_ = 0;
  const Allocation* device_block_ = nullptr;
  Transport* transport_ = nullptr;
};

/// Builds the plan for packed `local` memory. `use` is what happens to the far side: a put writes it.
class PlanBuilder {
 public:
  PlanBuilder(const AddressSpace& space, Location local, Use use, const Call& call) noexcept
      : space_{space}, local_{std::move(local)}, use_{use}, call_{call} {}

  Plan plan(const dma::EffectiveAddress& remote) && {
    add(remote, 0, local_.bytes, 1, local_.bytes);
    return std::move(plan_);
  }

  Plan plan(const dma::Strided& remote) && {
    if (remote.block == 0 || remote.stride < remote.block) {
      call_.fail(Errc::invalid_argument, "the block of ", remote.block, " bytes is empty, or longer than the stride ",
                 remote.stride);
    }
    if (local_.bytes % remote.block != 0) {
      call_.fail(Errc::size_mismatch, local_.bytes, " bytes are not a whole number of blocks of ", remote.block);
    }
    add(remote.address, 0, remote.block, local_.bytes / remote.block, remote.stride);
    return std::move(plan_);
  }

  Plan plan(std::span<const dma::Extent> remote) && {
    std::size_t total = 0;
    for (const dma::Extent& extent : remote) {
      total = checked_sum(total, extent.bytes, call_);
    }
    if (total != local_.bytes) {
      call_.fail(Errc::size_mismatch, "the ", remote.size(), " extents have ", total, " bytes and the range ",
                 local_.bytes);
    }
    for (const dma::Extent& extent : remote) {
      add(extent.address, plan_.bytes(), extent.bytes, 1, extent.bytes);
    }
    return std::move(plan_);
  }

 private:
  void add(const dma::EffectiveAddress& address, std::size_t local_offset, std::size_t width, std::size_t rows,
           std::size_t stride) {
    const std::size_t extent = rows == 0 ? 0 : checked_sum(checked_product(rows - 1, stride, call_), width, call_);
    const AreaOffset& at = Access::state(address);
    Location remote = space_.resolve(at, extent, use_, call_);
    if (extent != 0 && remote.transport == nullptr && intersect(remote.data, extent, local_.data, local_.bytes)) {
      for (std::size_t row = 0; row < rows; ++row) {
        if (intersect(remote.data + row * stride, width, local_.data, local_.bytes)) {
          call_.fail(Errc::overlap, "the ", width, " bytes at offset ", at.offset + row * stride, " of ",
                     space_.name_of(at.area), " overlap the other side");
        }
      }
    }
    Location local = local_.part(local_offset, width * rows);
    plan_.add(use_ == Use::write ? Move{std::move(remote), std::move(local), width, rows, stride, width}
                                 : Move{std::move(local), std::move(remote), width, rows, width, stride});
  }

  const AddressSpace& space_;
  Location local_;
  Use use_;
  const Call& call_;
  Plan plan_;
};

/// One address, a `Strided`, or a range of extents.
template <class F>
concept RemoteSide = requires(PlanBuilder& builder, const F& remote) { std::move(builder).plan(remote); };

}  // namespace hetero::detail
