#include <hetero/compat/basic_manager.hpp>
#include <hetero/hetero.hpp>

#include "compat/basic_manager.hpp"

namespace test {

TEST_CASE("BasicManager runs L0Manager's memory calls on the CPU") {
  l0::BasicManager<hetero::Cpu> manager{{.devices = 2, .memory_limit = 64 * mib}};
  CHECK(manager.getTotalMem(1) == 64 * mib);
  CHECK(manager.getMaxAllocationSize(1) == 64 * mib);
  SECTION("in turn") { check_memory_calls(manager); }
  SECTION("with mistakes") { check_mistakes(manager); }
  SECTION("from several threads") { check_threads(manager); }
}

}  // namespace test
