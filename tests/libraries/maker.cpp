#include <hetero/auto.hpp>

#include "libraries.hpp"

namespace maker {

hetero::Device<hetero::Cpu> open() { return hetero::Manager<hetero::Cpu>{}.device(0); }
hetero::Device<hetero::Checked> open_checked() { return hetero::Manager<hetero::Checked>{}.device(0); }
hetero::DeviceType first_type() { return hetero::Manager{}.device(0).properties().type; }

hetero::CommandList<hetero::Cpu> list_on(const hetero::Device<hetero::Cpu>& device) {
  return device.create_command_list();
}

hetero::Buffer<int> sevens(hetero::CommandList<hetero::Cpu>& list, std::size_t count) {
  hetero::Buffer<int> values{list.device(), count};
  list.fill(values, 7);
  return values;
}

hetero::dpa::Context context_on(const hetero::AnyDevice& device) { return hetero::dpa::Context{device}; }

bool same_resource(const hetero::AnyDevice& device, const std::pmr::memory_resource& other) {
  return hetero::PinnedResource{device} == other;
}

hetero::Errc failure_of(const hetero::Event& event) {
  try {
    event.wait_for(std::chrono::minutes{1});  // timed, so that the work runs on this library's threads
    return {};
  } catch (const hetero::Error& error) {
    return error.code();
  }
}

}  // namespace maker
