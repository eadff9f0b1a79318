#include <algorithm>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <utility>

#include "module.hpp"
#include "turns.hpp"

namespace soft_gpu {
namespace {

constexpr std::size_t stack_bytes = 64 * 1024UL;

struct Frame {
  const Function* function;
  const Instruction* next;
  std::size_t first_slot;
  std::size_t stack_end;
};

/// Why a thread has stopped. One that has returned would hang a barrier on some GPUs; an `exit` releases it.
/// While costs are counted, it also stops to keep in step with its warp: before each access, and each jump back.
enum class Stop { returned, exited, barrier, warp, in_step };

struct Thread {
  Stop stop = Stop::returned;
  Bits number = 0;
  bool carry = true;  // it starts undefined
  std::vector<Frame> frames;
  std::vector<Bits> slots;
  std::array<Chunk, stack_bytes / sizeof(Chunk)> stack;
};

class Machine {
 public:
  /// `turns` is null if no other machine runs blocks of the launch.
  Machine(Launch& launch, const std::function<Window(Bits)>& memory, Turns* turns)
      : launch_{launch}, memory_{memory}, turns_{turns} {
    for (Region& region : launch.module->regions) {
      Window& window = known_.emplace_back(window_of(region.storage, size_of(region), region.space));
      if (region.space == Space::shared) {  // every block has its own, at the same addresses
        window.storage = shared_.emplace_back(window.bytes).data();
      }
    }
  }

  void run_block(Bits number, Bits seed) {
    for (std::vector<std::byte>& bytes : shared_) {
      std::ranges::fill(bytes, std::byte{0xCD});
    }
    const auto& [block, grid] = std::pair{launch_.block, launch_.grid};
    const Bits count = Bits{block[0]} * block[1] * block[2];
    block_.assign(count, nullptr);
    unfenced_.clear();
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
      thread.number = item;
      thread.stop = resume(thread);
      const bool goes_on = thread.stop >= Stop::barrier;
      block_[item] = goes_on ? &thread : thread.stop == Stop::exited ? exited_.get() : returned_.get();
      waiting += goes_on ? 1U : 0U;
    }
    while (waiting != 0) {
      // Each warp goes as far as it can before the next starts, in an order that turns round at each barrier.
      const Bits warps = (count + warp_size_ - 1) / warp_size_;
      for (Bits turn = 0; turn < warps; ++turn) {
        const Bits first = in_turn(turn, warps, seed) * warp_size_;
        const auto warp = std::span{block_}.subspan(first, std::min(warp_size_, count - first));
        for (keep_in_step(warp); all_at(Stop::warp, warp); keep_in_step(warp)) {
          exchange_in(warp);
          resume_all(warp, seed);
        }
      }
      if (!all_at(Stop::barrier, block_)) {
        break;
      }
      pass_barrier();
      resume_all(block_, ++seed);
    }
  }

 private:
  /// The instruction that a thread has stopped after.
  static const Instruction& last(const Thread& thread) { return thread.frames.back().next[-1]; }

