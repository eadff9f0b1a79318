// What the templates of the library take.
#pragma once

#include <hetero/detail/backend/contract.hpp>

namespace hetero {

/// One of the tags that the front doors define, such as `Cpu`.
template <class B>
concept Backend = detail::MeetsContract<B>;

}  // namespace hetero
