// What `dispatch` and `Manager<Auto>` take.
#pragma once

#include <cstddef>
#include <hetero/detail/backend/contract.hpp>
#include <string>

namespace hetero {

/// Beside `backend`, these are the options of the Manager that is opened.
struct DispatchOptions {
  /// If empty, HETERO_BACKEND chooses; and if that is empty too, a GPU where there is one, or else the CPU.
  std::string backend = {};
  /// For the backends that make up their devices. Those of GPUs list the ones that the machine has.
  std::size_t devices = 1;
  std::size_t memory_limit = 0;
  std::size_t cache_limit = detail::default_cache_limit;
  std::size_t workers = 0;
  FailureHandler on_failure = nullptr;
  std::string trace = {};
};

}  // namespace hetero
