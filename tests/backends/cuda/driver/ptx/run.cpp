#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "module.hpp"

namespace soft_cuda::ptx {
namespace {

constexpr std::size_t stack_bytes = 16 * 1024UL;

struct Frame {
  const Function* function;
  const Instruction* next;
  std::size_t first_slot;
  std::size_t stack_end;
};

struct Thread {
  std::vector<Frame> frames;
  std::vector<Bits> slots;
  std::array<Chunk, stack_bytes / sizeof(Chunk)> stack;
};

class Machine {
 public:
  Machine(Launch& launch, const std::function<Window(Bits)>& memory) : launch_{launch}, memory_{memory} {}

  void run_block(Bits number, Bits seed) {
    for (Region& region : launch_.module->regions) {
      if (region.space == Space::shared) {
        std::memset(region.storage.data(), 0xCD, size_of(region));
      }
    }
    const auto& [block, grid] = std::pair{launch_.block, launch_.grid};
    const Bits count = Bits{block[0]} * block[1] * block[2];
    std::size_t waiting = 0;
    for (Bits turn = 0; turn < count; ++turn) {
      const Bits item = (seed % 2 == 0 ? turn + (seed % count) : (2 * count) - turn - (seed % count)) % count;
      if (waiting == threads_.size()) {
        threads_.push_back(std::make_unique<Thread>());
      }
      Thread& thread = *threads_[waiting];
      const std::array<Bits, first_free_slot> special{
          1,        item % block[0],  item / block[0] % block[1], item / block[0] / block[1], block[0], block[1],
          block[2], number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1], grid[0],  grid[1],
          grid[2]};
      Bits* slots = enter(thread, *launch_.kernel, special);
      for (const Variable& parameter : launch_.kernel->parameters) {
        slots[parameter.slot] = reinterpret_cast<Bits>(launch_.parameters.data()) + parameter.offset;
      }
      waiting += resume(thread) ? 1U : 0U;
    }
    while (waiting != 0) {
      const auto barrier_of = [&](std::size_t index) { return threads_[index]->frames.back().next; };
      const Instruction* barrier = barrier_of(0);
      const std::size_t arrived = std::exchange(waiting, 0);
      for (std::size_t index = 0; index < count; ++index) {
        if (arrived != count || barrier_of(index) != barrier) {
          throw Fault{719, "the threads of a block do not all come to one barrier"};
        }
        waiting += resume(*threads_[index]) ? 1U : 0U;
      }
      std::reverse(threads_.begin(), threads_.begin() + static_cast<std::ptrdiff_t>(count));
    }
  }

 private:
  std::size_t size_of(const Region& region) const {
    return &region == &launch_.module->regions.front() ? launch_.shared_bytes : region.bytes;
  }

  static Bits* enter(Thread& thread, const Function& function, const std::array<Bits, first_free_slot>& special) {
    const bool first = thread.frames.empty();
    const std::size_t first_slot =
        first ? 0 : thread.frames.back().first_slot + thread.frames.back().function->slots.size();
    const std::size_t start = first ? 0 : (thread.frames.back().stack_end + 63) / 64 * 64;
    if (start + function.frame_bytes > stack_bytes || thread.frames.size() > 256) {
      throw Fault{714, "the stack overflows"};
    }
    thread.frames.push_back({&function, function.code.data(), first_slot, start + function.frame_bytes});
    thread.slots.resize(std::max(thread.slots.size(), first_slot + function.slots.size()));
    Bits* slots = &thread.slots[first_slot];
    std::ranges::copy(function.slots, slots);
    std::ranges::copy(special, slots);
    for (const Variable& local : function.locals) {
      slots[local.slot] = reinterpret_cast<Bits>(thread.stack.data()) + start + local.offset;
    }
    return slots;
  }

  static void call(Thread& thread, const Instruction& instruction) {
    const std::size_t caller = thread.frames.back().first_slot;
    std::array<Bits, first_free_slot> special{};
    std::copy_n(thread.slots.begin(), special.size(), special.begin());
    Bits* slots = enter(thread, *instruction.callee, special);
    for (std::size_t index = 0; index < instruction.slots.size(); ++index) {
      slots[instruction.callee->parameters.at(index).slot] = thread.slots[caller + instruction.slots[index]];
    }
  }

  static Window window_of(std::span<Chunk> storage, std::size_t bytes, Space space) {
    return {reinterpret_cast<Bits>(storage.data()), bytes, reinterpret_cast<std::byte*>(storage.data()), space};
  }

