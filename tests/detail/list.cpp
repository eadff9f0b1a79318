// The parts of a list, each by itself; and a list over an engine that the test steers.
#include <atomic>
#include <hetero/detail/list/list_state.hpp>
#include <hetero/hetero.hpp>
#include <thread>

#include "support/helpers.hpp"

namespace test {

TEST_CASE("a list is not left parked when its condition comes true meanwhile", "[list]") {
  hetero::detail::RunLock lock;
  CHECK_FALSE(lock.park_unless([] { return false; }));
  CHECK(lock.parked());
  CHECK_FALSE(lock.open());
  lock.unpark();
  int looks = 0;
  CHECK(lock.park_unless([&] { return ++looks == 2; }));
  CHECK(lock.open());
  CHECK(lock.try_lock());
  CHECK_FALSE(lock.try_lock());
  CHECK_FALSE(lock.open());
}

TEST_CASE("a list's user is the last of the program's threads to append", "[list]") {
  hetero::detail::Recovery recovery;
  CHECK_FALSE(recovery.used_by_another_thread());
  std::thread{[&] { recovery.becomes_user(); }}.join();
  {
    const hetero::detail::WorkScope queued_work;
    CHECK_FALSE(recovery.becomes_user());
  }
  CHECK(recovery.used_by_another_thread());
  recovery.note_thrown(5);
  CHECK(recovery.was_thrown(5));
  CHECK_FALSE(recovery.was_thrown(6));
  CHECK(recovery.becomes_user());
  CHECK_FALSE(recovery.becomes_user());
}

TEST_CASE("a list gives its engine what the engine takes, and has another thread perform the rest", "[list]") {
  using namespace hetero::detail;
  struct Logging final : Engine {
    explicit Logging(std::string& text) : log{text} {}
    bool takes(const Command& command) const noexcept override { return command.kind == Command::Kind::fill; }
    Submission submit(const Command& /*command*/, const ListResources& /*list*/) override {
      log += "submit ";
      return {};
    }
    void perform(const Command& /*command*/, Scratch /*scratch*/) override {
      log += "perform ";
      if (log.size() > 20) {
        throw Boom{};
      }
    }
    std::string& log;
  };
  const auto device = hetero::Manager<hetero::Cpu>{}.device(0);
  const Call call{"test", {}};
  std::string log;
  auto list = Access::make<hetero::CommandList<hetero::Cpu>>(
      open_list_on(*Access::state(device, call), std::make_unique<Logging>(log), call));
  hetero::Buffer<char> to{device, mib};
  const hetero::Buffer<char> from{device, mib};
  for (int round = 0; round < 3; ++round) {
    list.fill(to, 'x');
    list.copy(to, from);
  }
  CHECK_THROWS_AS(list.synchronize(), Boom);
  CHECK(log == "submit perform submit perform ");
}

TEST_CASE("a command that has started runs to its end, though its position fails meanwhile", "[list]") {
  const auto device = hetero::Manager<hetero::Cpu>{{.workers = 2}}.device(0);
  auto list = device.create_command_list();
  std::atomic<bool> go{false};
  std::atomic<int> items{0};
  const auto count = [&](hetero::Index) {
    ++items;
    go.wait(false);
  };
  list.launch(2, count);
  REQUIRE(eventually([&] { return items != 0; }));
  auto& state = hetero::detail::ListState::of(hetero::detail::Access::state(list, hetero::detail::Call{"test", {}}));
  state.fail_from(1, state.runtime().failures.make(std::make_exception_ptr(Boom{}), {}));
  go = true;
  go.notify_all();
  CHECK_THROWS_AS(list.synchronize(), Boom);
  list.launch(2, count);
  list.synchronize();
  CHECK(items == 4);
}

}  // namespace test
