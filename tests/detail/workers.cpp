#include <atomic>
#include <hetero/detail/sync/runtime.hpp>

#include "support/helpers.hpp"

namespace test {

using hetero::detail::make_ref;
using hetero::detail::Runtime;

TEST_CASE("every posted run happens, whether the workers spin or sleep", "[workers]") {
  struct Count final : hetero::detail::RefCounted, hetero::detail::Task {
    Count() : Task{static_cast<RefCounted&>(*this)} {}
    void run(std::size_t /*unit*/) noexcept override { ++runs; }
    std::atomic<std::size_t> runs{0};
  };
  const auto runtime = make_ref<Runtime>(GENERATE(1U, 2U, 9U), GENERATE(1U, 4U));
  runtime->start({"test", {}});
  std::atomic<std::size_t> lost{0};
  on_threads(3, [&](std::size_t thread) {
    std::mt19937_64 random{thread};
    const auto task = make_ref<Count>();
    for (std::size_t round = 0, posted = 0; round < 300; ++round) {
      const std::size_t runs = 1 + random() % 3;
      runtime->workers.post(*task, runs);
      posted += runs;
      lost += eventually([&] { return task->runs == posted; }) ? 0 : 1;
    }
  });
  runtime->stop();
  CHECK(lost == 0);
}

TEST_CASE("timers run in the order of their deadlines, and stopping drops the rest", "[workers]") {
  const auto runtime = make_ref<Runtime>(1U);
  const auto token = std::make_shared<int>();
  std::atomic<int> order{0};
  runtime->timers.after(1h, [token] {});
  runtime->timers.after(1ms, [&] { order = order * 10 + 1; });
  runtime->timers.after(5ms, [&] { order = order * 10 + 2; });
  runtime->start({"test", {}});
  CHECK(eventually([&] { return order > 9; }));
  runtime->stop();
  CHECK(order == 12);
  CHECK(token.use_count() == 1);
}

}  // namespace test
