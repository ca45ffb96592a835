/* Graphs: captured from one stream, and run in a new order each time, as far as their edges leave a choice. */
#include "driver.h"
#include "machine/settings.h"

#include <deque>
#include <set>
#include <utility>

using namespace emulator;

struct CUgraphNode_st {
  Work work;
  size_t earlier;
  std::vector<CUgraphNode> later = {};
  size_t unfinished = 0; /* of the earlier ones, in this run */
};

struct CUgraph_st {
  CUcontext context;
  std::shared_ptr<std::deque<CUgraphNode_st>> nodes;
};

static void
run_nodes (std::deque<CUgraphNode_st> &nodes)
{
  std::vector<CUgraphNode> ready;
  for (CUgraphNode_st &node : nodes)
    if ((node.unfinished = node.earlier) == 0)
      ready.push_back (&node);
  while (!ready.empty ()) {
    std::swap (ready[random_below (ready.size ())], ready.back ());
    CUgraphNode node = ready.back ();
    ready.pop_back ();
    node->work ();
    for (CUgraphNode later : node->later)
      if (--later->unfinished == 0)
        ready.push_back (later);
  }
}

static CUstream
find_capturing (CUstream stream)
{
  if (!find_stream (stream)->captured)
    fault ("the stream is not capturing a graph");
  return stream;
}

void
emulator::capture (CUstream stream, Work work)
{
  stream->captured->nodes->push_back ({ std::move (work), stream->capture_ends.size () });
  CUgraphNode node = &stream->captured->nodes->back ();
  for (CUgraphNode earlier : stream->capture_ends)
    earlier->later.push_back (node);
  stream->capture_ends = { node };
}

CUresult
cuStreamBeginCapture (CUstream stream, CUstreamCaptureMode /* mode */)
{
  EMULATOR_LOCK;
  if (find_stream (stream)->is_blocking || stream->captured)
    fault ("a capture begins on a stream that is blocking, or is capturing already");
  stream->captured = new CUgraph_st{ stream->context, std::make_shared<std::deque<CUgraphNode_st>> () };
  stream->capture_ends.clear ();
  stream->capture_status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  add_object (stream->captured);
  return CUDA_SUCCESS;
}

CUresult
cuStreamEndCapture (CUstream stream, CUgraph *graph)
{
  EMULATOR_LOCK;
  *graph = std::exchange (find_capturing (stream)->captured, nullptr);
  if (std::exchange (stream->capture_status, CU_STREAM_CAPTURE_STATUS_NONE) == CU_STREAM_CAPTURE_STATUS_ACTIVE)
    return CUDA_SUCCESS;
  cuGraphDestroy (std::exchange (*graph, nullptr));
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult
cuStreamGetCaptureInfo_v3 (CUstream stream, CUstreamCaptureStatus *status, uint64_t * /* id */, CUgraph * /* graph */,
    const CUgraphNode **nodes, const CUgraphEdgeData ** /* edges */, size_t *count)
{
  EMULATOR_LOCK;
  *status = find_stream (stream)->capture_status;
  *nodes = stream->capture_ends.data ();
  *count = stream->capture_ends.size ();
  return CUDA_SUCCESS;
}

CUresult
cuStreamUpdateCaptureDependencies_v2 (
    CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *edges, size_t count, unsigned flags)
{
  EMULATOR_LOCK;
  if (edges || flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES)
    return CUDA_ERROR_NOT_SUPPORTED;
  if (std::set (nodes, nodes + count).size () != count)
    return CUDA_ERROR_INVALID_VALUE;
  find_capturing (stream)->capture_ends.assign (nodes, nodes + count);
  return CUDA_SUCCESS;
}

CUresult
cuGraphInstantiateWithFlags (CUgraphExec *executable, CUgraph graph, unsigned long long /* flags */)
{
  EMULATOR_LOCK;
  require_object (graph);
  if (must_fail (EMULATOR_ALLOCATIONS))
    return CUDA_ERROR_OUT_OF_MEMORY;
  *executable = new CUgraph_st (*graph);
  add_object (*executable);
  return CUDA_SUCCESS;
}

CUresult
cuGraphDestroy (CUgraph graph)
{
  EMULATOR_LOCK;
  remove_object (graph);
  delete graph;
  return CUDA_SUCCESS;
}

CUresult
cuGraphExecDestroy (CUgraphExec executable)
{
  return cuGraphDestroy (executable);
}

CUresult
cuGraphLaunch (CUgraphExec executable, CUstream stream)
{
  EMULATOR_LOCK;
  require_object (executable);
  if (find_stream (stream)->captured || find_stream (stream)->context != executable->context)
    fault ("a graph is launched on a stream that is capturing, or is of another context");
  if (must_fail (EMULATOR_LAUNCHES))
    return CUDA_ERROR_LAUNCH_FAILED;
  queue (stream, [nodes = executable->nodes] { run_nodes (*nodes); });
  return CUDA_SUCCESS;
}
