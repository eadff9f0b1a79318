// A transfer, checked whole and turned into copies before any byte moves.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/base/arithmetic.hpp>
#include <hetero/base/wide.hpp>
#include <hetero/core/observer.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dma/address_space.hpp>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// `rows` rows of `width` bytes, each side with its own pitch.
struct Move {
  Place to;
  Place from;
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

  std::vector<Touch> touches() const {
    std::vector<Touch> all;
    for (const Move& move : moves()) {
      all.push_back({.data = move.from.data, .width = move.width, .height = move.rows, .row_pitch = move.from_pitch});
      all.push_back(
          {.data = move.to.data, .width = move.width, .height = move.rows, .row_pitch = move.to_pitch, .writes = true});
    }
    std::erase_if(all, [](const Touch& touch) { return touch.data == nullptr; });  // in another process
    return all;
  }

  /// Tells the observer that the host is about to have this done. Throws if that objects.
  void announce(const Runtime& runtime, const Call& call) const {
    if (runtime.observer != nullptr) [[unlikely]] {
      runtime.observer->accessing(touches(), call);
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

/// Builds the plan for packed `near` memory. `use` is what happens to the far side: a put writes it.
class Planning {
 public:
  Planning(const AddressSpace& space, Place near, Use use, const Call& call) noexcept
      : space_{space}, near_{std::move(near)}, use_{use}, call_{call} {}

  Plan plan(const dma::EffectiveAddress& far) && {
    add(far, 0, near_.bytes, 1, near_.bytes);
    return std::move(plan_);
  }

  Plan plan(const dma::Strided& far) && {
    if (far.block == 0 || far.stride < far.block) {
      call_.fail(Errc::invalid_argument, "the block of ", far.block, " bytes is empty, or longer than the stride ",
                 far.stride);
    }
    if (near_.bytes % far.block != 0) {
      call_.fail(Errc::size_mismatch, near_.bytes, " bytes are not a whole number of blocks of ", far.block);
    }
    add(far.address, 0, far.block, near_.bytes / far.block, far.stride);
    return std::move(plan_);
  }

  Plan plan(std::span<const dma::Extent> far) && {
    std::size_t total = 0;
    for (const dma::Extent& extent : far) {
      total = checked_sum(total, extent.bytes, call_);
    }
    if (total != near_.bytes) {
      call_.fail(Errc::size_mismatch, "the ", far.size(), " extents have ", total, " bytes and the range ",
                 near_.bytes);
    }
    for (const dma::Extent& extent : far) {
      add(extent.address, plan_.bytes(), extent.bytes, 1, extent.bytes);
    }
    return std::move(plan_);
  }

 private:
  void add(const dma::EffectiveAddress& address, std::size_t near_offset, std::size_t width, std::size_t rows,
           std::size_t stride) {
    const std::size_t extent = rows == 0 ? 0 : checked_sum(checked_product(rows - 1, stride, call_), width, call_);
    const AreaOffset& at = Access::state(address);
    Place far = space_.resolve(at, extent, use_, call_);
    if (extent != 0 && far.transport == nullptr && intersect(far.data, extent, near_.data, near_.bytes)) {
      for (std::size_t row = 0; row < rows; ++row) {
        if (intersect(far.data + row * stride, width, near_.data, near_.bytes)) {
          call_.fail(Errc::overlap, "the ", width, " bytes at offset ", at.offset + row * stride, " of ",
                     space_.name_of(at.area), " overlap the other side");
        }
      }
    }
    Place near = near_.part(near_offset, width * rows);
    plan_.add(use_ == Use::write ? Move{std::move(far), std::move(near), width, rows, stride, width}
                                 : Move{std::move(near), std::move(far), width, rows, width, stride});
  }

  const AddressSpace& space_;
  Place near_;
  Use use_;
  const Call& call_;
  Plan plan_;
};

/// One address, a `Strided`, or a range of extents.
template <class F>
concept FarSide = requires(Planning& planning, const F& far) { std::move(planning).plan(far); };

}  // namespace hetero::detail