  Window find(Thread& thread, Bits address) {
    const auto has = [&](const Window& window) { return address - window.begin < window.bytes; };
    for (const Window& window : {window_of(thread.stack, thread.frames.back().stack_end, Space::local),
                                 window_of(launch_.parameters, launch_.kernel->parameter_bytes, Space::param)}) {
      if (has(window)) {
        return window;
      }
    }
    if (const auto known = std::ranges::find_if(known_, has); known != known_.end()) {
      return *known;
    }
    for (Region& region : launch_.module->regions) {
      if (const Window window = window_of(region.storage, size_of(region), region.space); has(window)) {
        return known_.emplace_back(window);
      }
    }
    return known_.emplace_back(memory_(address));
  }

  /// Checks the bounds, the alignment and the state space. A call's parameters are on the stack.
  std::byte* reach(Thread& thread, const Instruction& instruction, Bits base) {
    const Bits address = base + instruction.offset;
    const std::size_t bytes = std::size_t{instruction.type.bits} / 8 * instruction.count;
    const Window window = find(thread, address);
    const bool read_only = window.space == Space::constant || window.space == Space::param;
    const bool right_space = instruction.space == window.space || instruction.space == Space::generic ||
                             (instruction.space == Space::param && window.space == Space::local);
    if (window.bytes < bytes || address - window.begin > window.bytes - bytes) {
      throw Fault{700, "a kernel used an address outside its memory"};
    }
    if (!right_space || (read_only && instruction.op != Op::ld) ||
        (instruction.op == Op::atom && window.space == Space::local)) {
      throw Fault{717, "a kernel used an address in the wrong state space"};
    }
    if (address % bytes != 0) {
      throw Fault{716, "a kernel used a misaligned address"};
    }
    return window.storage + (address - window.begin);
  }

  void access(Thread& thread, const Instruction& instruction, Bits* slots) {
    const std::size_t bytes = instruction.type.bits / 8;
    const Slot* named = instruction.slots.data();
    std::byte* place = reach(thread, instruction, slots[named[instruction.op == Op::st ? 0 : instruction.count]]);
    for (std::size_t element = 0; element < instruction.count; ++element, place += bytes) {
      Bits value = 0;
      if (instruction.op == Op::st) {
        std::memcpy(place, &slots[named[1 + element]], bytes);
        continue;
      }
      std::memcpy(&value, place, bytes);
      if (instruction.op == Op::atom) {
        const Bits changed = compute(instruction, instruction.atomic, value, slots[named[2]], slots[named[3]], 0);
        std::memcpy(place, &changed, bytes);
      }
      slots[named[element]] = as(instruction.type, value);
    }
  }

  static void repack(const Instruction& instruction, Bits* slots) {
    const Slot* named = instruction.slots.data();
    const Type part{'u', instruction.type.bits / instruction.count};
    Bits whole = instruction.op == Op::unpack ? slots[named[instruction.count]] : 0;
    for (unsigned index = 0; index < instruction.count; ++index) {
      if (instruction.op == Op::unpack) {
        slots[named[index]] = whole >> (index * part.bits);
      } else {
        whole |= as(part, slots[named[1 + index]]) << (index * part.bits);
      }
    }
    if (instruction.op == Op::pack) {
      slots[named[0]] = whole;
    }
  }

  /// Returns true at a barrier, and false at the end.
  bool resume(Thread& thread) {
    while (!thread.frames.empty()) {
      Frame& frame = thread.frames.back();
      Bits* slots = &thread.slots[frame.first_slot];
      const Instruction& instruction = *frame.next++;
      if (((slots[instruction.guard] & 1U) != 0) == instruction.negated) {
        continue;
      }
      switch (const Slot* named = instruction.slots.data(); instruction.op) {
        case Op::ld:
        case Op::st:
        case Op::atom:
          access(thread, instruction, slots);
          break;
        case Op::pack:
        case Op::unpack:
          repack(instruction, slots);
          break;
        case Op::bra:
          frame.next = &frame.function->code[instruction.offset];
          break;
        case Op::call:
          call(thread, instruction);
          break;
        case Op::ret:
          thread.frames.pop_back();
          break;
        case Op::exit:
          thread.frames.clear();
          break;
        case Op::bar:
          return true;
        case Op::trap:
          throw Fault{719, "a kernel trapped"};
        default:
          slots[named[0]] =
              compute(instruction, instruction.op, slots[named[1]], slots[named[2]], slots[named[3]], slots[named[4]]);
      }
    }
    return false;
  }

  Launch& launch_;
  const std::function<Window(Bits)>& memory_;
  std::vector<Window> known_;
  std::vector<std::unique_ptr<Thread>> threads_;
};

}  // namespace

void run(Launch& launch, std::uint64_t seed, const std::function<Window(Bits)>& memory) {
  Machine machine{launch, memory};
  const Bits blocks = Bits{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  for (Bits turn = 0; turn < blocks; ++turn) {
    machine.run_block((turn + (seed % blocks)) % blocks, seed + turn);
  }
}

}  // namespace soft_cuda::ptx
