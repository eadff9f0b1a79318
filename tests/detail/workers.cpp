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
  const auto runtime =
      make_ref<Runtime>(GENERATE(1U, 2U, 9U), nullptr, hetero::detail::Call{"test", {}}, GENERATE(1U, 4U));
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
  struct Digit final : hetero::detail::RefCounted, hetero::detail::Timer {
    Digit(std::atomic<int>& all, int own) : digits{&all}, digit{own} {}
    void on_timer() noexcept override { *digits = *digits * 10 + digit; }
    std::atomic<int>* digits;
    int digit;
  };
  const auto runtime = make_ref<Runtime>(1U, nullptr, hetero::detail::Call{"test", {}});
  std::atomic<int> order{0};
  const auto set = [&](auto delay, int digit) {
    auto timer = make_ref<Digit>(order, digit);
    runtime->timers.after(delay, *timer, timer.get());
    return timer;
  };
  const auto dropped = set(1h, 9);
  set(1ms, 1);
  set(5ms, 2);
  runtime->start({"test", {}});
  CHECK(eventually([&] { return order > 9; }));
  runtime->stop();
  CHECK(order == 12);
  CHECK(dropped->use_count() == 1);
}

}  // namespace test
