// What the two libraries export.
#pragma once

#include <hetero/checked.hpp>
#include <hetero/dpa.hpp>
#include <memory_resource>

namespace maker {

[[gnu::visibility("default")]] hetero::Device<hetero::Cpu> open();
[[gnu::visibility("default")]] hetero::Device<hetero::Checked> open_checked();
/// That of the first device of a `Manager<>`. This library has no kernels.
[[gnu::visibility("default")]] hetero::DeviceType first_type();
[[gnu::visibility("default")]] hetero::CommandList<hetero::Cpu> list_on(const hetero::Device<hetero::Cpu>& device);
[[gnu::visibility("default")]] hetero::Buffer<int> sevens(hetero::CommandList<hetero::Cpu>& list, std::size_t count);
[[gnu::visibility("default")]] hetero::dpa::Context context_on(const hetero::AnyDevice& device);
[[gnu::visibility("default")]] bool same_resource(const hetero::AnyDevice& device,
                                                  const std::pmr::memory_resource& other);
/// The code of the error that the wait throws, as this library catches it.
[[gnu::visibility("default")]] hetero::Errc failure_of(const hetero::Event& event);

}  // namespace maker

namespace user {

[[gnu::visibility("default")]] hetero::Device<hetero::Checked> open_checked();
/// Drops the buffer while the commands are pending.
[[gnu::visibility("default")]] hetero::Event double_into(std::span<int> result, hetero::CommandList<hetero::Cpu>& list,
                                                         hetero::Buffer<int> values);
[[gnu::visibility("default")]] hetero::Event wait_in_kernel(hetero::CommandList<hetero::Cpu>& list,
                                                            hetero::Event awaited);
[[gnu::visibility("default")]] hetero::Event take_turns(const hetero::dpa::Context& context,
                                                        const hetero::Counter& turn);
/// Two lists write one buffer.
[[gnu::visibility("default")]] hetero::Event race(hetero::CommandList<hetero::Checked>& a,
                                                  hetero::CommandList<hetero::Checked>& b);

}  // namespace user
