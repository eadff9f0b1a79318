// Each executable and shared library runs its own kernels. This program exports all its symbols.
#include <dlfcn.h>

#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/cuda.hpp>

#include "libraries.hpp"
#include "step.hpp"
#include "support/helpers.hpp"

namespace test {

namespace {

using Ints = std::vector<int>;

/// The program has no GPU code for this.
void sort_in_program(hetero::CommandList<hetero::Cuda>& list, hetero::Buffer<int>& keys) { hetero::sort(list, keys); }

class Plugin : hetero::detail::Immovable {
 public:
  explicit Plugin(const std::string& name)
      : path_{PLUGIN_FOLDER "/libplugin_" + name + ".so"}, handle_{dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)} {
    REQUIRE(handle_ != nullptr);
  }

  ~Plugin() {
    dlclose(handle_);
    CHECK(dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
  }

  template <class Result = void, class... Args>
  Result call(const char* name, Args&... args) const {
    void* function = dlsym(handle_, name);
    REQUIRE(function != nullptr);
    return reinterpret_cast<Result (*)(Args&...)>(function)(args...);
  }

  Ints step_on(const hetero::Device<>& device) const {
    auto list = device.create_command_list();
    hetero::Buffer<int> out{device, 2};
    call("launch_step", list, out);
    return list.read(out);
  }

 private:
  std::string path_;
  void* handle_;
};

}  // namespace

TEST_CASE("a program and its plugins each run their own kernel of one name", "[libraries]") {
  const Plugin first{"1"};
  const Plugin second{"2"};
  const hetero::Manager manager{{.backend = GENERATE("cpu", "checked", "cuda", "level_zero")}};
  auto list = manager.device(0).create_command_list();
  hetero::Buffer<int> out{list.device(), 2};
  list.launch(out.size(), step, out);
  CHECK(list.read(out) == Ints{0, 1});
  CHECK(first.step_on(list.device()) == Ints{10, 11});
  CHECK(second.step_on(list.device()) == Ints{20, 21});
}

TEST_CASE("a plugin that takes the place of another runs its own kernel", "[libraries]") {
  const hetero::Manager manager{{.backend = GENERATE("cuda", "level_zero")}};
  // The last two differ in one number, so the loader is likely to put their modules at one address.
  for (const int version : {1, 2, 3, 2, 3}) {
    CHECK(Plugin{std::to_string(version)}.step_on(manager.device(0)) == Ints{10 * version, (10 * version) + 1});
  }
}

TEST_CASE("a library sorts on a GPU, though the program has the same call and no code for it", "[libraries]") {
  const Plugin plugin{"1"};
  auto list = hetero::Manager<hetero::Cuda>{}.device(0).create_command_list();
  const Ints values{3, 1, 2};
  hetero::Buffer keys{list, values};
  expect_error(Errc::unsupported, {"link hetero::algorithm"}, [&] { sort_in_program(list, keys); });
  plugin.call("sort_keys", list, keys);
  CHECK(list.read(keys) == Ints{1, 2, 3});
}

TEST_CASE("the first device can run the kernels of whoever opens the Manager", "[libraries]") {
  using enum hetero::DeviceType;
  const hetero::Manager lacks_sort;
  CHECK(lacks_sort.device(0).properties().type == cpu);
  CHECK(lacks_sort.device(1).properties().type == gpu);
  CHECK(maker::first_type() == gpu);

  const auto [name, first] = GENERATE(table<const char*, hetero::DeviceType>({{"1", gpu}, {"without_modules", cpu}}));
  const Plugin plugin{name};
  hetero::Manager manager = lacks_sort;
  plugin.call("open_manager", manager);
  CHECK(manager.device_count() == lacks_sort.device_count());
  CHECK(manager.device(0).properties().type == first);
  CHECK(plugin.step_on(manager.device(0)) == Ints{10, 11});
  CHECK(plugin.call<hetero::DeviceType>("dispatched_type") == first);
}

TEST_CASE("a GPU refuses a kernel that its library has no module for, and does not borrow one", "[libraries]") {
  const Plugin plugin{"without_modules"};
  const hetero::Manager manager{{.backend = GENERATE("cuda", "level_zero")}};
  expect_error(Errc::unsupported, {"step", "hetero_add_kernels"}, [&] { plugin.step_on(manager.device(0)); });
}

}  // namespace test
