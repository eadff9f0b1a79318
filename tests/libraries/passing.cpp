#include <csignal>

#include "libraries.hpp"
#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {

TEST_CASE("one shared library uses and destroys the objects of another", "[libraries]") {
  const hetero::Device device = maker::open();
  const hetero::Counter gate{device};
  auto list = maker::list_on(device);
  std::vector<int> result(1'000'000);
  list.wait(gate.at_least(1));
  const hetero::Event done = user::double_into(result, list, maker::sevens(list, result.size()));
  gate.set(1);
  done.wait();
  CHECK(all_are(result, 14));
  CHECK(device.memory_stats().in_use == 0);
  CHECK(maker::same_resource(device, hetero::PinnedResource{device}));

  const hetero::Counter turn{device};
  const hetero::dpa::Context context = maker::context_on(device);
  user::take_turns(context, turn).wait();
  CHECK(turn.value() == 100);
}

TEST_CASE("a kernel of one shared library knows that it runs on the worker of another", "[libraries]") {
  const hetero::Device device = maker::open();
  const hetero::Counter never{device};
  auto list = maker::list_on(device);
  CHECK(maker::failure_of(user::wait_in_kernel(list, never.at_least(1))) == Errc::invalid_state);
}

TEST_CASE("shared libraries have one checked fault handler between them", "[libraries]") {
  const ChildResult result = in_child([] {
    struct sigaction own{};
    own.sa_handler = [](int /*signal*/) { _exit(42); };
    sigaction(SIGSEGV, &own, nullptr);
    const hetero::Device first = maker::open_checked();
    const hetero::Device second = user::open_checked();
    auto a = first.create_command_list();
    auto b = first.create_command_list();
    return maker::failure_of(user::race(a, b)) == Errc::hazard ? std::raise(SIGSEGV) : 1;
  });
  CHECK(result.status == 42);
}

}  // namespace test
