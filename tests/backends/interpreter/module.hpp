// PTX and SPIR-V, read and run. It knows the instructions that our kernels are made of, and refuses any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "costs.hpp"

namespace soft_gpu {

using Bits = std::uint64_t;
using Slot = std::uint32_t;

struct Type {
  char kind = 0;  ///< b, u, s, f, or p for a predicate.
  unsigned bits = 0;
};

// clang-format off
enum class Op : std::uint8_t {
  add, sub, addc, subc, mul, mad, fma, div, rem, rcp, sqrt, abs, neg, min, max, copysign,
  bit_and, bit_or, bit_xor, bit_not, shl, shr, shf, popc, clz, brev, bfe, bfi, prmt,
  setp, selp, mov, cvt, exch, cas,
  pack, unpack, ld, st, atom, bra, brx, call, ret, exit, bar, warp_bar, shfl, vote, trap
};
enum class Space : std::uint8_t { generic, global, constant, shared, local, param };
// clang-format on

struct Function;

struct Instruction {
  std::size_t bytes() const { return std::size_t{type.bits} / 8 * count; }

  Op op{};
  /// What an atomic does, or how a barrier combines its predicates.
  Op atomic{};
  Type type;
  Type from;  ///< Of a conversion's source.
  Space space = Space::generic;
  /// Of a comparison: a bit each for less, equal, greater and unordered.
  unsigned outcomes = 0;
  /// To a whole number: n, z, m or p; or a, which takes a half away from zero.
  char rounding = 0;
  bool high = false;
  bool wide = false;
  bool left = false;
  bool clamp = false;
  bool sets_carry = false;
  bool negated = false;
  /// An access that is atomic, or a barrier that does not order global memory.
  bool relaxed = false;
  unsigned count = 1;  ///< Of a vector's elements.
  /// What an access needs of its address; 0 stands for its size.
  unsigned alignment = 0;
  Slot guard = 0;
  std::vector<Slot> slots;  ///< Destinations first; but the address of a load comes last.
  Bits offset = 0;          ///< From that address; or a branch's target.
  const Function* callee = nullptr;
};

struct Variable {
  Slot slot;
  std::size_t offset;
  std::size_t bytes;
};

/// Slot 0 holds 1, and the next twelve hold %tid, %ntid, %ctaid and %nctaid.
inline constexpr Slot first_free_slot = 13;

struct Function {
  bool is_kernel = false;
  std::vector<Instruction> code;
  /// Constants have slots as registers do.
  std::vector<Bits> slots = std::vector<Bits>(first_free_slot, 1);
  /// The result, if there is one, and then the parameters. Each slot holds an address.
  std::vector<Variable> parameters;
  std::size_t parameter_bytes = 0;
  std::vector<Variable> locals;
  std::size_t frame_bytes = 0;
  std::array<unsigned, 3> required_block{};
  unsigned most_threads = 1024;
  bool has_local_barriers = false;
  /// Of PTX. With both, its blocks may wait for each other.
  bool loads_atomically = false;
  bool stores_atomically = false;
};

struct alignas(256) Chunk {
  std::array<std::byte, 256> bytes;
};

struct Region {
  Space space;
  std::size_t bytes;
  std::vector<Chunk> storage;
};

/// Of a block's shared memory, as on a GPU of compute capability 7.5.
inline constexpr std::size_t most_shared = 48 * 1024UL;
inline constexpr std::size_t most_shared_on_request = 64 * 1024UL;

struct Module {
  unsigned version = 0;  ///< Times ten.
  unsigned target = 0;
  std::map<std::string, Function, std::less<>> functions;
  /// The first is the dynamic shared memory.
  std::deque<Region> regions;
  std::size_t shared_bytes = 0;
  /// Also the number of banks in shared memory.
  unsigned warp_size = 32;
  unsigned sector_bytes = 32;
};

// These throw `std::invalid_argument`.
void read_ptx(Module& module, std::string_view text);
void read_spirv(Module& module, std::span<const std::uint32_t> words);

/// Adds to `costs` an access by those threads of a warp that are at `instruction`.
void count_request(Costs& costs, const Module& module, const Instruction& instruction, Space space,
                   std::span<const Bits> addresses);

/// The result of an instruction that touches no memory, from its sources.
Bits compute(const Instruction& instruction, Op op, Bits a, Bits b, Bits c, Bits d);

/// `value` as `type` has it, extended to 64 bits.
inline Bits as(Type type, Bits value) {
  const unsigned spare = 64 - type.bits;
  return type.kind == 's' ? static_cast<Bits>(static_cast<std::int64_t>(value << spare) >> spare)
                          : value << spare >> spare;
}

/// Addresses that a kernel may use, and where their bytes are.
struct Window {
  Bits begin = 0;
  std::size_t bytes = 0;
  std::byte* storage = nullptr;
  Space space = Space::global;
  bool has_atomics = true;
};

struct Launch {
  Module* module;
  const Function* kernel;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  std::size_t shared_bytes;
  std::vector<Chunk> parameters;
  /// If it is not null, the threads of a warp go in step, and what they do is added to it.
  Costs* costs = nullptr;
};

/// What ends a context, by the driver's number for it.
struct Fault : std::runtime_error {
  Fault(unsigned number, const std::string& what) : std::runtime_error{what}, result{number} {}
  unsigned result;
};

/// Runs blocks, and their threads, in an order that `seed` gives. Blocks that may wait for each other overlap, unless
/// costs are counted. `memory` gives the window around a global address, or an empty one. Throws `Fault`.
void run(Launch& launch, std::uint64_t seed, const std::function<Window(Bits)>& memory);

}  // namespace soft_gpu
