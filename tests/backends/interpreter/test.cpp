// The interpreter by itself: what outside programs showed it to get wrong, and what it counts.
#include <cstring>

#include "backends/interpreter/module.hpp"
#include "support/helpers.hpp"

namespace test::interpreter {
namespace {

struct Outcome {
  std::uint32_t first_word;
  soft_gpu::Costs costs;
};

/// `body` has the address of 8 KiB in %rd1, %tid.x in %r1, and a `tile` of shared memory in %rd2.
Outcome run(const std::string& body, unsigned threads = 1, unsigned blocks = 1) {
  soft_gpu::Module module;
  soft_gpu::read_ptx(module,
                     ".shared .align 16 .b8 tile[8192]; .entry k(.param .u64 out) {"
                     ".reg .b32 %r<6>; .reg .b64 %rd<4>; .reg .pred %p;"
                     "ld.param.u64 %rd1, [out]; mov.u32 %r1, %tid.x; mov.u64 %rd2, tile;" +
                         body + "ret; }");
  std::vector<soft_gpu::Chunk> memory(32);
  const auto address = reinterpret_cast<soft_gpu::Bits>(memory.data());
  Outcome outcome{};
  soft_gpu::Launch launch{&module,
                          &module.functions.at("k"),
                          {blocks, 1, 1},
                          {threads, 1, 1},
                          0,
                          std::vector<soft_gpu::Chunk>(1),
                          blocks == 1 ? &outcome.costs : nullptr};
  std::memcpy(launch.parameters.data(), &address, sizeof address);
  soft_gpu::run(launch, 1, [&](soft_gpu::Bits) { return soft_gpu::Window{address, 8192, memory[0].bytes.data()}; });
  std::memcpy(&outcome.first_word, memory.data(), sizeof outcome.first_word);
  return outcome;
}

std::uint32_t result_of(const std::string& body) { return run(body + "st.global.u32 [%rd1], %r2;").first_word; }

/// Of 64 threads, each of which does `access` at %rd3, `stride` bytes after the one before.
soft_gpu::Costs strided(const std::string& base, int stride, const std::string& access) {
  return run("mad.wide.u32 %rd3, %r1, " + std::to_string(stride) + ", " + base + ";" + access, 64).costs;
}

}  // namespace

TEST_CASE("the interpreter's difference sets the carry unless it borrows, and its blocks hide registers") {
  CHECK(result_of("sub.cc.u32 %r2, 1, 2; addc.u32 %r2, 0, 0;") == 0);
  CHECK(result_of("sub.cc.u32 %r2, 2, 2; addc.u32 %r2, 0, 0;") == 1);
  CHECK(result_of("sub.cc.u32 %r2, 1, 2; subc.u32 %r2, 9, 4;") == 4);
  CHECK(result_of("mov.u32 %r2, 7; { .reg .b32 %r2; mov.u32 %r2, 8; }") == 7);
  CHECK_THROWS_AS(run(".reg .v4.u16 four;"), std::invalid_argument);
}

TEST_CASE("the interpreter flushes subnormal floats in an atomic sum in global memory") {
  CHECK(run("atom.global.add.f32 %r2, [%rd1], 0f00000001;").first_word == 0);
  CHECK(result_of("st.shared.u32 [%rd2], 2; atom.shared.add.f32 %r2, [%rd2], 0f00000001; ld.shared.u32 %r2, [%rd2];") ==
        3);
}

TEST_CASE("the interpreter overlaps blocks that wait for each other, each with its own shared memory") {
  // Each block takes a ticket, and waits until the one with the next has written. The last does not wait.
  CHECK(run("atom.add.u32 %r2, [%rd1+4], 1; st.shared.u32 [%rd2], %r2; setp.eq.u32 %p, %r2, 2; @%p bra go;"
            "again: ld.volatile.u32 %r3, [%rd1]; add.u32 %r3, %r3, %r2; setp.lt.u32 %p, %r3, 2; @%p bra again;"
            "go: ld.shared.u32 %r2, [%rd2]; sub.u32 %r2, 3, %r2; st.volatile.u32 [%rd1], %r2;",
            1, 3)
            .first_word == 3);
}

TEST_CASE("the interpreter counts what a warp's accesses cost") {
  const auto neighbours = strided("%rd1", 4, "ld.global.u32 %r2, [%rd3]; st.global.u32 [%rd3], %r2;");
  CHECK((neighbours.bytes_read == 256 && neighbours.bytes_written == 256 && neighbours.loads == 2));
  CHECK((neighbours.sectors == 16 && neighbours.uncoalesced == 0));
  CHECK(strided("%rd1", 64, "ld.global.u32 %r2, [%rd3];").uncoalesced == 56);
  CHECK(strided("%rd1", 0, "ld.global.u32 %r2, [%rd3];").bytes_read == 8);
  CHECK(strided("%rd2", 132, "setp.lt.u32 %p, %r1, 32; @%p ld.shared.u32 %r2, [%rd3];").bank_conflicts == 0);
  CHECK(strided("%rd2", 128, "ld.shared.u32 %r2, [%rd3];").bank_conflicts == 62);
  CHECK(strided("%rd2", 8, "ld.shared.u64 %rd3, [%rd3];").bank_conflicts == 0);
  const auto atomics = strided("%rd1", 0, "atom.add.u32 %r2, [%rd3], 1; bar.sync 0; atom.add.u32 %r2, [%rd2], 1;");
  CHECK((atomics.global_atomics == 64 && atomics.local_atomics == 64 && atomics.barriers == 1));
  // The threads that skip a round's store wait for the others before the next round.
  CHECK(strided("%rd1", 4,
                "mov.u32 %r3, 0; again: ld.global.u32 %r2, [%rd3]; add.u32 %r4, %r1, %r3; and.b32 %r4, %r4, 1;"
                "setp.eq.u32 %p, %r4, 0; @%p st.global.u32 [%rd3], %r2; add.u32 %r3, %r3, 1;"
                "setp.lt.u32 %p, %r3, 3; @%p bra again;")
            .loads == 6);
}

}  // namespace test::interpreter
