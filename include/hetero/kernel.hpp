// One kernel source for every backend. A header of kernels needs no other of ours.
#pragma once

#include <hetero/core/view.hpp>
#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/atomic.hpp>
#include <hetero/kernel/define.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/index.hpp>
#include <hetero/kernel/reducers.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/detail/base/call.ipp>
#endif
