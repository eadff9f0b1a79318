#include <hetero/dpa.hpp>

namespace dpa = hetero::dpa;

int main() {
  const hetero::Device device = hetero::Manager<hetero::Cpu>{}.device(0);
  const hetero::Counter counter{device};
  dpa::Context{device}.launch({}, [=](dpa::Self self) -> dpa::Task {
#pragma GCC diagnostic error "-Wunused-result"
#pragma GCC diagnostic error "-Wformat"
#if defined(EVENT_NOT_AWAITED)  // an event does nothing
    counter.at_least(1);
#elif defined(YIELD_NOT_AWAITED)  // without co_await
    self.yield();
#elif defined(LOG_FORMAT)         // the format is checked
    self.log(dpa::LogLevel::info, "%s", self.rank());  // hetero: the format is checked
#endif
    co_await counter.at_least(self.rank());
  });
}
