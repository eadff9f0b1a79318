#include "memory.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "entry.hpp"

namespace soft_ze {
namespace {

// Like Intel's driver, this one ignores the alignment asked for: every allocation starts this far into a page.
constexpr std::size_t skew = 64;

std::size_t mapped_size(std::size_t size) { return (skew + size + 4095) & ~std::size_t{4095}; }

std::byte* map_pages(std::size_t size, int protection) {
  void* pages = mmap(nullptr, mapped_size(size), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    throw Refusal{ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY};
  }
  madvise(pages, mapped_size(size), MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages) + skew;
}

void move_pages(std::byte* to, std::byte* from, std::size_t size) {
  const std::size_t bytes = mapped_size(size);
  if (mremap(from - skew, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to - skew) == MAP_FAILED) {
    std::terminate();
  }
}

/// Whether the descriptor's extension lifts the limit on size.
bool relaxes_limits(const Context& context, const void* next) {
  if (next == nullptr) {
    return false;
  }
  require(context.driver->relaxed_limits, Rule::version, "the driver has no extension for pNext");
  const auto* limits = static_cast<const ze_relaxed_allocation_limits_exp_desc_t*>(next);
  return (checked(limits, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC).flags &
          ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE) != 0;
}

void* allocate(Context& context, Device* device, ze_memory_type_t type, std::size_t size, std::size_t alignment,
               const void* next) {
  require_alive(context);
  require(size != 0, Rule::bounds, "the size is 0");
  require(alignment == 0 || std::has_single_bit(alignment), Rule::structure, "the alignment is not a power of two");
  const Product& product = (device != nullptr ? *device : context.driver->devices[0]).product;
  if (!relaxes_limits(context, next) && size > product.max_allocation) {
    throw Refusal{ZE_RESULT_ERROR_UNSUPPORTED_SIZE};
  }
  if (device != nullptr && size > product.memory - device->used) {
    throw Refusal{ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY};
  }
  if (size > 16 * four_gib) {
    throw Refusal{ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY};
  }
  std::byte* storage = map_pages(size, PROT_READ | PROT_WRITE);
  std::memset(storage, 0xCD, std::min<std::size_t>(size, 65536));
  std::byte* address = type == ZE_MEMORY_TYPE_DEVICE ? map_pages(size, PROT_NONE) : storage;
  auto& allocation = create<Allocation>(&context);
  allocation.context = &context;
  allocation.device = device;
  allocation.type = type;
  allocation.address = address;
  allocation.storage = storage;
  allocation.size = size;
  if (device != nullptr) {
    device->used += size;
  }
  state().memory[address - skew] = std::static_pointer_cast<Allocation>(share(allocation));
  return address;
}

void allocate_device(ze_context_handle_t handle, const ze_device_mem_alloc_desc_t* desc, std::size_t size,
                     std::size_t alignment, ze_device_handle_t device, void** out) {
  require(desc->stype == ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, Rule::structure, "wrong stype");
  auto& context = find<Context>(handle);
  *out = allocate(context, &find_device(device, context), ZE_MEMORY_TYPE_DEVICE, size, alignment, desc->pNext);
}

void allocate_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t* desc, std::size_t size,
                   std::size_t alignment, void** out) {
  require(desc->stype == ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, Rule::structure, "wrong stype");
  *out = allocate(find<Context>(context), nullptr, ZE_MEMORY_TYPE_HOST, size, alignment, desc->pNext);
}

void allocate_shared(ze_context_handle_t handle, const ze_device_mem_alloc_desc_t* desc,
                     const ze_host_mem_alloc_desc_t* host_desc, std::size_t size, std::size_t alignment,
                     ze_device_handle_t device, void** out) {
  require(desc->stype == ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, Rule::structure, "wrong stype");
  checked(host_desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  auto& context = find<Context>(handle);
  Device* owner = device == nullptr ? nullptr : &find_device(device, context);
  *out = allocate(context, owner, ZE_MEMORY_TYPE_SHARED, size, alignment, desc->pNext);
}

// Freed addresses stay reserved and inaccessible for a while, so that a late use is recognised.
void quarantine(const Allocation& allocation) {
  static auto* const freed = new std::deque<const std::byte*>;
  madvise(allocation.address - skew, mapped_size(allocation.size), MADV_DONTNEED);
  mprotect(allocation.address - skew, mapped_size(allocation.size), PROT_NONE);
  freed->push_back(allocation.address - skew);
  if (freed->size() > 32) {
    const auto oldest = state().memory.extract(freed->front());
    munmap(oldest.mapped()->address - skew, mapped_size(oldest.mapped()->size));
    freed->pop_front();
  }
}

void free_memory(ze_context_handle_t context, void* pointer) {
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr && allocation->address == pointer && !allocation->destroyed, Rule::freed_memory,
          "not the start of a live allocation");
  require(allocation->context == &find<Context>(context), Rule::context, "the memory belongs to another context");
  destroy(*allocation, Rule::freed_memory);
  if (allocation->device != nullptr) {
    allocation->device->used -= allocation->size;
  }
  if (allocation->storage != allocation->address) {
    munmap(allocation->storage - skew, mapped_size(allocation->size));
  }
  quarantine(*allocation);
}

const Allocation* owned_by(ze_context_handle_t handle, const void* pointer) {
  const auto& context = find<Context>(handle);
  const Allocation* found = allocation_at(pointer);
  const bool owned = found != nullptr && !found->destroyed && found->context == &context &&
                     Access{found->address, found->size}.overlaps({static_cast<const std::byte*>(pointer), 1});
  return owned ? found : nullptr;
}

void get_allocation_properties(ze_context_handle_t context, const void* pointer, ze_memory_allocation_properties_t* out,
                               ze_device_handle_t* device) {
  const Allocation* allocation = owned_by(context, pointer);
  checked(out, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES).pageSize = 4096;
  out->type = allocation != nullptr ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
  if (device != nullptr) {
    *device = reinterpret_cast<ze_device_handle_t>(allocation != nullptr ? allocation->device : nullptr);
  }
}

ze_result_t get_address_range(ze_context_handle_t context, const void* pointer, void** base, std::size_t* size) {
  const Allocation* allocation = owned_by(context, pointer);
  if (allocation == nullptr) {
    return ZE_RESULT_ERROR_UNKNOWN;
  }
  if (base != nullptr) {
    *base = allocation->address;
  }
  if (size != nullptr) {
    *size = allocation->size;
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

Allocation* allocation_at(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  auto after = state().memory.upper_bound(address);
  if (after == state().memory.begin()) {
    return nullptr;
  }
  const auto& [pages, allocation] = *--after;
  return std::less{}(address, pages + mapped_size(allocation->size)) ? allocation.get() : nullptr;
}

std::byte* reach(const Target& target, Command& command, const void* pointer, std::size_t size, Origin origin) {
  require(pointer != nullptr, Rule::structure, "the pointer is null");
  auto* address = static_cast<std::byte*>(const_cast<void*>(pointer));
  Allocation* allocation = allocation_at(pointer);
  if (allocation == nullptr) {
    require(origin == Origin::anywhere, Rule::foreign_memory, "the driver did not allocate this memory");
    return address;
  }
  require(!allocation->destroyed, Rule::freed_memory, "the memory was freed");
  const auto offset = static_cast<std::size_t>(address - allocation->address);
  require(offset <= allocation->size && size <= allocation->size - offset, Rule::bounds,
          "the range leaves its allocation");
  // To one driver, another's pinned memory is ordinary host memory.
  const bool ordinary = allocation->type == ZE_MEMORY_TYPE_HOST && origin == Origin::anywhere &&
                        allocation->context->driver != target.context->driver;
  require(ordinary || allocation->context == target.context, Rule::context, "the memory belongs to another context");
  require(allocation->device == nullptr || allocation->device == target.device || target.context->driver->peer_access,
          Rule::peer_access, "the memory is on a device that this one cannot reach");
  command.used.push_back(share(*allocation));
  return allocation->storage + offset;
}

void expose(const Allocation& allocation) { move_pages(allocation.address, allocation.storage, allocation.size); }

void hide(const Allocation& allocation) {
  move_pages(allocation.storage, allocation.address, allocation.size);
  mprotect(allocation.address - skew, mapped_size(allocation.size), PROT_NONE);
}

void install(ze_mem_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeMemAllocDevice", allocate_device>(table.pfnAllocDevice);
  serve<"zeMemAllocHost", allocate_host>(table.pfnAllocHost);
  serve<"zeMemAllocShared", allocate_shared>(table.pfnAllocShared);
  serve<"zeMemFree", free_memory>(table.pfnFree);
  serve<"zeMemGetAllocProperties", get_allocation_properties>(table.pfnGetAllocProperties);
  serve<"zeMemGetAddressRange", get_address_range>(table.pfnGetAddressRange);
}

}  // namespace soft_ze
