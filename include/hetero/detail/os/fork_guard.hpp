// Notices a fork, after which the library's threads are gone and its locks may be held for good.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/pages.hpp>
#include <new>

namespace hetero::detail {

/// The test is one load, from a page that the kernel zeroes in a child.
class ForkGuard : Immovable {
 public:
  ForkGuard() {
    void* page = map_pages(1).data();
    if (page == nullptr) {
      throw std::bad_alloc{};
    }
    // An emulator may accept any advice and follow none. Then, as on an old kernel, the test is a system call.
    in_parent_ = new (page) bool{madvise(page, 1, -1) != 0 && madvise(page, 1, MADV_WIPEONFORK) == 0};
  }
  ~ForkGuard() { munmap(in_parent_, 1); }

  bool forked() const noexcept { return !*in_parent_ && getpid() != parent_; }

  void check(const Call& call) const {
    if (forked()) {
      call.fail(Errc::invalid_state, "the object belongs to process ", parent_,
                "; a forked child must open a Manager of its own");
    }
  }

 private:
  bool* in_parent_;
  pid_t parent_ = getpid();
};

}  // namespace hetero::detail
