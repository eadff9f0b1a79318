// A small block device over a file. The host puts requests in a ring and rings a doorbell; a thread moves the blocks by
// DMA; an interrupt wakes the host's poll.
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <hetero/dpa.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;

constexpr std::size_t block_bytes = 4096;
constexpr std::size_t blocks = 64;

struct Request {
  bool write = false;
  std::size_t block = 0;
  dma::Extent buffer;
};

class BlockDevice {
 public:
  BlockDevice(const dpa::Context& context, std::span<char> medium)
      : medium_{context.domain().map(medium)},
        events_{context},
        doorbell_{context, events_},
        copies_{context, {.completions = events_, .capacity = ring_.size()}},
        interrupt_{context},
        controller_{context.create_thread([this](dpa::Self /*self*/) { return serve(); })} {
    events_.attach(controller_);
    controller_.run();
  }

  /// The host's driver. Returns when every request has been carried out.
  void submit(std::span<const Request> requests) {
    for (const Request& request : requests) {
      await_completed(submitted_ + 1 - std::min(submitted_ + 1, ring_.size()));
      ring_[submitted_ % ring_.size()] = request;
      doorbell_.ring(++submitted_);
    }
    await_completed(submitted_);
  }

 private:
  void await_completed(std::size_t count) const {
    for (pollfd line{.fd = interrupt_.file_descriptor(), .events = POLLIN, .revents = 0}; completed_ < count;
         interrupt_.clear()) {
      poll(&line, 1, -1);
    }
  }

  dpa::Next serve() {
    while (const std::optional<dpa::Completion> event = events_.poll()) {
      events_.ack();
      event->rethrow();
      if (event->type() == dpa::CompletionType::doorbell) {
        for (const std::uint64_t rung = doorbell_.value(); started_ < rung; ++started_) {
          const Request& request = ring_[started_ % ring_.size()];
          const dma::Extent block = medium_.extent(request.block, block_bytes);
          copies_.copy(request.write ? block : request.buffer, request.write ? request.buffer : block);
        }
        doorbell_.arm();
      } else {
        ++completed_;
        interrupt_.raise();
      }
    }
    events_.arm();
    return dpa::Next::reschedule;
  }

  std::array<Request, 8> ring_;
  std::size_t submitted_ = 0;  // the host's
  std::size_t started_ = 0;    // the controller's
  std::atomic<std::size_t> completed_{0};
  dma::Mapping medium_;
  dpa::CompletionQueue events_;
  dpa::Doorbell doorbell_;
  dpa::AsyncOps copies_;
  dpa::Interrupt interrupt_;
  dpa::Thread controller_;  // last, so that it ends first
};

}  // namespace

int main() {
  constexpr std::size_t size = blocks * block_bytes;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::tmpfile(), std::fclose};
  void* mapped = file && ftruncate(fileno(file.get()), size) == 0
                     ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file.get()), 0)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED) {
    std::perror("block_device");
    return 1;
  }
  std::vector<char> written(size);
  std::vector<char> read_back(size);
  for (std::size_t i = 0; i < size; ++i) {
    written[i] = static_cast<char>(i / block_bytes + i % 61);
  }

  const dpa::Context context{hetero::Manager<hetero::Cpu>{}.device(0)};
  BlockDevice device{context, {static_cast<char*>(mapped), size}};
  const dma::Mapping source = context.domain().map(written);
  const dma::Mapping destination = context.domain().map(read_back);
  std::vector<Request> requests;
  for (const bool write : {true, false}) {
    for (std::size_t i = 0; i < blocks; ++i) {
      requests.push_back({write, blocks - 1 - i, (write ? source : destination).extent(i, block_bytes)});
    }
  }
  device.submit(requests);

  std::array<char, block_bytes> last_block{};
  const auto bytes_read = pread(fileno(file.get()), last_block.data(), block_bytes, size - block_bytes);
  const bool in_file =
      std::cmp_equal(bytes_read, block_bytes) && std::ranges::equal(last_block, std::span{written}.first(block_bytes));
  const bool intact = in_file && read_back == written;
  std::printf("%zu blocks written and read back: %s\n", blocks, intact ? "intact" : "WRONG");
  return intact ? 0 : 1;
}
