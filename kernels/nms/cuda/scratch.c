/* Lays out the scratch memory of suppression on a GPU. */
#include "launch.h"
#include "nms/backend.h"

gboolean
cudet_nms_cuda (CudetStream *stream, const CudetNmsProblem *problem, GError **error)
{
  static const char states_owner, keys_owner;
  const CudetGpu *gpu = cudet_device_gpu (cudet_stream_device (stream));
  size_t images = problem->input.batch, lists = images * problem->lists;
  CudetNmsLaunch launch = { .problem = *problem, .teams = (int) MIN (lists, 4 * (size_t) gpu->multiprocessors) };

  gboolean needs_teams = problem->length > CUDET_NMS_BLOCK_KEYS;
  size_t team_keys = needs_teams ? 2 * (size_t) launch.teams * problem->length : 0;
  size_t best_keys = problem->params.best_class_only ? images * problem->length : 0;
  size_t survivors = problem->is_dense ? 2 * lists * problem->limit : 0;
  size_t bytes = (team_keys + best_keys + survivors) * sizeof (CudetKey) + images * sizeof (int);
  launch.states = cudet_stream_scratch (stream, &states_owner, lists * sizeof (CudetNmsTeamState), error);
  launch.team_keys = launch.states ? cudet_stream_scratch (stream, &keys_owner, bytes, error) : NULL;
  if (!launch.team_keys)
    return FALSE;
  launch.best_keys = launch.team_keys + team_keys;
  launch.survivors = launch.best_keys + best_keys;
  launch.survivor_counts = (int *) (launch.survivors + survivors);

  if (problem->is_dense && !cudet_fill (stream, launch.survivor_counts, 0, images * sizeof (int), error))
    return FALSE;
  return CUDET_LAUNCH (stream, error, cudet_nms_launch, &launch);
}
