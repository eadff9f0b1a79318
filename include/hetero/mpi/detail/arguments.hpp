// Checks MPI's arguments, and turns them into a pattern.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/mpi/detail/any_integer.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace hetero::detail {

/// One buffer of a call. With a `count`, every block has that many elements and follows the last; else the arrays say.
struct BufferArguments {
  const void* buffer;
  MPI_Datatype type;
  std::optional<AnyInteger> count;
  const int* counts = nullptr;
  const int* displacements = nullptr;
  /// How many times `count` each block has.
  std::size_t times = 1;
};

struct Arguments {
  BufferArguments send;
  BufferArguments receive;
};

/// The side has `ranks` blocks, of which the arguments describe those that `partners` names.
inline Side side_of(const Session& session, const BufferArguments& given, std::span<const int> partners,
                    std::size_t ranks, const char* name, const Call& call) {
  if (!given.count && (given.counts == nullptr || given.displacements == nullptr)) {
    call.fail(Errc::invalid_argument, "the ", name, " counts or displacements are null");
  }
  const Datatype type = decode(given.type, call);
  Side side{.buffer = address_of(given.buffer), .blocks = std::vector<Side::Block>(ranks), .plain = type.plain};
  const std::byte* first_byte = nullptr;
  std::size_t total = 0;
  for (std::size_t index = 0; index < partners.size(); ++index) {
    const int count = (given.count ? *given.count : AnyInteger{given.counts[index]}).as_count(call);
    const std::size_t length = static_cast<std::size_t>(count) * given.times;
    total += checked_product(length, type.map.bytes(), call);
    const std::ptrdiff_t elements =
        given.count ? static_cast<std::ptrdiff_t>(index) * count : given.displacements[index];
    Side::Block& block =
        side.blocks[static_cast<std::size_t>(partners[index])] = {elements * type.extent, type.repeated(length)};
    if (first_byte == nullptr && block.map.bytes() != 0) {
      first_byte = side.at(block.offset + block.map.offset_of(0));
      if (given.buffer == MPI_IN_PLACE || address_of(first_byte) < page_size()) {
        call.fail(Errc::invalid_argument, "the ", name, " buffer is null or MPI_IN_PLACE, but has ", block.map.bytes(),
                  " bytes");
      }
    }
  }

  side.streams = should_stream(2 * total);
  side.allocation = block_of(*session.device->memory, Operand{View<const std::byte>{first_byte, total}});
  side.shared = session.peer_segment_at(first_byte);
  const auto known =
      side.allocation ? std::span{side.allocation->data, side.allocation->bytes} : std::span<std::byte>{};
  for (std::size_t rank = 0; rank < side.blocks.size() && !known.empty(); ++rank) {
    const TypeMap& map = side.blocks[rank].map;
    const std::uintptr_t offset = address_of(side.start_of(rank)) - address_of(known.data());
    if (!side.is_one_range(rank) && side.on_device()) {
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

inline std::shared_ptr<const Pattern> pattern_of(const Session& session, const Arguments& given, const Call& call) {
  require_mpi(call);
  auto pattern = std::make_shared<Pattern>();
  pattern->receive = side_of(session, given.receive, session.partners, session.fabric->size(), "receive", call);
  pattern->in_place = given.send.buffer == MPI_IN_PLACE;
  if (pattern->in_place) {
    pattern->receive.streams = false;  // sending has just brought those lines into the cache
    pattern->send = pattern->receive;
  } else {
    pattern->send = side_of(session, given.send, session.partners, session.fabric->size(), "send", call);
    check_overlap(pattern->accesses(), call);
  }
  return pattern;
}

}  // namespace hetero::detail
