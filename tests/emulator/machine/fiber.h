/* A stack of its own for each CUDA thread, and the switch between them. */
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace emulator
{

class Fiber
{
public:
  /* Prepares to run `entry`, which never returns. A fiber that is never started stands for the host's own stack. */
  void start (void (*entry) ());
  /* Leaves this fiber, which is the running one, until another switches back to it. */
  void switch_to (Fiber &next);

  bool holds (const void *address) const { return (uintptr_t) address - (uintptr_t) stack < STACK_BYTES; }

private:
  static constexpr size_t STACK_BYTES = 128 << 10;

  char *stack = nullptr, *top = nullptr;
#ifdef __x86_64__
  struct {
    void *stack_pointer, *frame_pointer, *instruction;
  } saved = {};
#else
  ucontext_t saved;
#endif
};

#ifdef __x86_64__
/* The compiler saves whatever is live, since all is clobbered. Being inline, the switch keeps the processor's record of
 * calls and returns in step, and that makes it several times faster. */
[[gnu::always_inline]] inline void
Fiber::switch_to (Fiber &next)
{
  void *from = &saved, *to = &next.saved;
  asm volatile ("lea 1f(%%rip), %%rax\n"
                "mov %%rsp, (%0); mov %%rbp, 8(%0); mov %%rax, 16(%0)\n"
                "mov (%1), %%rsp; mov 8(%1), %%rbp; jmp *16(%1)\n"
                "1:"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2",
      "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
      "memory", "cc");
}
#else
/* This makes a system call, and is about ten times slower. */
inline void
Fiber::switch_to (Fiber &next)
{
  swapcontext (&saved, &next.saved);
}
#endif

} // namespace emulator
