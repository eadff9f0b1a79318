// Where the commands of a recording go.
#pragma once

#include <hetero/core/command_list.hpp>
#include <utility>

namespace hetero {

/// What `Device::record` passes to its function, for that call and that thread. It takes these commands as a
/// `CommandList` does, with the same errors, but keeps them instead of running them.
template <Backend B = Auto>
class Recorder : private CommandList<B>, detail::Immovable {
 public:
  using CommandList<B>::call;
  using CommandList<B>::copy;
  using CommandList<B>::fill;
  using CommandList<B>::launch;
  using CommandList<B>::native;
  using CommandList<B>::replay;
  using CommandList<B>::set_label;
  using CommandList<B>::signal;
  using CommandList<B>::wait;

 private:
  friend detail::Access;
  friend Device<B>;
  explicit Recorder(detail::OwnedSink sink) noexcept : CommandList<B>{std::move(sink)} {}
};

}  // namespace hetero
