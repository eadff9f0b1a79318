// Opens the one of several backends that an option, the environment or the machine calls for.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <hetero/core/dispatch_options.hpp>
#include <hetero/core/manager.hpp>
#include <hetero/kernel/embedded.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail {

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

template <Backend B>
Manager<B> open_backend(const DispatchOptions& given, const Site& site) {
  typename B::Options options;
  if constexpr (requires { options.devices; }) {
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
      return open_backend<B>(options_, call_.site);
    }
    if (!name_.empty() || !choice.automatic ||
        (!InternalsOf<B>::host_kernels && EmbeddedModules::tools_were_missing())) {
      return std::nullopt;
    }
    try {
      auto manager = open_backend<B>(options_, call_.site);
      return manager.device(0).properties().type == DeviceType::gpu ? std::optional{std::move(manager)} : std::nullopt;
    } catch (const Error& error) {
      if (error.code() != Errc::no_device) {
        throw;
      }
      return std::nullopt;
    }
  }

  void refuse_if_named(const Absent& choice) const {
    if (name_ == choice.name) {
      call_.fail(Errc::no_device, "the program was built without ", choice.name, "; ", choice.remedy);
    }
  }

  /// For when no backend was taken.
  template <Backend Fallback>
  Manager<Fallback> open_fallback(std::string_view valid_names) const {
    if (!name_.empty()) {
      call_.fail(Errc::invalid_argument, options_.backend.empty() ? "HETERO_BACKEND" : "the option backend", " is \"",
                 one_line(given_), "\"; the backends are ", valid_names);
    }
    return open_backend<Fallback>(options_, call_.site);
  }

 private:
  const DispatchOptions& options_;
  Call call_;
  std::string given_;
  std::string name_;
};

template <Backend Fallback, std::size_t Next, class Function, class... Choices>
std::invoke_result_t<Function, Manager<Fallback>&> dispatch_from(const std::tuple<Choices...>& all,
                                                                 const Request& request, Function&& function) {
  if constexpr (Next == sizeof...(Choices)) {
    const auto names = [](const auto& first, const auto&... rest) {
      return concat(first.name, concat(", ", rest.name)...);
    };
    auto manager = request.open_fallback<Fallback>(std::apply(names, all));
    return std::forward<Function>(function)(manager);
  } else {
    if constexpr (std::same_as<std::tuple_element_t<Next, std::tuple<Choices...>>, Absent>) {
      request.refuse_if_named(std::get<Next>(all));
    } else if (auto manager = request.open(std::get<Next>(all))) {
      return std::forward<Function>(function)(*manager);
    }
    return dispatch_from<Fallback, Next + 1>(all, request, std::forward<Function>(function));
  }
}

}  // namespace hetero::detail
