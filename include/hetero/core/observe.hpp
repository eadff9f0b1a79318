// Gives a new Manager its observer: the backend's, the tracer, both, or usually none.
#pragma once

#include <cstdlib>
#include <hetero/base/runtime.hpp>
#include <hetero/core/observer.hpp>
#include <hetero/core/observer_pair.hpp>
#include <hetero/core/tracer.hpp>
#include <string>
#include <utility>

namespace hetero::detail {

/// `trace` is the option, which comes before HETERO_TRACE.
[[gnu::cold]] inline void observe(Runtime& runtime, const Ref<Conductor>& conductor, std::string trace,
                                  const Call& call) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
  if (const char* variable = std::getenv("HETERO_TRACE"); trace.empty() && variable != nullptr) {
    trace = variable;
  }
  Ref<Observer> observer = conductor;
  if (!trace.empty()) {
    const Ref<Observer> tracer = make_ref<Tracer>(trace, call);
    observer = conductor ? Ref<Observer>{make_ref<ObserverPair>(conductor, tracer)} : tracer;
  }
  runtime.observer = observer.get();
  runtime.observer_owner = std::move(observer);
  if (conductor) {
    runtime.pacer = &conductor->attach(runtime);
  }
}

}  // namespace hetero::detail
