// What carries out the commands of one list.
#pragma once

#include <exception>
#include <gsl/assert>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/backend/marker.hpp>
#include <memory>
#include <span>

namespace hetero::detail {

class ParallelLoop;
class Probe;

/// What a list lends its engine for one command.
struct ListResources {
  Scratch scratch;
  /// Shares a loop among the host's threads.
  ParallelLoop& loop;
  const Probe& probe;
};

/// What became of a submitted command.
struct Submission {
  /// The engine has opened the list's loop. The list submits the command again when that loop has finished.
  bool loop_opened = false;
  /// Thrown by the user's kernel, and so no error of the device.
  std::exception_ptr exception = nullptr;
};

/// The list hands over its commands in order, from one thread at a time. An exception fails the list. The host's engine
/// runs a command inside `submit`, and needs no markers; a GPU's engine only starts the command there.
/// An engine is destroyed once its last marker has been reached or has thrown.
class Engine : Immovable {
 public:
  virtual ~Engine() = default;

  /// Whether `submit` can take a copy, a fill, a launch or a native command without blocking.
  virtual bool takes(const Command& /*command*/) const noexcept { return true; }

  /// Runs or starts a command that the engine takes. A fill or a launch lives until a later marker has been reached;
  /// of a copy, only its memory does.
  virtual Submission submit(const Command& command, const ListResources& list) = 0;

  /// Carries out a command that the engine does not take, such as a staged copy, on a thread that may block. All
  /// earlier commands have finished, except before a native command. Throws only once the device is idle.
  virtual void perform(const Command& /*command*/, Scratch /*scratch*/) { Expects(false); }

  /// A marker that is reached when everything so far has finished. Throws only once the device has stopped using the
  /// memory of earlier commands.
  virtual Ref<Marker> mark(bool /*timed*/) { return {}; }

  /// Whether a marker that has not been reached may bring a kernel's failure. Until then, the engine takes only
  /// commands that the device would skip after one.
  virtual bool may_have_failed() const noexcept { return false; }
  /// After a device's error: no marker so far will be polled again.
  virtual void abandon() noexcept {}

  /// These two are for any thread. A batch is one command that does all of `commands`, which outlive it, on any engine
  /// of the device that takes batches. It is null if one of them needs the host.
  virtual bool takes_batches() const noexcept { return false; }
  virtual std::shared_ptr<const Command> batch_of(std::span<const Command* const> /*commands*/) const {
    return nullptr;
  }

  /// Makes later commands wait, on the device, for the marker of another engine, which may be of another backend or
  /// Manager. Returns false if the device cannot; the list then waits on the host.
  virtual bool follow(Marker& /*marker*/) { return false; }
};

}  // namespace hetero::detail
