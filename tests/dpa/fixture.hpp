#pragma once

#include <atomic>
#include <hetero/dpa.hpp>

#include "support/conformance.hpp"

namespace test {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
using dpa::CompletionType;
using dpa::Next;
using dpa::Self;
using dpa::Submit;

struct DpaBench : Bench {
  explicit DpaBench(const Setup& setup = {}, const dpa::ContextOptions& options = {})
      : Bench{setup}, context{device, options} {}

  hetero::Counter counter() const { return hetero::Counter{device}; }

  dpa::Context context;
};

/// Waits for the next completion, and acks it.
inline dpa::Completion next(const dpa::CompletionQueue& queue) {
  REQUIRE(queue.readable().wait_for(patience));
  const dpa::Completion completion = queue.poll().value_or(dpa::Completion{});
  queue.ack();
  return completion;
}

/// Mapped memory, on the host or on the device.
class Mapped {
 public:
  Mapped(DpaBench& bench, const Bytes& content, bool on_device) : list_{&bench.list} {
    if (on_device) {
      device_ = {bench.list, content};
      mapping_ = bench.context.domain().map(device_);
    } else {
      host_ = {bench.list, content};
      mapping_ = bench.context.domain().map(host_);
    }
    bench.list.synchronize();
  }

  dma::Extent at(std::size_t offset, std::size_t bytes) const { return {mapping_.address() + offset, bytes}; }
  dma::Extent all() const { return at(0, mapping_.size_bytes()); }
  Bytes content() const { return device_ ? read(*list_, device_) : read(*list_, host_); }

 private:
  hetero::CommandList<>* list_;
  hetero::Buffer<std::uint8_t> device_;
  hetero::HostBuffer<std::uint8_t> host_;
  dma::Mapping mapping_;
};

}  // namespace test
