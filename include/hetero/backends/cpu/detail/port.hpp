// A device of the CPU backend.
#pragma once

#include <hetero/backends/cpu/detail/engine.hpp>
#include <hetero/detail/os/pages.hpp>

namespace hetero::detail::cpu {

class Port : public DevicePort {
 public:
  explicit Port(DeviceProperties properties) : properties_{std::move(properties)} {
    threads = properties_.compute_units;
  }

  DeviceProperties properties() const final { return properties_; }

  void* allocate(MemoryKind /*kind*/, std::size_t bytes, std::size_t alignment, const Call& /*call*/) override {
    return allocate_pages(bytes, alignment);
  }

  void free(void* memory, MemoryKind /*kind*/, std::size_t bytes, std::size_t /*alignment*/) noexcept override {
    free_pages(memory, bytes);
  }

  std::unique_ptr<Engine> open_engine(const DeviceState& /*owner*/, const ListOptions& /*options*/,
                                      const Call& /*call*/) override {
    return std::make_unique<HostEngine>(threads);
  }

 protected:
  DeviceProperties properties_;
};

}  // namespace hetero::detail::cpu
