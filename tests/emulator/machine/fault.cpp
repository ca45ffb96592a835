/* Reports a fault with the lines of source that led to it. */
#include "grid.h"
#include "settings.h"

#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <glib.h>

namespace emulator
{

/* It prints nothing where binutils are missing. */
static void
print_source (const char *instruction)
{
  Dl_info place;
  if (!dladdr (instruction, &place))
    return;
  g_autofree char *offset = g_strdup_printf ("%tx", instruction - static_cast<char *> (place.dli_fbase));
  const char *command[] = { "addr2line", "--inlines", "--exe", place.dli_fname, offset, nullptr };
  g_autofree char *output = nullptr;
  if (!g_spawn_sync (nullptr, const_cast<char **> (command), nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &output,
          nullptr, nullptr, nullptr))
    return;
  g_auto (GStrv) lines = g_strsplit (output, "\n", -1);
  for (char **line = lines; *line; line++)
    if (**line && **line != '?' && !strstr (*line, "emulator/machine/") && !strstr (*line, "emulator/include/"))
      g_printerr ("  at %s\n", *line);
}

void
fault (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *message = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_printerr ("emulator: %s\n", message);

  if (current) {
    const Index thread = current->index, block = current->block->index;
    g_printerr ("  in thread (%u, %u, %u) of block (%u, %u, %u), on %s with seed %u\n", thread.x, thread.y, thread.z,
        block.x, block.y, block.z, gpu ().option, seed ());
  }
  void *frames[12];
  const int count = backtrace (frames, G_N_ELEMENTS (frames));
  for (int i = 1; i < count; i++)
    print_source (static_cast<char *> (frames[i]) - 1);
  if (current) {
    g_printerr ("  of the kernel\n");
    print_source (reinterpret_cast<const char *> (running_launch->kernel));
  }
  abort ();
}

} // namespace emulator
