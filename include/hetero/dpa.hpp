// Light threads that post transfers and react to their completions.
#pragma once

#include <hetero/dma.hpp>
#include <hetero/dpa/async_ops.hpp>
#include <hetero/dpa/connection.hpp>
#include <hetero/dpa/context.hpp>
#include <hetero/dpa/doorbell.hpp>
#include <hetero/dpa/hash_table.hpp>
#include <hetero/dpa/interrupt.hpp>
#include <hetero/dpa/message_queue.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/dpa/detail/dpa.ipp>
#endif
