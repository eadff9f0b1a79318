// What `devices()` and `drivers()` return.
#pragma once

#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// A shared, fixed sequence with checked indices. Its elements live as long as the handle that gave it.
template <class T>
class HandleRange {
 public:
  HandleRange() = default;
  HandleRange(const char* what, std::vector<T> items)
      : what_{what}, items_{std::make_shared<const std::vector<T>>(std::move(items))} {}

  std::size_t size() const noexcept { return items_ ? items_->size() : 0; }
  bool empty() const noexcept { return size() == 0; }
  const T* begin() const noexcept { return items_ ? items_->data() : nullptr; }
  const T* end() const noexcept { return begin() + size(); }

  /// An operator cannot have a defaulted parameter, so the index carries the call site.
  struct Subscript {
    Subscript(std::size_t at, Site where = {}) noexcept : index{at}, site{where} {}
    std::size_t index;
    Site site;
  };

  const T& operator[](const Subscript& subscript) const {
    if (subscript.index >= size()) {
      Call{what_, subscript.site}.fail(Errc::out_of_range, "there is no index ", subscript.index, " among ", size());
    }
    return begin()[subscript.index];
  }

 private:
  const char* what_ = "";
  std::shared_ptr<const std::vector<T>> items_;
};

}  // namespace hetero::detail
