#include <algorithm>

#include "module.hpp"

namespace soft_gpu {
namespace {

/// The different pieces of `piece` bytes that accesses of `bytes` touch, by number.
std::vector<Bits> pieces_of(std::span<const Bits> addresses, std::size_t bytes, std::size_t piece) {
  std::vector<Bits> pieces;
  for (const Bits address : addresses) {
    for (Bits number = address / piece; number <= (address + bytes - 1) / piece; ++number) {
      pieces.push_back(number);
    }
  }
  std::ranges::sort(pieces);
  pieces.erase(std::ranges::unique(pieces).begin(), pieces.end());
  return pieces;
}

}  // namespace

void count_request(Costs& costs, const Module& module, const Instruction& instruction, Space space,
                   std::span<const Bits> addresses) {
  const std::size_t each = instruction.bytes();
  const bool atomic = instruction.op == Op::atom;
  if (space == Space::shared) {
    const std::size_t banks = module.warp_size;
    const std::vector<Bits> words = pieces_of(addresses, each, 4);
    std::vector<std::size_t> turns(banks);
    for (const Bits word : words) {
      ++turns[word % banks];
    }
    costs.bank_conflicts += std::ranges::max(turns) - ((words.size() + banks - 1) / banks);
    costs.local_atomics += atomic ? addresses.size() : 0;
  } else if (space == Space::global) {
    const std::size_t bytes = pieces_of(addresses, each, each).size() * each;
    const std::size_t sectors = pieces_of(addresses, each, module.sector_bytes).size();
    costs.bytes_read += instruction.op != Op::st ? bytes : 0;
    costs.bytes_written += instruction.op != Op::ld ? bytes : 0;
    costs.loads += instruction.op == Op::ld ? 1U : 0U;
    costs.sectors += sectors;
    costs.uncoalesced += sectors - ((bytes + module.sector_bytes - 1) / module.sector_bytes);
    costs.global_atomics += atomic ? addresses.size() : 0;
  }
}

}  // namespace soft_gpu
