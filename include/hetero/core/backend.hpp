// What the templates of the library take.
#pragma once

#include <hetero/detail/backend/contract.hpp>

namespace hetero {

/// The default backend, which <hetero/auto.hpp> defines.
struct Auto;

/// One of the tags that the front doors define, such as `Cpu`.
template <class B>
concept Backend = detail::MeetsContract<B>;

}  // namespace hetero
