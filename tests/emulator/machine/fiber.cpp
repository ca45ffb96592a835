#include "fiber.h"

#include "machine.h"

#include <sys/mman.h>
#include <unistd.h>

namespace emulator
{

void
Fiber::start (void (*entry) ())
{
  if (!stack) {
    const size_t guard = getpagesize ();
    void *pages = mmap (nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED || mprotect (pages, guard, PROT_NONE) != 0)
      fault ("there is no room for another thread's stack");
    stack = static_cast<char *> (pages);
    /* Stacks that all began at one offset in a page would fight over a few sets of the cache. */
    static unsigned count;
    top = stack + STACK_BYTES - (size_t) (count++ * 5 % 64) * 64;
  }
#ifdef __x86_64__
  /* As after a call, from an address that ends a backtrace. */
  void **return_address = reinterpret_cast<void **> (top) - 1;
  *return_address = nullptr;
  saved = { static_cast<void *> (return_address), nullptr, reinterpret_cast<void *> (entry) };
#else
  getcontext (&saved);
  saved.uc_stack = { .ss_sp = stack, .ss_flags = 0, .ss_size = (size_t) (top - stack) };
  makecontext (&saved, entry, 0);
#endif
}

} // namespace emulator
