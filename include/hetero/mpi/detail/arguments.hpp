// Checks MPI's arguments, and turns them into a pattern.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/mpi/detail/datatype.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail {

/// One buffer of a call. Without `counts`, every block has `count` elements, and follows the last.
struct BufferArguments {
  const void* buffer;
  MPI_Datatype type;
  int count = 0;
  const int* counts = nullptr;
  const int* displacements = nullptr;
  bool varying = false;
};

/// Block `i` is for the rank `partners[i]`.
inline Side side_of(const Session& session, std::span<const std::size_t> partners, const BufferArguments& given,
                    const char* name, const Call& call) {
  if (given.varying && (given.counts == nullptr || given.displacements == nullptr)) {
    call.fail(Errc::invalid_argument, "the ", name, " counts or displacements are null");
  }
  const Datatype type = decode(given.type, call);
  Side side{.buffer = address_of(given.buffer), .blocks = std::vector<Side::Block>(session.fabric.size())};
  const std::byte* first_byte = nullptr;
  std::size_t total = 0;
  for (std::size_t index = 0; index < partners.size(); ++index) {
    const int count = given.varying ? given.counts[index] : given.count;
    if (count < 0) {
      call.fail(Errc::invalid_argument, "the ", name, " count ", count, " is negative");
    }
    total += checked_product(static_cast<std::size_t>(count), type.map.bytes(), call);
    const std::ptrdiff_t elements =
        given.varying ? given.displacements[index] : static_cast<std::ptrdiff_t>(index) * count;
    Side::Block& block =
        side.blocks[partners[index]] = {elements * type.extent, type.repeated(static_cast<std::size_t>(count))};
    if (first_byte == nullptr && block.map.bytes() != 0) {
      block.map.for_each_run(block.offset, 0, 1,
                             [&](std::ptrdiff_t offset, std::size_t /*length*/) { first_byte = side.at(offset); });
      if (given.buffer == MPI_IN_PLACE || address_of(first_byte) < page_size()) {
        call.fail(Errc::invalid_argument, "the ", name, " buffer is null or MPI_IN_PLACE, but has ", block.map.bytes(),
                  " bytes");
      }
    }
  }

  side.streams = should_stream(2 * total);
  side.allocation = session.device->manager->block_of(first_byte);
  side.shared = session.peer_memory_at(first_byte);
  const auto known =
      side.allocation ? std::span{side.allocation->data, side.allocation->bytes} : std::span<std::byte>{};
  for (std::size_t rank = 0; rank < side.blocks.size() && !known.empty(); ++rank) {
    const TypeMap& map = side.blocks[rank].map;
    const std::uintptr_t offset = address_of(side.start_of(rank)) - address_of(known.data());
    if (!map.contiguous() && side.on_device()) {
      call.fail(Errc::unsupported, "the ", name, " datatype has gaps, and its buffer is in device memory");
    }
    if (map.bytes() != 0 && (offset > known.size() || map.reach() > known.size() - offset)) {
      call.fail(Errc::out_of_range, "the ", name, " block over ", map.reach(), " bytes at offset ",
                static_cast<std::ptrdiff_t>(offset), " is outside its buffer of ", known.size());
    }
  }
  return side;
}

/// Of blocks without gaps; those with gaps may interleave.
inline void check_overlap(const Pattern& pattern, const Call& call) {
  struct Span {
    std::uintptr_t begin;
    std::uintptr_t end;
    bool written;
  };
  std::vector<Span> spans;
  spans.reserve(2 * pattern.send.blocks.size());
  for (const Side* side : {&pattern.send, &pattern.receive}) {
    for (const Side::Block& block : side->blocks) {
      if (const auto begin = address_of(side->at(block.offset + block.map.start()));
          block.map.contiguous() && block.map.bytes() != 0) {
        spans.push_back({begin, begin + block.map.bytes(), side == &pattern.receive});
      }
    }
  }
  std::ranges::sort(spans, {}, &Span::begin);
  std::uintptr_t read_end = 0;
  std::uintptr_t written_end = 0;
  for (const Span& span : spans) {
    if (span.begin < written_end || (span.written && span.begin < read_end)) {
      call.fail(Errc::overlap, "the block at ", Hex{span.begin}, " overlaps another, and one of them is received into");
    }
    std::uintptr_t& end = span.written ? written_end : read_end;
    end = std::max(end, span.end);
  }
}

inline std::shared_ptr<const Pattern> pattern_of(const Session& session, std::span<const std::size_t> partners,
                                                 const BufferArguments& send, const BufferArguments& receive,
                                                 const Call& call) {
  require_mpi(call);
  auto pattern = std::make_shared<Pattern>();
  pattern->receive = side_of(session, partners, receive, "receive", call);
  pattern->in_place = send.buffer == MPI_IN_PLACE;
  pattern->receive.streams &= !pattern->in_place;  // sending has just brought those lines into the cache
  pattern->send = pattern->in_place ? pattern->receive : side_of(session, partners, send, "send", call);
  if (!pattern->in_place) {
    check_overlap(*pattern, call);
  }
  return pattern;
}

}  // namespace hetero::detail
