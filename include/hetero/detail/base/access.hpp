#pragma once

#include <utility>

namespace hetero::detail {

/// The library's own door into its public classes, which keeps their constructors and state out of the API.
struct Access {
  template <class Public, class... Args>
  static Public make(Args&&... args) {
    return Public(std::forward<Args>(args)...);
  }

  template <class Public, class... Args>
  static decltype(auto) state(Public& object, const Args&... args) {
    return object.state(args...);
  }
};

}  // namespace hetero::detail
