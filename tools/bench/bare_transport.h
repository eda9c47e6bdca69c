// What a transport costs by itself, between the two nodes of the job that this process is in.
#pragma once

/// Both nodes call these. On node 0 they return nanoseconds, for one round trip of a small frame or for
/// `bulk_bytes` streamed from node 1 and thrown away.
double measure_ping_pong(long count);
double measure_stream(long count);
