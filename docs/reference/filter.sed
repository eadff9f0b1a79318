# Shows Doxygen a header as its users see it.

# The comment at the top is the file's.
1,/^#pragma once/ s|^//|///|
1 s|^///|/// \\file\n///|
/^#pragma once/d

# Only the library can use these.
s/^ *friend [^(]*;.*//
s/^ protected:/ private:/
s/^inline constexpr bool hetero::detail::.*/struct detail;/

# Base classes whose calls are public come out of `detail`, which is hidden.
s/^namespace hetero::detail(::gpu)? \{/namespace hetero { namespace detail {/
s|^\}  // namespace hetero::detail.*|} }|
s/^namespace bases \{/} namespace bases {/
s|^\}  // namespace bases|} namespace detail {|
s/^using bases::.*//
s/detail::(gpu::)?bases::/bases::/
s/detail::(Basic|HostVisible)Buffer/bases::\1Buffer/
