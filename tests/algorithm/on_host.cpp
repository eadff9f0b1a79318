// What only the host can run in reasonable time: sizes above 2^32, and two lists that really overlap.
#include <sys/mman.h>
#include <unistd.h>

#include <hetero/algorithm.hpp>
#include <numeric>

#include "support/helpers.hpp"

namespace test::algorithms_on_host {
namespace {

using hetero::Index;

TEST_CASE("a recorded scan gives its sums on two lists at once") {
  const auto device = hetero::Manager<hetero::Cpu>{{.workers = 4}}.device(0);
  auto first = device.create_command_list();
  auto second = device.create_command_list();
  const hetero::Buffer ones{first, std::vector<float>(mib, 1)};
  hetero::Buffer<float> sums{device, ones.size()};
  first.synchronize();
  const auto scan = device.record([&](auto& recorder) { hetero::inclusive_scan(recorder, sums, ones); });
  // Both write the same sums, which a sanitizer would take for a race.
  for (int round = 0; round < (sanitized ? 1 : 50); ++round) {
    first.replay(scan);
    second.wait(sanitized ? first.record_event() : hetero::Event{});
    second.replay(scan);
    device.synchronize();
    REQUIRE(first.read(sums, mib - 1) == static_cast<float>(mib));
  }
}

constexpr Index huge = (Index{1} << 32U) + 5003;

/// Zeros that take no memory until they are written.
template <class T>
struct Sparse : std::span<T> {
  Sparse()
      : std::span<T>{static_cast<T*>(mmap(nullptr, huge * sizeof(T), PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
                     huge} {
    REQUIRE(this->data() != MAP_FAILED);
    madvise(this->data(), this->size_bytes(), MADV_HUGEPAGE);
  }
  Sparse(const Sparse&) = delete;
  Sparse& operator=(const Sparse&) = delete;
  ~Sparse() { munmap(this->data(), this->size_bytes()); }

  std::span<T> all() const { return *this; }

  /// Up to element 2^32, it becomes the same 64 MiB again and again.
  void fold_onto_itself() const {
    const int file = memfd_create("folded", 0);
    REQUIRE(ftruncate(file, 64 * mib) == 0);
    for (Index first = 0; first < Index{1} << 32U; first += 64 * mib / sizeof(T)) {
      REQUIRE(mmap(this->data() + first, 64 * mib, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file,
                   0) != MAP_FAILED);
    }
    close(file);
  }
};

TEST_CASE("algorithms take more than 2^32 elements", "[huge]") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  const Sparse<std::uint32_t> in;
  const Sparse<std::uint32_t> out;
  in[3] = 1;
  in[(Index{1} << 32U) - 1] = 20;
  in[(Index{1} << 32U) + 3] = 300;
  in[huge - 1] = 4000;
  std::uint64_t count = 0;
  hetero::reduce(list, out.first(1), in.all());
  CHECK(list.read(out.all(), 0) == 4321);

  const Sparse<std::uint8_t> flags;
  flags[(Index{1} << 32U) + 3] = flags[3] = flags[huge - 1] = 1;
  hetero::compact(list, out.all(), std::span{&count, 1}, in.all(), flags.all());
  CHECK(list.read(out.first(3)) == Words{1, 300, 4000});
  CHECK(count == 3);

  out.fold_onto_itself();
  hetero::inclusive_scan(list, out.all(), in.all());
  CHECK(list.read(out.subspan((Index{1} << 32U) + 2, 2)) == Words{21, 321});
  CHECK(out[huge - 1] == 4321);
}

// These two take minutes, and the sort 17 GiB of memory and as much of a disk, so they run only when they are named.
TEST_CASE("reduce_by_key takes more than 2^32 elements", "[.vast]") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  const Sparse<std::uint32_t> in;
  const Sparse<std::uint32_t> keys;
  const Sparse<std::uint32_t> sums;
  in[3] = 1;
  in[huge - 3] = in[huge - 2] = 7;
  std::uint64_t count = 0;
  hetero::reduce_by_key(list, keys.all(), sums.all(), std::span{&count, 1}, in.all(), in.all());
  CHECK(list.read(keys.first(5)) == Words{0, 1, 0, 7, 0});
  CHECK((count == 5 && list.read(sums.first(5)) == Words{0, 1, 0, 14, 0}));
}

TEST_CASE("sort takes more than 2^32 elements", "[.vast]") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  const Sparse<std::uint32_t> keys;
  const std::unique_ptr<FILE, int (*)(FILE*)> file{std::tmpfile(), std::fclose};
  REQUIRE(ftruncate(fileno(file.get()), static_cast<off_t>(keys.size_bytes())) == 0);
  REQUIRE(mmap(keys.data(), keys.size_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fileno(file.get()), 0) !=
          MAP_FAILED);
  // An odd factor makes each number once, and then the first 5,003 of them again.
  const auto key = [](Index i) { return static_cast<std::uint32_t>(i) * 2'654'435'761U; };
  list.launch(huge, [&](Index i, std::uint32_t* all) { all[i] = key(i); }, keys.all());
  hetero::sort(list, keys.all());
  list.synchronize();
  Words twice(5003);
  std::ranges::generate(twice, [&, i = Index{0}]() mutable { return key(i++); });
  std::ranges::sort(twice);
  Words repeated;
  Index wrong = keys[0];
  for (Index i = 1; i < huge; ++i) {
    keys[i] == keys[i - 1] ? repeated.push_back(keys[i]) : void(wrong += keys[i] != keys[i - 1] + 1 ? 1U : 0U);
  }
  CHECK((wrong == 0 && repeated == twice));
}

}  // namespace
}  // namespace test::algorithms_on_host
