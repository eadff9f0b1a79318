// A DPA kernel drives a GPU, with no host code in between: it receives each request into device memory, launches a
// kernel on that, awaits the kernel, and sends the result back.
#include <cstdio>
#include <hetero/auto.hpp>
#include <hetero/dpa.hpp>
#include <vector>

namespace dpa = hetero::dpa;

/// Waits for the next completion, and throws if it is an error.
dpa::Task next_of(dpa::CompletionQueue queue) {
  co_await queue.readable();
  queue.poll().value_or(dpa::Completion{}).rethrow();
  queue.ack();
}

int main() {
  constexpr int requests = 3;
  std::vector<float> values(10'000, 2.0f);
  const auto device = hetero::Manager{}.device(0);
  auto list = device.create_command_list();
  hetero::Buffer<float> work{device, values.size()};
  const auto square = [](hetero::Index i, float* v) { v[i] *= v[i]; };

  const dpa::Context context{device};
  const hetero::dma::Mapping on_device = context.domain().map(work);
  const hetero::dma::Mapping on_host = context.domain().map(values);
  const hetero::dma::Extent request = on_device.extent(0, on_device.size_bytes());
  const hetero::dma::Extent own = on_host.extent(0, on_host.size_bytes());
  const dpa::CompletionQueue at_server{context};
  const dpa::CompletionQueue at_client{context};
  const dpa::Connection server{context, {.completions = at_server}};
  const dpa::Connection client{context, {.completions = at_client}};
  server.connect(client);

  context.launch({}, [&](dpa::Self /*self*/) -> dpa::Task {
    for (int served = 0; served < requests; ++served) {
      server.receive(request);
      co_await next_of(at_server);
      list.launch(work.size(), square, work);
      co_await list.record_event();
      server.send(request);
      co_await next_of(at_server);
    }
  });
  context.launch({}, [&](dpa::Self /*self*/) -> dpa::Task {
    for (int asked = 0; asked < requests; ++asked) {
      client.send(own);
      co_await next_of(at_client);
      client.receive(own);
      co_await next_of(at_client);
    }
  });
  context.synchronize();

  std::printf("2, squared %d times on %s, is %g\n", requests, device.properties().name.c_str(), double{values.back()});
  return values == std::vector(values.size(), 256.0f) ? 0 : 1;
}
