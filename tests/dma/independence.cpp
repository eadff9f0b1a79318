// A domain makes nobody wait for work that has nothing to do with it.
#include <future>

#include "dma/fixture.hpp"

namespace test {
namespace {

/// Keeps a host function from returning.
class Obstruction {
 public:
  auto function() {
    return [this] {
      entered_.set_value();
      in_time_ = released_.get_future().wait_for(patience) == std::future_status::ready;
      left_.set_value();
    };
  }
  void await_entry() { entered_.get_future().wait(); }

  /// Returns whether the function was still waiting.
  bool release() {
    released_.set_value();
    left_.get_future().wait();
    return in_time_;
  }

 private:
  std::promise<void> entered_;
  std::promise<void> released_;
  std::promise<void> left_;
  bool in_time_ = false;
};

}  // namespace

TEST_CASE("the stores of a live domain do not count as dropped buffers", "[dma]") {
  Obstruction obstruction;
  DmaBench bench{{.ranks = 4, .store_bytes = 80 * mib, .device_stores = true}, {.backend = "cpu"}};
  {
    hetero::Buffer<char> dropped{bench.device, 64};
    bench.list.launch(1, [block = obstruction.function()](hetero::Index /*i*/, char* /*data*/) { block(); }, dropped);
  }
  obstruction.await_entry();
  const hetero::Buffer<char> next{bench.device, mib};
  CHECK(obstruction.release());
}

TEST_CASE("making a domain does not wait for a list whose destructor has been deferred", "[dma]") {
  Obstruction obstruction;
  Bench bench{{.backend = "cpu"}};
  auto slow = bench.device.create_command_list();
  slow.call(obstruction.function());
  obstruction.await_entry();
  bench.list.call([&] { slow = {}; });
  bench.list.synchronize();
  const dma::Domain domain{bench.device, {.device_stores = true}};
  CHECK(obstruction.release());
}

}  // namespace test
