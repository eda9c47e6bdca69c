// Baselines for the two-node workloads: what the transport costs without the runtime.
#pragma once

/// Returns the nanoseconds for one round trip of a small frame. Both nodes must call it; only node 0's result
/// counts.
double measure_ping_pong(long count);
/// Returns the nanoseconds for streaming `bulk_bytes` from node 1 and discarding them. Both nodes must call
/// it.
double measure_stream(long count);
