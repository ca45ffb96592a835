/* Devices and their memory, whatever the back end. */
#include "device/backend.h"

GQuark
cudet_error_quark (void)
{
  return g_quark_from_static_string ("cudet-error-quark");
}

CudetDevice *
cudet_device_new (const CudetBackend *backend)
{
  CudetDevice *device = g_new0 (CudetDevice, 1);
  device->backend = backend;
  device->cpu_level = CUDET_CPU_BASELINE;
  atomic_init (&device->references, 1);
  return device;
}

CudetDevice *
cudet_device_ref (CudetDevice *device)
{
  atomic_fetch_add (&device->references, 1);
  return device;
}

void
cudet_device_unref (CudetDevice *device)
{
  if (!device || atomic_fetch_sub (&device->references, 1) > 1)
    return;
  if (device->release)
    device->release (device->owner);
  g_free (device->name);
  g_free (device);
}

gboolean
cudet_device_equal (const CudetDevice *one, const CudetDevice *other)
{
  return one->context == other->context && one->cpu_level == other->cpu_level;
}

gboolean
cudet_device_is_cuda (const CudetDevice *device)
{
  return device->context != NULL;
}

CudetCpuLevel
cudet_device_cpu_level (const CudetDevice *device)
{
  return device->cpu_level;
}

const char *
cudet_device_name (const CudetDevice *device)
{
  return device->name;
}

const CudetGpu *
cudet_device_gpu (const CudetDevice *device)
{
  return &device->gpu;
}

void *
cudet_memory_fail (const CudetDevice *device, size_t size, GError **error)
{
  g_autofree char *amount = g_format_size_full (size, G_FORMAT_SIZE_IEC_UNITS);
  g_set_error (error, CUDET_ERROR, CUDET_ERROR_MEMORY, "%s has no room for another %s", device->name, amount);
  return NULL;
}

void *
cudet_memory_new (CudetDevice *device, CudetMemoryKind kind, size_t size, GError **error)
{
  /* NULL means failure, so even nothing gets an address. */
  return device->backend->memory_new (device, kind, MAX (size, 1), error);
}

void
cudet_memory_free (CudetDevice *device, CudetMemoryKind kind, void *memory)
{
  if (memory)
    device->backend->memory_free (device, kind, memory);
}

void *
cudet_memory_new_copy (CudetDevice *device, const void *data, size_t size, GError **error)
{
  g_autoptr (CudetStream) stream = cudet_stream_new (device, error);
  void *memory = stream ? cudet_memory_new (device, CUDET_MEMORY_DEVICE, size, error) : NULL;
  if (memory && cudet_copy (stream, memory, data, size, error) && cudet_stream_wait (stream, error))
    return memory;
  cudet_memory_free (device, CUDET_MEMORY_DEVICE, memory);
  return NULL;
}
