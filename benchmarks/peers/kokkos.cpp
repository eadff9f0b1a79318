// The rows `loops` on Kokkos's OpenMP backend, as its users write them.
#include <Kokkos_Core.hpp>

#include "peers.hpp"

void bench::peers::run_with_kokkos(Work work, const LoopData& data) {
  static const Kokkos::ScopeGuard kokkos{Kokkos::InitializationSettings{}.set_disable_warnings(true)};
  using Space = Kokkos::DefaultHostExecutionSpace;
  using Teams = Kokkos::TeamPolicy<Space>;
  using Tile = Kokkos::View<float*, Space::scratch_memory_space, Kokkos::MemoryUnmanaged>;
  const LoopData d = data;
  const int n = d.side;
  const int size = static_cast<int>(d.size);
  const Kokkos::RangePolicy<Space> all{0, size};
  const auto stencil = [=](int y, int x) {
    const int at = (y * n) + x;
    d.out[at] = d.x[at - 1] + d.x[at + 1] + d.x[at - n] + d.x[at + n] - (d.a * d.x[at]);
  };
  const auto stencil_3d = [=](int z, int y, int x) {
    const int at = (((z * n) + y) * n) + x;
    d.out[at] =
        d.x[at - 1] + d.x[at + 1] + d.x[at - n] + d.x[at + n] + d.x[at - (n * n)] + d.x[at + (n * n)] - (d.a * d.x[at]);
  };
  const auto docking = [=](std::size_t i) {
    float sum = 0;
    for (int atom = 0; atom < d.atom_count; ++atom) {
      sum += energy(d.atoms[atom], d.x[i], d.y[i], d.z[i]);
    }
    d.out[i] = sum;
  };
  const auto tiles = [=](const Teams::member_type& team, float& total) {
    const Tile tile{team.team_scratch(0), tile_size};
    const std::size_t first = static_cast<std::size_t>(team.league_rank()) * tile_size;
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, tile_size),
                         [&](std::size_t i) { tile(i) = d.x[first + i] * d.y[first + i]; });
    team.team_barrier();
    float part = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamVectorRange(team, tile_size - 1),
        [&](std::size_t i, float& sum) { sum += (tile(i + 1) - tile(i)) * (tile(i + 1) - tile(i)); }, part);
    total += part;
  };
  switch (work) {
    case Work::branch:
      return Kokkos::parallel_for(
          all, [=](std::size_t i) { d.out[i] = d.x[i] > 1 ? (d.a * d.x[i]) + d.b : d.x[i] * d.x[i]; });
    case Work::root:
      return Kokkos::parallel_for(all, [=](std::size_t i) { d.out[i] = Kokkos::sqrt((d.x[i] * d.x[i]) + d.b); });
    case Work::maths:
      return Kokkos::parallel_for(all, [=](std::size_t i) {
        d.out[i] = (Kokkos::exp(-d.x[i]) * Kokkos::sin(d.x[i])) + Kokkos::log(1 + d.x[i]);
      });
    case Work::saxpy:
      return Kokkos::parallel_for(all, [=](std::size_t i) { d.out[i] += d.a * d.x[i]; });
    case Work::stencil:
      return Kokkos::parallel_for(
          Kokkos::MDRangePolicy<Space, Kokkos::Rank<2>>{{1, 1}, {(size / n) - 1, n - 1}, {8, n - 2}}, stencil);
    case Work::dot:
      return Kokkos::parallel_reduce(all, [=](std::size_t i, float& sum) { sum += d.x[i] * d.y[i]; }, d.out[0]);
    case Work::stencil_3d:
      return Kokkos::parallel_for(
          Kokkos::MDRangePolicy<Space, Kokkos::Rank<3>>{
              {1, 1, 1}, {(size / n / n) - 1, n - 1, n - 1}, {1, n - 2, n - 2}},
          stencil_3d);
    case Work::docking:
      return Kokkos::parallel_for(all, docking);
    case Work::tiles:
      return Kokkos::parallel_reduce(Teams{size / static_cast<int>(tile_size), 1}.set_scratch_size(
                                         0, Kokkos::PerTeam(Tile::shmem_size(tile_size))),
                                     tiles, d.out[0]);
  }
}
