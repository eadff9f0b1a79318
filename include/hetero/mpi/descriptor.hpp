// What one rank sends to another, by any means, so that it can use a mapping, a counter or a connection.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/counter.hpp>
#include <hetero/dma/mapping.hpp>
#include <hetero/dpa/connection.hpp>

namespace hetero {
namespace detail {

struct DescriptorData {
  std::uint64_t communicator = 0;
  std::size_t rank = 0;
  std::uint64_t object = 0;
  std::uint64_t domain = 0;
  AreaId area = {};
  std::size_t bytes = 0;
  Use allowed = Use::none;
};

template <class T>
concept Shareable = std::same_as<T, dma::Mapping> || std::same_as<T, Counter> || std::same_as<T, dpa::Connection>;

}  // namespace detail

namespace mpi {

/// A trivially copyable value. It is valid on the ranks of the communicator whose `share` made it; a default one on
/// none.
template <detail::Shareable T>
class Descriptor {
 public:
  Descriptor() = default;

 private:
  friend detail::Access;
  explicit Descriptor(const detail::DescriptorData& data) noexcept : data_{data} {}
  const detail::DescriptorData& state() const noexcept { return data_; }

  detail::DescriptorData data_;
};

}  // namespace mpi
}  // namespace hetero
