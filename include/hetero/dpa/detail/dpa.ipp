// All that is compiled once of the DPA layer.
#pragma once

#include <hetero/dpa/detail/connection.ipp>
#include <hetero/dpa/detail/context.ipp>
#include <hetero/dpa/detail/queues.ipp>
#include <hetero/dpa/detail/services.ipp>
