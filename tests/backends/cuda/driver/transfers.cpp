// Copies and fills.
#include <algorithm>
#include <climits>
#include <cstring>

#include "state.hpp"

namespace soft_cuda {
namespace {

struct Range {
  Range(const void* pointer, std::size_t bytes)
      : allocation{allocation_at(pointer)}, data{static_cast<std::byte*>(const_cast<void*>(pointer))} {
    require(pointer != nullptr && bytes != 0, "the range is null or empty");
    if (allocation) {
      const auto offset = static_cast<std::size_t>(data - allocation->address);
      require(bytes <= allocation->bytes - offset, "the range leaves its allocation");
      data = allocation->storage + offset;
    }
  }

  bool on_host() const { return !allocation || allocation->type == MemoryType::host; }

  std::shared_ptr<Allocation> allocation;
  std::byte* data;
};

/// Pageable memory, and a copy within the host, wait for the stream.
void copy(const Copy3D& shape, CUstream_st* handle) {
  CUstream_st& stream = stream_of(handle);
  const auto done = std::make_shared<bool>(false);
  submit(stream, work_for(shape));
  const Range to{shape.to.address, 1};
  if (const Range from{shape.from.address, 1}; !to.allocation || !from.allocation || (to.on_host() && from.on_host())) {
    submit(stream, {.run = [done] { *done = true; }});
    await([&, context = stream.context] { return *done || context->failure != Result::success; });
    current();
  }
}

template <class Value>
Result fill(const char* name, void* pointer, Value value, std::size_t count, CUstream_st* stream) {
  return enter(name, [&] {
    Work work = work_for(FillNode{pointer, 0, value, sizeof value, count});
    submit(stream_of(stream), std::move(work));
  });
}

}  // namespace

Work work_for(const Copy3D& copy) {
  const bool one_row = copy.height * copy.depth == 1;
  for (const Rows& rows : {copy.from, copy.to}) {
    require(rows.type == MemoryType::unified && (rows.x | rows.y | rows.z | rows.level) == 0,
            "this driver takes only plain addresses");
    require(copy.height * copy.depth != 0 && rows.height >= copy.height, "a slice is empty or too short");
    require((one_row && rows.pitch == 0) || rows.pitch >= copy.width, "a pitch is too short");
    if (rows.pitch > INT_MAX) {
      throw Refusal{Result::invalid_value};
    }
  }
  const auto offset = [copy](const Rows& rows, std::size_t row) {
    return ((row / copy.height * rows.height) + (row % copy.height)) * rows.pitch;
  };
  const std::size_t count = copy.height * copy.depth;
  const Range to{copy.to.address, offset(copy.to, count - 1) + copy.width};
  const Range from{copy.from.address, offset(copy.from, count - 1) + copy.width};
  require(!one_row || to.data + copy.width <= from.data || from.data + copy.width <= to.data, "the ranges overlap");
  return {.run =
              [=, target = to.data, source = from.data] {
                for (std::size_t row = 0; row < count; ++row) {
                  std::memcpy(target + offset(copy.to, row), source + offset(copy.from, row), copy.width);
                }
              },
          .used = {to.allocation, from.allocation}};
}

Work work_for(const FillNode& fill) {
  const Range to{fill.to, fill.width * fill.element_bytes};
  require(to.allocation && reachable(current(), *to.allocation), "the device cannot reach the memory");
  require(fill.height == 1 && 4 % fill.element_bytes == 0, "the shape is not one row of 1, 2 or 4 bytes each");
  require(reinterpret_cast<std::uintptr_t>(fill.to) % fill.element_bytes == 0, "the pointer is misaligned");
  return {.run =
              [fill, start = to.data] {
                const auto as = [&]<class Value>(Value value) {
                  std::fill_n(reinterpret_cast<Value*>(start), fill.width, value);
                };
                if (fill.element_bytes == 1) {
                  as(static_cast<std::uint8_t>(fill.value));
                } else if (fill.element_bytes == 2) {
                  as(static_cast<std::uint16_t>(fill.value));
                } else {
                  as(fill.value);
                }
              },
          .used = {to.allocation}};
}

Result cuMemcpyAsync(void* to, const void* from, std::size_t bytes, CUstream_st* stream) {
  return enter(__func__, [&] { copy({.from = {.address = from}, .to = {.address = to}, .width = bytes}, stream); });
}

Result cuMemcpy3DAsync_v2(const Copy3D* shape, CUstream_st* stream) {
  return enter(__func__, [&] { copy(*shape, stream); });
}

Result cuMemsetD8Async(void* to, unsigned char value, std::size_t count, CUstream_st* stream) {
  return fill(__func__, to, value, count, stream);
}
Result cuMemsetD16Async(void* to, unsigned short value, std::size_t count, CUstream_st* stream) {
  return fill(__func__, to, value, count, stream);
}
Result cuMemsetD32Async(void* to, unsigned value, std::size_t count, CUstream_st* stream) {
  return fill(__func__, to, value, count, stream);
}

}  // namespace soft_cuda
