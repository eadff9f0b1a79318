// Every body of core.
#pragma once

#include <hetero/detail/base/call.ipp>
#include <hetero/detail/core/allocate.ipp>
#include <hetero/detail/core/event.ipp>
#include <hetero/detail/core/manager.ipp>
#include <hetero/detail/core/scratch.ipp>
#include <hetero/detail/core/strided.ipp>
#include <hetero/detail/core/upload.ipp>
#include <hetero/detail/launch/prepare.ipp>
#include <hetero/detail/list/list_state.ipp>
#include <hetero/detail/list/list_threads.ipp>
#include <hetero/detail/list/sink.ipp>
