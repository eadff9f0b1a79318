#include <hetero/dpa.hpp>

#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {

TEST_CASE("a failure that nobody saw is one line on stderr, with its call site", "[failures]") {
  const std::string site = "failure_report.cpp:" + std::to_string(__LINE__ + 3);
  const ChildResult child = in_child([] {
    auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
    list.launch(1, [](hetero::Index /*i*/) { throw std::runtime_error{"two\nlines, 100%s \x1b[31m"}; });
    return 0;
  });
  CHECK(child.status == 0);
  CHECK(child.error_output.ends_with(site + ": two lines, 100%s  [31m\n"));
  CHECK(std::ranges::count(child.error_output, '\n') == 1);
}

TEST_CASE("a handler that throws does not end the program", "[failures]") {
  const ChildResult child = in_child([] {
    const hetero::Manager<hetero::Cpu> manager{
        {.on_failure = [](const std::exception_ptr& e) { std::rethrow_exception(e); }}};
    manager.device(0).create_command_list().call([] { throw Boom{}; });
    return 0;
  });
  CHECK(child.status == 0);
  CHECK(child.error_output.ends_with(": boom\n"));
}

TEST_CASE("one failure is reported once, however far it spreads", "[failures]") {
  const ChildResult child = in_child([] {
    const auto device = hetero::Manager<hetero::Cpu>{}.device(0);
    const hetero::Counter gate{device};
    auto list = device.create_command_list();
    const hetero::dpa::Context context{device};
    list.wait(gate.at_least(1));
    list.call([&] { (void)hetero::Buffer<int>{device, 1}.subspan(5, 1); });
    const hetero::Event failed = list.record_event();
    for (int launch = 0; launch < 3; ++launch) {
      context.launch({.threads = 8}, [=](hetero::dpa::Self) -> hetero::dpa::Task { co_await failed; });
    }
    gate.set(1);
    return eventually([&] { return failed.ready(); }) ? 0 : 1;
  });
  INFO(child.error_output);
  CHECK(child.status == 0);
  CHECK(std::ranges::count(child.error_output, '\n') == 1);
  CHECK(child.error_output.rfind("hetero:") == 0);
}

}  // namespace test
