#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "module.hpp"

namespace soft_gpu {
namespace {

constexpr std::size_t stack_bytes = 16 * 1024UL;

struct Frame {
  const Function* function;
  const Instruction* next;
  std::size_t first_slot;
  std::size_t stack_end;
};

/// Why a thread has stopped. One that has returned would hang a barrier on some GPUs; an `exit` releases it.
enum class Stop { returned, exited, barrier, shuffle };

struct Thread {
  Stop stop = Stop::returned;
  bool carry = true;  // it starts undefined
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
    block_.assign(count, nullptr);
    std::size_t waiting = 0;
    for (Bits turn = 0; turn < count; ++turn) {
      const Bits item = in_turn(turn, count, seed);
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
      thread.stop = resume(thread);
      const bool goes_on = thread.stop >= Stop::barrier;
      block_[item] = goes_on ? &thread : thread.stop == Stop::exited ? exited_.get() : returned_.get();
      waiting += goes_on ? 1U : 0U;
    }
    while (waiting != 0) {
      // Each warp goes as far as it can before the next starts, in an order that turns round at each barrier.
      const Bits warps = (count + warp_size - 1) / warp_size;
      for (Bits turn = 0; turn < warps; ++turn) {
        const Bits first = in_turn(turn, warps, seed) * warp_size;
        const auto warp = std::span{block_}.subspan(first, std::min(warp_size, count - first));
        while (all_at(Stop::shuffle, warp)) {
          shuffle(warp);
          resume_all(warp, seed);
        }
      }
      if (!all_at(Stop::barrier, block_)) {
        break;
      }
      resume_all(block_, ++seed);
    }
  }

 private:
  static constexpr Bits warp_size = 32;

  static Bits in_turn(Bits turn, Bits count, Bits seed) {
    return (seed % 2 == 0 ? turn + (seed % count) : (2 * count) - turn - (seed % count)) % count;
  }

  /// Whether any thread has come to `stop`. Then all that have not exited must be at the same instruction.
  static bool all_at(Stop stop, std::span<Thread* const> threads) {
    const auto one = std::ranges::find(threads, stop, &Thread::stop);
    const auto agrees = [&](const Thread* other) {
      return other->stop == Stop::exited ||
             (other->stop == stop && other->frames.back().next == (*one)->frames.back().next);
    };
    if (one != threads.end() && !std::ranges::all_of(threads, agrees)) {
      throw Fault{719, stop == Stop::barrier ? "the threads of a block do not all come to one barrier"
                                             : "the threads of a warp do not all come to one shuffle"};
    }
    return one != threads.end();
  }

  void resume_all(std::span<Thread* const> threads, Bits seed) {
    for (Bits turn = 0; turn < threads.size(); ++turn) {
      if (Thread& thread = *threads[in_turn(turn, threads.size(), seed)]; thread.stop != Stop::exited) {
        thread.stop = resume(thread);
      }
    }
  }

  /// Only of a whole warp, by index. A thread that has exited gives no defined value.
  static void shuffle(std::span<Thread* const> warp) {
    const auto operand = [](Thread& thread, std::size_t index) -> Bits& {
      const Frame& frame = thread.frames.back();
      return thread.slots[frame.first_slot + frame.next[-1].slots[index]];
    };
    std::array<Bits, warp_size> values{};
    for (std::size_t lane = 0; lane < warp.size(); ++lane) {
      values[lane] = warp[lane]->stop == Stop::shuffle ? operand(*warp[lane], 1) : 0xDEAD'BEEF;
    }
    for (Thread* thread : warp) {
      if (thread->stop == Stop::shuffle) {
        if (warp.size() != warp_size || operand(*thread, 3) != 31 || (operand(*thread, 4) & UINT32_MAX) != UINT32_MAX) {
          throw Fault{715, "a shuffle is not of a whole warp"};
        }
        operand(*thread, 0) = values[operand(*thread, 2) % warp_size];
      }
    }
  }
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
    if (instruction.op == Op::atom && !window.has_atomics) {
      throw Fault{717, "a kernel used an atomic on host memory"};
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

  /// A sum or a difference that takes the carry flag, or sets it. For a difference, the flag is the borrow.
  static void carry(Thread& thread, const Instruction& instruction, Bits* slots) {
    const Type type{'u', instruction.type.bits};
    const Bits a = as(type, slots[instruction.slots[1]]);
    const Bits b = as(type, slots[instruction.slots[2]]);
    const Bits in = (instruction.op == Op::addc || instruction.op == Op::subc) && thread.carry ? 1 : 0;
    const bool adds = instruction.op == Op::add || instruction.op == Op::addc;
    if (!adds && instruction.op != Op::sub && instruction.op != Op::subc) {
      throw Fault{715, "an instruction does not have a carry"};
    }
    const Bits result = slots[instruction.slots[0]] = as(type, adds ? a + b + in : a - b - in);
    if (instruction.sets_carry) {
      thread.carry = result == a ? in != 0 : adds == (result < a);
    }
  }

  Stop resume(Thread& thread) {
    while (!thread.frames.empty()) {
      Frame& frame = thread.frames.back();
      Bits* slots = &thread.slots[frame.first_slot];
      const Instruction& instruction = *frame.next++;
      if (((slots[instruction.guard] & 1U) != 0) == instruction.negated) {
        continue;
      }
      if (instruction.sets_carry || instruction.op == Op::addc || instruction.op == Op::subc) {
        carry(thread, instruction, slots);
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
        case Op::brx: {
          const Bits entry = instruction.offset + 1 + (slots[named[0]] & UINT32_MAX);
          if (entry >= frame.function->code[instruction.offset].offset) {
            throw Fault{718, "a branch's index is outside its table"};
          }
          frame.next = &frame.function->code[entry];
          break;
        }
        case Op::call:
          call(thread, instruction);
          break;
        case Op::ret:
          thread.frames.pop_back();
          break;
        case Op::exit:
          thread.frames.clear();
          return Stop::exited;
        case Op::bar:
          return Stop::barrier;
        case Op::shfl:
          return Stop::shuffle;
        case Op::trap:
          throw Fault{719, "a kernel trapped"};
        default:
          slots[named[0]] =
              compute(instruction, instruction.op, slots[named[1]], slots[named[2]], slots[named[3]], slots[named[4]]);
      }
    }
    return Stop::returned;
  }

  Launch& launch_;
  const std::function<Window(Bits)>& memory_;
  std::vector<Window> known_;
  std::vector<std::unique_ptr<Thread>> threads_;
  std::vector<Thread*> block_;  // by their numbers; the next two stand for those that ended before any other stopped
  std::unique_ptr<Thread> returned_ = std::make_unique<Thread>();
  std::unique_ptr<Thread> exited_ = std::make_unique<Thread>(Thread{.stop = Stop::exited});
};

}  // namespace

void run(Launch& launch, std::uint64_t seed, const std::function<Window(Bits)>& memory) {
  Machine machine{launch, memory};
  const Bits blocks = Bits{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  for (Bits turn = 0; turn < blocks; ++turn) {
    machine.run_block((turn + (seed % blocks)) % blocks, seed + turn);
  }
}

}  // namespace soft_gpu
