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

}  // namespace test
