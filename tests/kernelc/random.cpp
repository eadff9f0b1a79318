// Random kernels give on a device the bits that this file's own compiler gets from them.
#include <random_kernels.hpp>
#include <set>

#include "kernel/on_device.hpp"

namespace test::random {

TEST_CASE("random kernels give the host's bits") {
  auto list = open_list();
  const std::vector<u64> in = random_values<u64>(64);
  const Buffer inputs{list, in};
  const auto check = [&]<class Kernel>(const Kernel& kernel) {
    INFO(Kernel::name);
    std::vector<u64> expected(200);
    for (Index i = 0; i < expected.size(); ++i) {
      kernel(i, in.data(), expected.data());
    }
    CHECK(std::set(expected.begin(), expected.end()).size() > 20);
    CHECK(same(after(list, expected.size(), kernel, std::vector<u64>(expected.size()), inputs), expected));
  };
  std::apply([&](const auto&... kernels) { (check(kernels), ...); }, std::tuple{RANDOM_KERNELS});
}

}  // namespace test::random
