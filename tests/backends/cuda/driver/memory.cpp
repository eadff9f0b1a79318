// Allocations, and what the driver says of a pointer.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "state.hpp"

namespace soft_cuda {
namespace {

/// The driver promises no more alignment than this.
constexpr std::size_t skew = 256;

std::byte* map(std::size_t bytes, int protection) {
  void* pages = mmap(nullptr, skew + bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    throw Refusal{Result::out_of_memory};
  }
  madvise(pages, skew + bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages) + skew;
}

void* allocate(MemoryType type, bool managed, std::size_t bytes) {
  CUctx_st& context = current();
  require(bytes != 0, "the size is 0");
  const bool on_device = type == MemoryType::device && !managed;
  if (on_device && bytes > state().pose.device_memory - context.used) {
    throw Refusal{Result::out_of_memory};
  }
  std::byte* storage = map(bytes, PROT_READ | PROT_WRITE);
  std::byte* address = on_device ? map(bytes, PROT_NONE) : storage;
  std::memset(storage, 0xCD, std::min<std::size_t>(bytes, 65536));
  context.used += on_device ? bytes : 0;
  state().memory[address] = std::make_shared<Allocation>(Allocation{&context, type, managed, address, storage, bytes});
  return address;
}

/// A program may count neither on the wait for the device, nor on its absence.
void release(void* pointer, MemoryType type) {
  const std::shared_ptr<Allocation> allocation = allocation_at(pointer);
  require(allocation && allocation->address == pointer && allocation->type == type,
          "not the start of an allocation of this kind");
  require(allocation->context == &current(true), "the memory is of another context");
  require(allocation.use_count() == 2, "work that has not finished uses the memory");
  state().memory.erase(allocation->address);
  await_device(*allocation->context);
  munmap(allocation->storage - skew, skew + allocation->bytes);
  if (allocation->storage != allocation->address) {
    munmap(allocation->address - skew, skew + allocation->bytes);
    allocation->context->used -= allocation->bytes;
  }
}

}  // namespace

std::shared_ptr<Allocation> allocation_at(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  auto after = state().memory.upper_bound(address);
  if (after == state().memory.begin()) {
    return nullptr;
  }
  const auto& [start, allocation] = *--after;
  return std::less{}(address, start + allocation->bytes) ? allocation : nullptr;
}

bool reachable(const CUctx_st& context, const Allocation& allocation) {
  return allocation.storage == allocation.address || allocation.context == &context ||
         context.peers.contains(allocation.context);
}

Result cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return enter(__func__, [&] { *memory = allocate(MemoryType::device, false, bytes); });
}

Result cuMemAllocManaged(void** memory, std::size_t bytes, unsigned flags) {
  return enter(__func__, [&] {
    require(flags == attach_global, "the memory is not attached to every stream");
    require(current().product != "wsl", "the host would crash on this memory while any kernel runs");
    *memory = allocate(MemoryType::device, true, bytes);
  });
}

Result cuMemHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  return enter(__func__, [&] {
    require((flags & host_portable) != 0, "the memory would be pinned for one device alone");
    *memory = allocate(MemoryType::host, false, bytes);
  });
}

Result cuMemFree_v2(void* memory) {
  return enter(__func__, [&] { release(memory, MemoryType::device); });
}

Result cuMemFreeHost(void* memory) {
  return enter(__func__, [&] { release(memory, MemoryType::host); });
}

Result cuMemAllocAsync(void** memory, std::size_t bytes, CUstream_st* stream) {
  return enter(__func__, [&] { *memory = (stream_of(stream), allocate(MemoryType::device, false, bytes)); });
}

Result cuMemFreeAsync(void* memory, CUstream_st* stream) {
  return enter(__func__, [&] { stream_of(stream), release(memory, MemoryType::device); });
}

Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** answers, const void* pointer) {
  return enter(__func__, [&] {
    const std::shared_ptr<Allocation> found = allocation_at(pointer);
    const Allocation none{};
    const Allocation& allocation = found ? *found : none;
    for (unsigned index = 0; index < count; ++index) {
      const auto give = [&](auto value) {
        std::memcpy(answers[index], static_cast<void*>(&value), sizeof(decltype(value)));
      };
      switch (attributes[index]) {
        case PointerAttribute::memory_type:
          give(allocation.type);
          break;
        case PointerAttribute::is_managed:
          give(allocation.managed);
          break;
        case PointerAttribute::device_ordinal:
          give(found ? allocation.context->ordinal : -2);
          break;
        case PointerAttribute::range_start:
          give(reinterpret_cast<std::uintptr_t>(allocation.address));
          break;
        default:
          require(false, "the attribute is unknown");
      }
    }
  });
}

}  // namespace soft_cuda
