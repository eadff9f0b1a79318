// Checks MPI's arguments, and turns them into blocks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <vector>

namespace hetero::detail {

/// Throws unless `block` can be used where it lies.
inline void check_bounds(const Block& block, const char* name, const Call& call) {
  if (!block.is_one_range() && block.on_device()) {
    call.fail(Errc::unsupported, "the ", name, " datatype has gaps, and its buffer is in device memory");
  }
  const std::size_t room = block.allocation->bytes;
  const std::uintptr_t offset = address_of(block.start()) - address_of(block.allocation->data);
  if (offset > room || block.map.reach() > room - offset) {
    call.fail(Errc::out_of_range, "the ", name, " block over ", block.map.reach(), " bytes at offset ",
              static_cast<std::ptrdiff_t>(offset), " is outside its buffer of ", room);
  }
}

/// The first `count` blocks of a buffer, each of `times` as many elements as `given` says. They must all lie in the
/// allocation of the first that has any bytes, if that is ours.
inline std::vector<Block> blocks_of(const Session& session, const BufferArguments& given, std::size_t count,
                                    std::size_t times, const char* name, const Call& call) {
  if (!given.count && (given.counts == nullptr || given.displacements == nullptr)) {
    call.fail(Errc::invalid_argument, "the ", name, " counts or displacements are null");
  }
  const Datatype type = decode(given.type, call);
  std::vector<Block> blocks(count);
  Ref<Allocation> allocation;
  std::size_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    Block& block = blocks[index];
    const int length = (given.count ? *given.count : AnyInteger{given.counts[index]}).as_count(call);
    const std::size_t elements = static_cast<std::size_t>(length) * times;
    const std::size_t bytes = checked_product(elements, type.map.bytes(), call);
    const std::ptrdiff_t before =
        given.count ? static_cast<std::ptrdiff_t>(index) * length : given.displacements[index];
    block.map.add(type.map, offset_of(given.buffer) + (before * type.extent), static_cast<std::ptrdiff_t>(elements),
                  type.extent);
    if (total == 0 && bytes != 0) {
      if (given.buffer == MPI_IN_PLACE || address_of(block.start()) < page_size()) {
        call.fail(Errc::invalid_argument, "the ", name, " buffer is null or MPI_IN_PLACE, but has ", bytes, " bytes");
      }
      allocation = session.device()->manager->block_of(block.start());
    }
    total += bytes;
    block.plain = type.plain;
    block.allocation = allocation;
    if (bytes != 0 && !borrowed(allocation.get())) {
      check_bounds(block, name, call);
    }
  }
  for (Block& block : blocks) {
    block.streams = should_stream(2 * total);
  }
  return blocks;
}

/// Of blocks without gaps; those with gaps may interleave.
inline void check_overlap(std::vector<MemoryAccess> blocks, const Call& call) {
  std::ranges::sort(blocks, {}, &MemoryAccess::data);
  std::uintptr_t read_end = 0;
  std::uintptr_t written_end = 0;
  for (const MemoryAccess& block : blocks) {
    const std::uintptr_t begin = address_of(block.data);
    if (begin < written_end || (block.writes && begin < read_end)) {
      call.fail(Errc::overlap, "the block at ", Hex{begin}, " overlaps another, and one of them is received into");
    }
    std::uintptr_t& end = block.writes ? written_end : read_end;
    end = std::max(end, begin + block.width);
  }
}

/// The ranges of the blocks that are in borrowed memory. Neighbours make one range, as they usually all do.
inline std::vector<WrittenRange> borrowed_ranges(const std::vector<Block>& blocks) {
  std::vector<WrittenRange> ranges;
  for (const Block& block : blocks) {
    if (block.bytes() == 0 || block.allocation) {
      continue;
    }
    if (ranges.empty() || address_of(ranges.back().data) + ranges.back().bytes != address_of(block.start())) {
      ranges.push_back({block.start(), 0});
    }
    ranges.back().bytes += block.map.reach();
  }
  return ranges;
}

inline std::shared_ptr<const Pattern> pattern_of(const Session& session, const BufferArguments& send,
                                                 const BufferArguments& receive, const Call& call) {
  require_mpi(call);
  auto pattern = std::make_shared<Pattern>();
  pattern->in_place = send.buffer == MPI_IN_PLACE;
  pattern->receive = blocks_of(session, receive, session.partners, 1, "receive", call);
  pattern->send = pattern->in_place ? pattern->receive : blocks_of(session, send, session.partners, 1, "send", call);
  pattern->written = borrowed_ranges(pattern->receive);
  if (!pattern->in_place) {
    pattern->shared = session.peer_segment_of(pattern->send.back().allocation.get());
    check_overlap(pattern->accesses(), call);
  }
  // The ranks of an intercommunicator's own group have empty blocks.
  for (std::vector<Block>* blocks : {&pattern->send, &pattern->receive}) {
    blocks->insert(blocks->begin(), session.first_partner, Block{});
    blocks->resize(session.fabric->size());
  }
  return pattern;
}

}  // namespace hetero::detail