  static Bits& operand(Thread& thread, const Instruction& instruction, std::size_t index) {
    return thread.slots[thread.frames.back().first_slot + instruction.slots[index]];
  }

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
                                             : "the threads of a warp do not all come to one shuffle, vote or barrier"};
    }
    return one != threads.end();
  }

  void resume_all(std::span<Thread* const> threads, Bits seed) {
    for (Bits turn = 0; turn < threads.size(); ++turn) {
      if (Thread& thread = *threads[in_turn(turn, threads.size(), seed)]; thread.stop >= Stop::barrier) {
        thread.stop = resume(thread);
      }
    }
  }

  /// Lets the threads that are furthest behind go on together, as a warp does, until none has stopped for that.
  void keep_in_step(std::span<Thread* const> warp) {
    std::vector<Thread*> behind;
    std::vector<Bits> addresses;
    for (; launch_.costs != nullptr; behind.clear(), addresses.clear()) {
      const Instruction* first = nullptr;
      for (Thread* thread : warp) {
        const Instruction* next = thread->stop == Stop::in_step ? thread->frames.back().next : nullptr;
        if (next != nullptr && (first == nullptr || std::less{}(next, first))) {
          first = next;
          behind.clear();
        }
        if (next != nullptr && next == first) {
          behind.push_back(thread);
        }
      }
      if (first == nullptr) {
        return;
      }
      if (first->op != Op::bra) {
        for (Thread* thread : behind) {
          addresses.push_back(operand(*thread, *first, first->op == Op::st ? 0 : first->count) + first->offset);
        }
        count_request(*launch_.costs, *launch_.module, *first, find(*behind[0], addresses[0]).space, addresses);
      }
      for (Thread* thread : behind) {
        thread->stop = resume(*thread, true);
      }
    }
  }

  /// A shuffle by index, a ballot or a barrier, of a whole warp. A thread that has exited gives no defined value.
  void exchange_in(std::span<Thread* const> warp) const {
    std::array<Bits, 32> values{};
    Bits votes = 0;
    for (std::size_t lane = 0; lane < warp.size(); ++lane) {
      values[lane] = warp[lane]->stop == Stop::warp ? operand(*warp[lane], last(*warp[lane]), 1) : 0xDEAD'BEEE;
      votes |= (values[lane] & 1U) << lane;
    }
    for (Thread* thread : warp) {
      if (thread->stop != Stop::warp) {
        continue;
      }
      const Instruction& instruction = last(*thread);
      const auto at = [&](std::size_t index) -> Bits& { return operand(*thread, instruction, index); };
      const Bits members = at(instruction.op == Op::shfl ? 4 : instruction.op == Op::vote ? 2 : 0);
      if (warp.size() != warp_size_ || (members & UINT32_MAX) != UINT32_MAX) {
        throw Fault{715, "a shuffle, a vote or a barrier is not of a whole warp"};
      }
      if (instruction.op == Op::vote) {
        at(0) = votes;
      } else if (instruction.op == Op::shfl) {
        const Bits segment = at(3) >> 8U & 31U;  // the bits of its own lane that a thread keeps
        const Bits source = (thread->number & segment) | (at(2) & 31U & ~segment);
        if ((at(3) & 31U) != 31 || (warp_size_ != 32 && (at(2) & UINT32_MAX) >= warp_size_)) {
          throw Fault{715, "a shuffle reads outside its warp"};
        }
        at(0) = values[source];
      }
    }
  }

  void pass_barrier() {
    const Instruction& barrier = last(**std::ranges::find(block_, Stop::barrier, &Thread::stop));
    const auto waits = [](const Thread* thread) { return thread->stop == Stop::barrier; };
    if (barrier.atomic == Op::bit_or) {
      const bool any = std::ranges::any_of(
          block_, [&](Thread* thread) { return waits(thread) && (operand(*thread, barrier, 2) & 1U) != 0; });
      for (Thread* thread : block_) {
        if (waits(thread)) {
          operand(*thread, barrier, 0) = any ? 1 : 0;
        }
      }
    }
    if (!barrier.relaxed) {
      unfenced_.clear();
    }
    ++barriers_;
    if (turns_ != nullptr) {
      turns_->yield();
    }
    if (launch_.costs != nullptr) {
      ++launch_.costs->barriers;
    }
  }

  /// What a thread wrote to global memory is not another's to touch after a barrier that orders only local memory.
  void check_fence(const Thread& thread, const Instruction& instruction, Bits address) {
    if (const auto written = unfenced_.find(address);
        written != unfenced_.end() && written->second.first != thread.number && written->second.second != barriers_) {
      throw Fault{719, "threads pass a value through global memory, and the barrier between them does not order that"};
    }
    if (instruction.op != Op::ld) {
      unfenced_[address] = {thread.number, barriers_};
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
    return known_.emplace_back(memory_(address));
  }

  /// Checks the bounds, the alignment and the state space. A call's parameters are on the stack.
  std::byte* reach(Thread& thread, const Instruction& instruction, Bits base) {
    const Bits address = base + instruction.offset;
    const std::size_t bytes = instruction.bytes();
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
    if (address % (instruction.alignment != 0 ? instruction.alignment : bytes) != 0) {
      throw Fault{716, "a kernel used a misaligned address"};
    }
    if (launch_.kernel->has_local_barriers && window.space == Space::global && !instruction.relaxed &&
        instruction.op != Op::atom) {
      check_fence(thread, instruction, address);
    }
    return window.storage + (address - window.begin);
  }

  void access(Thread& thread, const Instruction& instruction, Bits* slots) {
    const std::size_t bytes = instruction.type.bits / 8;
    const Slot* named = instruction.slots.data();
    if (turns_ != nullptr && instruction.relaxed && ++polls_ % 64 == 0) {
      turns_->yield();
    }
    std::byte* place = reach(thread, instruction, slots[named[instruction.op == Op::st ? 0 : instruction.count]]);
    for (std::size_t element = 0; element < instruction.count; ++element, place += bytes) {
      Bits value = 0;
      if (instruction.op == Op::st) {
        std::memcpy(place, &slots[named[1 + element]], bytes);
        continue;
      }
      std::memcpy(&value, place, bytes);
      if (instruction.op == Op::atom) {
        // In global memory, NVIDIA's sum of floats takes subnormal numbers for zero, and gives none.
        const bool flushes = instruction.type.kind == 'f' && bytes == 4 &&
                             find(thread, slots[named[1]] + instruction.offset).space == Space::global;
        const auto flushed = [&](Bits bits) {
          return flushes && (bits & 0x7F80'0000U) == 0 ? bits & 0x8000'0000U : bits;
        };
        const Bits changed = flushed(
            compute(instruction, instruction.atomic, flushed(value), flushed(slots[named[2]]), slots[named[3]], 0));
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

  /// A sum or a difference that takes the carry flag, or sets it. A difference adds the complement, so its flag is set
  /// if it did not borrow.
  static void carry(Thread& thread, const Instruction& instruction, Bits* slots) {
    const Type type{'u', instruction.type.bits};
    const Bits a = as(type, slots[instruction.slots[1]]);
    const bool adds = instruction.op == Op::add || instruction.op == Op::addc;
    if (!adds && instruction.op != Op::sub && instruction.op != Op::subc) {
      throw Fault{715, "an instruction does not have a carry"};
    }
    const Bits b = as(type, adds ? slots[instruction.slots[2]] : ~slots[instruction.slots[2]]);
    const bool in = instruction.op == Op::addc || instruction.op == Op::subc ? thread.carry : !adds;
    const Bits result = slots[instruction.slots[0]] = as(type, a + b + (in ? 1 : 0));
    if (instruction.sets_carry) {
      thread.carry = result == a ? in : result < a;
    }
  }

  /// A thread that has stopped `in_step` is `released`.
  Stop resume(Thread& thread, bool released = false) {
    while (!thread.frames.empty()) {
      Frame& frame = thread.frames.back();
      Bits* slots = &thread.slots[frame.first_slot];
      const Instruction& instruction = *frame.next++;
      if (((slots[instruction.guard] & 1U) != 0) == instruction.negated) {
        continue;
      }
      if (launch_.costs != nullptr && !std::exchange(released, false) &&
          (instruction.op == Op::ld || instruction.op == Op::st || instruction.op == Op::atom ||
           (instruction.op == Op::bra && &frame.function->code[instruction.offset] < frame.next))) {
        --frame.next;
        return Stop::in_step;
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
        case Op::warp_bar:
        case Op::shfl:
        case Op::vote:
          return Stop::warp;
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
  const Bits warp_size_ = launch_.module->warp_size;
  Turns* turns_;
  Bits polls_ = 0;
  std::vector<std::vector<std::byte>> shared_;
  std::vector<Window> known_;
  Bits barriers_ = 0;
  std::unordered_map<Bits, std::pair<Bits, Bits>> unfenced_;  // by address: the thread, and the barriers before it
  std::vector<std::unique_ptr<Thread>> threads_;
  std::vector<Thread*> block_;  // by their numbers; the next two stand for those that ended before any other stopped
  std::unique_ptr<Thread> returned_ = std::make_unique<Thread>();
  std::unique_ptr<Thread> exited_ = std::make_unique<Thread>(Thread{.stop = Stop::exited});
};

}  // namespace

void run(Launch& launch, std::uint64_t seed, const std::function<Window(Bits)>& memory) {
  const Bits blocks = Bits{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  if (launch.costs != nullptr) {
    ++launch.costs->launches;
    launch.costs->groups += blocks;
  }
  Bits next = 0;
  const auto run_blocks = [&](Turns* turns) {
    for (Machine machine{launch, memory, turns}; next < blocks;) {
      const Bits turn = next++;
      machine.run_block((turn + (seed % blocks)) % blocks, seed + turn);
    }
  };
  if (launch.kernel->loads_atomically && launch.kernel->stores_atomically && launch.costs == nullptr && blocks > 1) {
    constexpr Bits resident = 6;
    Turns turns{seed};
    turns.run(std::min(blocks, resident), [&] { run_blocks(&turns); });
  } else {
    run_blocks(nullptr);
  }
}

}  // namespace soft_gpu
