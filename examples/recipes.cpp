// The snippets of docs/recipes.md, each with a check of its result.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/auto.hpp>
#include <memory>
#include <numeric>
#include <span>

#include <vector>

namespace {

constexpr auto add_bytes = [](hetero::Index i, const std::uint8_t* bytes, hetero::Sum<std::uint64_t>& sum) {
  sum += bytes[i];
};
constexpr auto square = [](hetero::Index i, float* values) { values[i] *= values[i]; };

constexpr std::size_t chunk = std::size_t{1} << 16U;

std::uint64_t sum_of_bytes(const hetero::Device<>& device, std::FILE* file) {
  std::uint64_t total = 0;
  auto list = device.create_command_list();
  std::array<hetero::HostBuffer<std::uint8_t>, 2> staging{{{device, chunk}, {device, chunk}}};
  std::array<hetero::Event, 2> copied;
  hetero::Buffer<std::uint8_t> bytes{device, chunk};
  hetero::HostBuffer<std::uint64_t> part{device, 1};
  for (std::size_t turn = 0, size = chunk; size == chunk; turn = 1 - turn) {
    copied[turn].wait();  // the device has finished with this one
    size = std::fread(staging[turn].data(), 1, chunk, file);
    list.copy(bytes.subspan(0, size), staging[turn].subspan(0, size));
    copied[turn] = list.record_event();
    list.launch(size, add_bytes, bytes, part);
    list.call([&](std::span<const std::uint64_t> sum) { total += sum[0]; }, part);
  }
  list.synchronize();
  return total;
}

bool streams_a_file() {
  const std::vector<std::uint8_t> contents(5 * chunk + 3, 7);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::tmpfile(), std::fclose};
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    return false;
  }
  const hetero::Manager manager{{.memory_limit = 2 * chunk}};
  return sum_of_bytes(manager.device(0), file.get()) == 7 * contents.size();
}

bool all_are(std::span<const float> values, float wanted) {
  return std::ranges::all_of(values, [&](float value) { return value == wanted; });
}

bool overlaps(const hetero::Device<>& device) {
  hetero::HostBuffer<float> values{device, 3 * chunk};
  std::ranges::fill(values, 3.0f);

  auto upload = device.create_command_list({.copy_engine = true});
  auto compute = device.create_command_list();
  auto download = device.create_command_list({.copy_engine = true});
  for (std::size_t first = 0; first < values.size(); first += chunk) {
    hetero::Buffer part{upload, values.subspan(first, chunk)};
    compute.wait(upload.record_event());
    compute.launch(chunk, square, part);
    download.wait(compute.record_event());
    download.copy(values.subspan(first, chunk), part);
  }  // each part goes back to the pool after its commands
  download.synchronize();
  return all_are(values, 9.0f);
}

bool uses_every_device() {
  const hetero::Manager manager{{.devices = 2}};
  std::vector<float> values(1001, 3.0f);

  const std::size_t count = manager.device_count();
  std::vector<hetero::CommandList<>> lists;
  for (const auto& device : manager.devices()) {
    const std::size_t first = values.size() * device.index() / count;
    const std::size_t end = values.size() * (device.index() + 1) / count;
    const auto share = std::span{values}.subspan(first, end - first);
    auto& list = lists.emplace_back(device.create_command_list());
    hetero::Buffer part{list, share};
    list.launch(part.size(), square, part);
    list.copy(share, part);
  }
  manager.synchronize();
  return all_are(values, 9.0f);
}

bool lends_to_the_host(const hetero::Device<>& device) {
  auto list = device.create_command_list();

  hetero::SharedBuffer<float> values{device, 100};
  list.fill(values, 1.0f);
  list.call([](std::span<float> all) { std::partial_sum(all.begin(), all.end(), all.begin()); }, values);
  list.launch(values.size(), square, values);
  return list.read(values, 99) == 10'000.0f;
}

bool reverses(const hetero::Device<>& device) {
  std::vector<float> rows(512);
  std::iota(rows.begin(), rows.end(), 0.0f);
  auto list = device.create_command_list();
  hetero::Buffer values{list, rows};
  using Row = std::array<float, 256>;
  const auto reverse_rows = [](hetero::Group<hetero::Index, Row> group, float* all) {
    Row& row = group.local();              // __shared__, or a local_accessor
    float* own = all + group.index * 256;  // blockIdx.x, or get_group(0)
    group.for_each(256, [&](hetero::Index i) { row[i] = own[i]; });
    group.for_each(256, [&](hetero::Index i) { own[i] = row[255 - i]; });  // after a barrier
  };
  list.launch(values.size() / 256, reverse_rows, values);
  return list.read(values, 0) == 255.0f && list.read(values, 511) == 256.0f;
}

bool smooths(const hetero::Device<>& device) {
  auto list = device.create_command_list();
  const int nx = 5;
  const int ny = 4;
  hetero::Buffer now{list, std::vector<float>(20)};
  hetero::Buffer next{list, now};
  const hetero::View in{now, nx, ny}, out{next, nx, ny};  // View<float, 2>
  list.fill(in.subview({1, 1}, {2, 2}), 4.0f);            // origin, extents
  const auto inside = out.subview({1, 1}, {nx - 2, ny - 2});
  list.launch(inside.extents(), [=](hetero::Index2 i) {
    inside[i] = (in(i.x, i.y + 1) + in(i.x + 2, i.y + 1) + in(i.x + 1, i.y) + in(i.x + 1, i.y + 2)) / 4;
  });
  list.copy(out.subview({0, 0}, {1, ny}), out.subview({1, 0}, {1, ny}));
  return list.read(out.subview({0, 1}, {nx, 1})) == std::vector{2.0f, 2.0f, 2.0f, 1.0f, 0.0f};
}

}  // namespace

int main() {
  const hetero::Device<> device = hetero::Manager{}.device(0);
  return streams_a_file() && overlaps(device) && uses_every_device() && lends_to_the_host(device) && reverses(device) &&
                 smooths(device)
             ? 0
             : 1;
}
