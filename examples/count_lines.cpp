// Streams a file through a device and counts its lines there, as `wc -l` does. While the device copies and counts one
// chunk, the host reads the next.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <hetero/auto.hpp>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace {

constexpr std::size_t block_bytes = 4096;  // one work-item's share
constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;
constexpr std::size_t chunks_in_flight = 3;

/// Fills as much of its argument as it can, and returns how much. 0 is the end.
using Source = std::function<std::size_t(std::span<char>)>;

Source open_file(const std::string& path) {
  std::FILE* opened = std::fopen(path.c_str(), "rb");
  if (opened == nullptr) {
    throw std::system_error{errno, std::generic_category(), "cannot open " + path};
  }
  return [path, file = std::shared_ptr<std::FILE>{opened, std::fclose}](std::span<char> chunk) {
    const std::size_t bytes = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) {
      throw std::system_error{errno, std::generic_category(), "cannot read " + path};
    }
    return bytes;
  };
}

/// On a terminal, shows how much has been read, once that has taken a while. It leaves the line empty.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { std::fputs(shown_ ? "\r\033[K" : "", stdout); }

  void show(std::uint64_t bytes) {
    if (const auto now = std::chrono::steady_clock::now();
        on_terminal_ && now - last_ > std::chrono::milliseconds{250}) {
      std::printf("\r%ju MiB read", std::uintmax_t{bytes >> 20U});
      std::fflush(stdout);
      last_ = now;
      shown_ = true;
    }
  }

 private:
  bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  bool shown_ = false;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

struct Count {
  std::uint64_t lines = 0;
  std::uint64_t bytes = 0;
};

Count count_lines(const hetero::Device<>& device, const Source& read) {
  struct Slot {
    hetero::HostBuffer<char> staging;
    hetero::Event copied;
  };
  std::array<Slot, chunks_in_flight> slots;
  for (Slot& slot : slots) {
    slot.staging = {device, chunk_bytes};
  }

  auto list = device.create_command_list();
  hetero::Buffer<char> text{device, chunk_bytes};
  hetero::Buffer<std::uint64_t> device_totals{device, chunk_bytes / block_bytes};
  list.fill(device_totals, 0);

  Count count;
  Progress progress;
  for (std::size_t turn = 0;; ++turn) {
    Slot& slot = slots[turn % slots.size()];
    slot.copied.wait();
    const std::size_t bytes = read(slot.staging);
    if (bytes == 0) {
      break;
    }
    list.copy(text.subspan(0, bytes), slot.staging.subspan(0, bytes));
    slot.copied = list.record_event();
    const auto count_block = [bytes](hetero::Index block, const char* letters, std::uint64_t* totals) {
      const std::size_t first = block * block_bytes;
      std::uint16_t lines = 0;  // narrow, so that more of them fit in a vector
      for (std::size_t i = first; i < std::min(first + block_bytes, bytes); ++i) {
        lines = static_cast<std::uint16_t>(lines + (letters[i] == '\n' ? 1 : 0));
      }
      totals[block] += lines;
    };
    list.launch((bytes + block_bytes - 1) / block_bytes, count_block, text, device_totals);
    progress.show(count.bytes += bytes);
  }
  const std::vector<std::uint64_t> totals = list.read(device_totals);
  count.lines = std::accumulate(totals.begin(), totals.end(), std::uint64_t{0});
  return count;
}

void list_devices(const hetero::Manager<>& manager) {
  for (const auto& driver : manager.drivers()) {
    for (const auto& device : driver.devices()) {
      const hetero::DeviceProperties& properties = device.properties();
      std::printf("device %zu: %s (%s), %zu compute units, %zu MiB\n", device.index(), properties.name.c_str(),
                  driver.name().c_str(), properties.compute_units, properties.memory >> 20U);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: count_lines FILE\n", stderr);
    return 2;
  }
  const Source source = open_file(argv[1]);
  const hetero::Manager manager;
  list_devices(manager);

  const auto start = std::chrono::steady_clock::now();
  const Count count = count_lines(manager.device(0), source);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  std::printf("lines: %ju\n", std::uintmax_t{count.lines});
  std::printf("throughput: %.2f GB/s (%ju bytes in %.3f s)\n", static_cast<double>(count.bytes) / took.count() / 1e9,
              std::uintmax_t{count.bytes}, took.count());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "count_lines: %s\n", error.what());
  return 1;
}
