// A transfer, checked whole and turned into copies before any byte moves.
#pragma once

#include <hetero/detail/base/box.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/dma/detail/address_space.hpp>
#include <hetero/dma/endpoint.hpp>

namespace hetero::detail {

/// Each box of `shape` starts at its location, and is one slice. In another process it has no `data`.
struct Move {
  Location to;
  Location from;
  CopyShape shape;
};

/// Keeps its memory alive. A plain transfer allocates nothing.
class Plan {
 public:
  Plan() = default;

  /// A contiguous copy between two locations of one size.
  Plan(const Location& to, const Location& from) {
    add({to, from, CopyShape::contiguous(to.data, from.data, to.bytes)});
  }

  std::span<const Move> moves() const noexcept {
    return many_.empty() ? std::span{&one_, bytes_ != 0 ? 1U : 0U} : many_;
  }
  std::size_t bytes() const noexcept { return bytes_; }

  /// Device memory that it touches, if any.
  const Allocation* device_block() const noexcept { return device_block_; }

  Transport* transport() const noexcept { return transport_; }
  bool host_only() const noexcept { return device_block_ == nullptr && transport_ == nullptr; }

  void add(Move move) {
    if (move.shape.to.bytes() == 0) {
      return;
    }
    for (const Location* side : {&move.to, &move.from}) {
      device_block_ = device_block_ == nullptr && side->on_device() ? side->block.get() : device_block_;
      transport_ = side->transport != nullptr ? side->transport : transport_;
    }
    if (std::exchange(bytes_, bytes_ + move.shape.to.bytes()) == 0) {
      one_ = std::move(move);
      return;
    }
    if (many_.empty()) {
      many_.push_back(std::move(one_));
    }
    many_.push_back(std::move(move));
  }

  /// What it does to the memory of this process.
  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    for (const Move& move : moves()) {
      all.insert(all.end(), {{move.shape.from, false}, {move.shape.to, true}});
    }
    std::erase_if(all, [](const MemoryAccess& access) { return access.data == nullptr; });
    return all;
  }

  /// Tells the tools that the host is about to have this done. Throws if one objects.
  void check_access(const Runtime& runtime, const Call& call) const {
    if (runtime.host) [[unlikely]] {
      runtime.host.access(accesses(), call);
    }
  }

  /// Only if the caller can touch all of its memory.
  void run_here() const noexcept {
    for (const Move& move : moves()) {
      for (std::size_t row = 0; row < move.shape.to.height; ++row) {
        copy_bytes(move.shape.to.row(row), move.shape.from.row(row), move.shape.to.width);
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

/// `local` is packed. `use` is what happens to the remote side: a put writes it.
inline Plan plan_transfer(const AddressSpace& space, const RemoteRange& range, const Location& local, Use use,
                          const Call& call) {
  Plan plan;
  const auto add = [&](const dma::Strided& blocks, std::size_t count) {
    const auto& [address, width, stride] = blocks;
    const AreaOffset& at = Access::state(address);
    const std::size_t extent = count == 0 ? 0 : checked_sum(checked_product(count - 1, stride, call), width, call);
    Location remote = space.resolve(at, extent, use, call);
    if (extent != 0 && remote.transport == nullptr && intersect(remote.data, extent, local.data, local.bytes)) {
      for (std::size_t offset = 0, row = 0; row < count; ++row, offset += stride) {
        if (intersect(remote.data + offset, width, local.data, local.bytes)) {
          call.fail(Errc::overlap, "the ", width, " bytes at offset ", at.offset + offset, " of ",
                    space.name_of(at.area), " overlap the other side");
        }
      }
    }
    Location part = local.part(plan.bytes(), width * count);
    const Box there =
        extent == part.bytes ? Box{remote.data, extent} : Box{remote.data, width, count, 1, stride, stride * count};
    const Box here = there.packed_at(part.data);
    plan.add(use == Use::write ? Move{std::move(remote), std::move(part), {there, here}}
                               : Move{std::move(part), std::move(remote), {here, there}});
  };

  if (range.contiguous != nullptr) {
    add({*range.contiguous, local.bytes, local.bytes}, 1);
  } else if (const dma::Strided* blocks = range.strided) {
    if (blocks->block == 0 || blocks->stride < blocks->block) {
      call.fail(Errc::invalid_argument, "the block of ", blocks->block, " bytes is empty, or longer than the stride ",
                blocks->stride);
    }
    if (local.bytes % blocks->block != 0) {
      call.fail(Errc::size_mismatch, local.bytes, " bytes are not a whole number of blocks of ", blocks->block);
    }
    add(*blocks, local.bytes / blocks->block);
  } else {
    std::size_t total = 0;
    for (const dma::Extent& extent : range.extents) {
      total = checked_sum(total, extent.bytes, call);
    }
    if (total != local.bytes) {
      call.fail(Errc::size_mismatch, "the ", range.extents.size(), " extents have ", total, " bytes and the range ",
                local.bytes);
    }
    for (const dma::Extent& extent : range.extents) {
      add({extent.address, extent.bytes, extent.bytes}, 1);
    }
  }
  return plan;
}

}  // namespace hetero::detail
