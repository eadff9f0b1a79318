// The module of backends/gpu/mover.hpp.
#pragma once

#include <hetero/detail/base/text.hpp>
#include <string>

namespace hetero::detail::cu {

inline std::string mover_ptx(unsigned unit) {
  const unsigned bits = 8 * unit;
  return concat(R"(.version 6.0
.target sm_60
.address_size 64
.visible .entry move_kernel(.param .align 8 .b8 values[144], .param .u64 to, .param .u64 from, .param .u64 report) {
  .reg .pred %p; .reg .b32 %i, %j, %k; .reg .b64 %address, %value;
  mov.u32 %i, %ctaid.x; mov.u32 %j, %tid.x; mad.lo.u32 %i, %i, 256, %j;
  ld.param.u32 %j, [values]; setp.ge.u32 %p, %i, %j; @%p ret;
  ld.param.u64 %address, [report]; setp.ne.u64 %p, %address, 0; mov.u32 %k, 0; @%p ld.global.u32 %k, [%address];
  ld.param.u64 %address, [from]; setp.eq.u64 %p, %address, 0; @%p bra fill;
  mad.wide.u32 %address, %i, )",
                unit, ", %address; ld.global.u", bits, R"( %value, [%address]; bra store;
fill:
  ld.param.u32 %j, [values+8]; rem.u32 %j, %i, %j; mov.u64 %address, values;
  mad.wide.u32 %address, %j, 8, %address; ld.param.u64 %value, [%address+16];
store:
  setp.ne.u32 %p, %k, 0; @%p ret;
  ld.param.u64 %address, [to]; mad.wide.u32 %address, %i, )",
                unit, ", %address; st.global.u", bits, " [%address], %value;\n  ret;\n}\n");
}

}  // namespace hetero::detail::cu
