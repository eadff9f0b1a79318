// Handles and their lifetimes.
#include "state.hpp"

namespace soft_ze {

void reject(Rule rule, const std::string& message) {
  report(rule, std::string{state().function} + ": " + message);
  throw Refusal{ZE_RESULT_ERROR_INVALID_ARGUMENT};
}

Driver& find_driver(ze_driver_handle_t handle) {
  for (Driver& driver : std::span{state().drivers}.first(state().driver_count)) {
    if (static_cast<void*>(&driver) == handle) {
      return driver;
    }
  }
  reject(Rule::handle, "not a driver");
}

Device& find_device(ze_device_handle_t handle) {
  for (Driver& driver : std::span{state().drivers}.first(state().driver_count)) {
    for (Device& device : std::span{driver.devices}.first(driver.device_count)) {
      if (static_cast<void*>(&device) == handle) {
        return device;
      }
    }
  }
  reject(Rule::handle, "not a device");
}

Device& find_device(ze_device_handle_t handle, const Context& context) {
  Device& device = find_device(handle);
  require(device.driver == context.driver, Rule::context, "the device belongs to another driver");
  return device;
}

void destroy(Object& object, Rule in_use) {
  require(object.uses == 0, in_use, "a command that has not finished still uses it");
  require(object.children == 0, Rule::children_first, "objects created from it are still alive");
  if (object.parent != nullptr) {
    --object.parent->children;
  }
  object.destroyed = true;
  auto& graveyard = state().graveyard;
  graveyard.push_back(share(object));
  state().objects.erase(&object);
  if (graveyard.size() > 1024) {
    graveyard.pop_front();
  }
}

}  // namespace soft_ze
