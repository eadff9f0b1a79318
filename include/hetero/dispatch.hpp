// Chooses the backend when the program runs. Level Zero is among them where its headers are found.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <hetero/checked.hpp>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>
#include <hetero/kernel/embedded.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif

namespace hetero {

/// Beside `backend`, these are the options of the Manager that is opened.
struct DispatchOptions {
  /// If empty, HETERO_BACKEND chooses; and if that is empty too, a GPU where there is one, or else the CPU.
  std::string backend = {};
  /// For the backends that make up their devices. Level Zero lists those that the machine has.
  std::size_t devices = 1;
  std::size_t memory_limit = 0;
  std::size_t cache_limit = detail::default_cache_limit;
  std::size_t workers = 0;
  FailureHandler on_failure = nullptr;
  std::string trace = {};
};

namespace detail {

template <Backend B>
struct Choice {
  std::string_view name;
  /// Whether it is taken unasked, if its first device is a GPU.
  bool automatic = false;
};

/// A backend that the program was built without.
struct Absent {
  std::string_view name;
  std::string_view remedy;
};

/// Not `inline`: two files of one program may differ in the headers that they find.
constexpr std::tuple choices{
    Choice<Cpu>{"cpu"},
#if __has_include(<level_zero/ze_api.h>)
    Choice<LevelZero>{"level_zero", true},
#else
    Absent{"level_zero", "install its headers (libze-dev), and link hetero::level_zero"},
#endif
    Choice<Checked>{"checked"},
};

template <Backend B>
Manager<B> open_manager(const DispatchOptions& given, const Site& site) {
  typename B::Options options;
  if constexpr (std::integral<decltype(options.devices)>) {
    options.devices = given.devices;
  }
  options.memory_limit = given.memory_limit;
  options.cache_limit = given.cache_limit;
  options.workers = given.workers;
  options.on_failure = given.on_failure;
  options.trace = given.trace;
  return Manager<B>{options, site};
}

/// What the caller of `dispatch` wants.
class Request {
 public:
  Request(const DispatchOptions& options, Site site) : options_{options}, call_{"dispatch", site} {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
    const char* variable = std::getenv("HETERO_BACKEND");
    given_ = !options.backend.empty() || variable == nullptr ? options.backend : variable;
    for (const char letter : given_) {
      name_ += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
  }

  /// The Manager, if this is the backend to use.
  template <Backend B>
  std::optional<Manager<B>> open(const Choice<B>& choice) const {
    if (name_ == choice.name) {
      return open_manager<B>(options_, call_.site);
    }
    if (!name_.empty() || !choice.automatic || (!B::Internals::host_kernels && EmbeddedModules::tools_were_missing())) {
      return std::nullopt;
    }
    try {
      auto manager = open_manager<B>(options_, call_.site);
      return manager.device(0).properties().type == DeviceType::gpu ? std::optional{std::move(manager)} : std::nullopt;
    } catch (const Error& error) {
      if (error.code() != Errc::no_device) {
        throw;
      }
      return std::nullopt;
    }
  }

  std::optional<Manager<Cpu>> open(const Absent& choice) const {
    if (name_ == choice.name) {
      call_.fail(Errc::no_device, "the program was built without ", choice.name, "; ", choice.remedy);
    }
    return std::nullopt;
  }

  /// For when no backend was taken.
  Manager<Cpu> open_fallback(std::string_view valid_names) const {
    if (!name_.empty()) {
      call_.fail(Errc::invalid_argument, options_.backend.empty() ? "HETERO_BACKEND" : "the option backend", " is \"",
                 one_line(given_), "\"; the backends are ", valid_names);
    }
    return open_manager<Cpu>(options_, call_.site);
  }

 private:
  const DispatchOptions& options_;
  Call call_;
  std::string given_;
  std::string name_;
};

template <std::size_t Next, class Function, class... Choices>
std::invoke_result_t<Function, Manager<Cpu>&> dispatch_from(const std::tuple<Choices...>& all, const Request& request,
                                                            Function&& function) {
  if constexpr (Next == sizeof...(Choices)) {
    const auto names = [](const auto& first, const auto&... rest) {
      return concat(first.name, concat(", ", rest.name)...);
    };
    auto manager = request.open_fallback(std::apply(names, all));
    return std::forward<Function>(function)(manager);
  } else {
    if (auto manager = request.open(std::get<Next>(all))) {
      return std::forward<Function>(function)(*manager);
    }
    return dispatch_from<Next + 1>(all, request, std::forward<Function>(function));
  }
}

}  // namespace detail

/// Opens one backend, and returns `function(manager)`, which is compiled for all of them.
template <std::invocable<Manager<Cpu>&> Function>
decltype(auto) dispatch(const DispatchOptions& options, Function&& function, detail::Site site = {}) {
  return detail::dispatch_from<0>(detail::choices, {options, site}, std::forward<Function>(function));
}

template <std::invocable<Manager<Cpu>&> Function>
decltype(auto) dispatch(Function&& function, detail::Site site = {}) {
  return hetero::dispatch({}, std::forward<Function>(function), site);
}

}  // namespace hetero
