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

void copy(const Copy2D& shape, CUstream_st* handle) {
  CUstream_st& stream = stream_of(handle);
  const auto extent = [&](const Rows& rows) { return ((shape.height - 1) * rows.pitch) + shape.width; };
  const Range to{shape.to.address, extent(shape.to)};
  const Range from{shape.from.address, extent(shape.from)};
  require(shape.height > 1 || to.data + shape.width <= from.data || from.data + shape.width <= to.data,
          "the ranges overlap");
  if (shape.height > 1 && !to.on_host() && !from.on_host() && (shape.to.pitch | shape.from.pitch) % 512 != 0) {
    throw Refusal{Result::invalid_value};  // as it may, for a pitch that it did not choose
  }
  const auto done = std::make_shared<bool>(false);
  submit(stream, {.run =
                      [shape, done, target = to.data, source = from.data] {
                        for (std::size_t row = 0; row < shape.height; ++row) {
                          std::memcpy(target + (row * shape.to.pitch), source + (row * shape.from.pitch), shape.width);
                        }
                        *done = true;
                      },
                  .used = {to.allocation, from.allocation}});
  if (!to.allocation || !from.allocation || (to.on_host() && from.on_host())) {
    await([&, context = stream.context] { return *done || context->failure != Result::success; });
    current();
  }
}

template <class Value>
Result fill(const char* name, void* pointer, Value value, std::size_t count, CUstream_st* stream) {
  return enter(name, [&] {
    const Range to{pointer, count * sizeof value};
    require(to.allocation && reachable(current(), *to.allocation), "the device cannot reach the memory");
    require(reinterpret_cast<std::uintptr_t>(pointer) % sizeof value == 0, "the pointer is misaligned");
    submit(stream_of(stream),
           {.run = [=, start = reinterpret_cast<Value*>(to.data)] { std::fill_n(start, count, value); },
            .used = {to.allocation}});
  });
}

}  // namespace

Result cuMemcpyAsync(void* to, const void* from, std::size_t bytes, CUstream_st* stream) {
  return enter(__func__,
               [&] { copy({.from = {.address = from}, .to = {.address = to}, .width = bytes, .height = 1}, stream); });
}

Result cuMemcpy2DAsync_v2(const Copy2D* shape, CUstream_st* stream) {
  return enter(__func__, [&] {
    for (const Rows& rows : {shape->from, shape->to}) {
      require(rows.type == MemoryType::unified && rows.x == 0 && rows.y == 0, "this driver takes only plain addresses");
      require(shape->height != 0 && rows.pitch >= shape->width && rows.pitch <= INT_MAX,
              "a pitch is too short or too long");
    }
    copy(*shape, stream);
  });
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
