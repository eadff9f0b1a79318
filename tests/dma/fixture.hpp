#pragma once

#include <hetero/dma.hpp>

#include "support/conformance.hpp"

namespace test {

namespace dma = hetero::dma;

struct DmaBench : Bench {
  explicit DmaBench(const dma::DomainOptions& options, const Setup& setup = {})
      : Bench{setup}, domain{device, options} {}

  dma::EffectiveAddress at(std::size_t rank, std::size_t offset = 0) const { return domain.effective(rank, {offset}); }

  template <class T = std::uint8_t>
  std::vector<T> fetch(dma::EffectiveAddress address, std::size_t count) const {
    std::vector<T> values(count);
    domain.create_endpoint().get(values, address);
    return values;
  }

  dma::Domain domain;
  dma::Endpoint endpoint = domain.create_endpoint();
};

}  // namespace test
