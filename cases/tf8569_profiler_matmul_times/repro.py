"""tfprof gives impossible times for equal matrix products.

Of ten equal 6000x6000 products on a GPU, five were given 150 ms and five as little as 10 us. A
trace has host rows, which time the enqueueing, and CUPTI rows, which time the kernel. Old tfprof
matched rows by their exact name and dropped each one whose relative start is 0. CUPTI rows are
named node:OpType and always start at 0, so kernel time never showed. On a CPU, the same rule loses
every op that happens to start within a microsecond.

Workaround: read the trace's rows directly, or upgrade (1.2 for the CPU, 1.3 for the GPU).
"""

import time

import numpy as np
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)

HOST = "/job:localhost/replica:0/task:0/gpu:0"


def profile(graph, trace):
    """The profiler's node for each op, by name."""
    if hasattr(v1, "profiler"):
        builder = v1.profiler.ProfileOptionBuilder
        options = builder(builder.time_and_memory(0, 0)).with_empty_output().build()
        root = v1.profiler.profile(graph, trace, cmd="scope", options=options)
    else:
        analyzer = tf.contrib.tfprof.model_analyzer
        options = dict(analyzer.PRINT_ALL_TIMING_MEMORY, min_bytes=0, min_micros=0)
        root = analyzer.print_model_analysis(graph, trace, tfprof_options=options)
    nodes, pending = {}, [root]
    while pending:
        node = pending.pop()
        nodes[node.name] = node
        pending.extend(node.children)
    return nodes


def reported_micros(node, device):
    """Before 1.3 there is one time for an op, whatever it ran on."""
    if device == "gpu":
        return getattr(node, "accelerator_exec_micros", node.exec_micros)
    return node.exec_micros


def row_micros(trace, name, device):
    """The op's time in the raw trace: on a GPU, the sum of its kernels."""
    return sum(
        row.op_end_rel_micros - row.op_start_rel_micros
        for stats in trace.step_stats.dev_stats
        if device == "cpu" or stats.device.endswith("/stream:all")
        for row in stats.node_stats
        if row.node_name.split(":")[0] == name
    )


def trace_products(size, pairs=5, traces=1, device="cpu"):
    """The reported graph: `pairs` independent products, then a chain through all of them."""
    experimental = getattr(getattr(tf, "config", None), "experimental", None)
    if hasattr(experimental, "enable_tensor_float_32_execution"):
        experimental.enable_tensor_float_32_execution(False)
    # The report drew from [0, 10), which overflows float32 along the chain.
    inputs = np.random.RandomState(0).uniform(0, 2 / size, [pairs, 2, size, size]).astype("float32")
    with tf.Graph().as_default() as graph, tf.device(f"/{device}:0"):
        fed = [[v1.placeholder(tf.float32, [size, size]) for _ in "ab"] for _ in range(pairs)]
        products = [tf.matmul(a, b, name="product") for a, b in fed]
        chain = tf.ones([size, size])
        for independent in products[:pairs]:
            chain = tf.matmul(chain, independent, name="product")
            products.append(chain)
    names = [product.op.name for product in products]
    feed = {fed[pair][side]: inputs[pair, side] for pair in range(pairs) for side in (0, 1)}
    config = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.allow_soft_placement = True  # the trace's rows say where the products ran
    seen = {"profiler": [], "rows": [], "wall": []}
    with v1.Session(graph=graph, config=config) as session:
        options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE)
        # On every release, a first trace bills one-off set-up to the first product.
        seen["result"] = session.run(chain, feed, options, v1.RunMetadata())
        for _ in range(traces):
            trace = v1.RunMetadata()
            started = time.perf_counter()
            session.run(chain, feed, options, trace)  # returns once the device is done
            seen["wall"].append((time.perf_counter() - started) * 1e6)
            nodes = profile(graph, trace)
            seen["profiler"].append([reported_micros(nodes[name], device) for name in names])
            seen["rows"].append([row_micros(trace, name, device) for name in names])
    return dict({key: np.array(value) for key, value in seen.items()}, inputs=inputs)


def time_products(size, traces, device="cpu"):
    seen = trace_products(size, traces=traces, device=device)
    return {key: seen[key] for key in ("profiler", "rows", "wall")}  # the rest can be gigabytes


def replay(rows):
    """What the profiler makes of (device, name, start, micros) rows: kernel time by product."""
    names = sorted({name for device, name, _, _ in rows if device == HOST})
    with tf.Graph().as_default() as graph:
        matrix = v1.placeholder(tf.float32, [2, 2])
        for name in names:
            tf.matmul(matrix, matrix, name=name + "/")  # the slash asks for exactly this name
    trace = v1.RunMetadata()
    devices = {}
    for device, name, start, micros in rows:
        if device not in devices:
            devices[device] = trace.step_stats.dev_stats.add(device=device)
        on_host = device == HOST
        devices[device].node_stats.add(
            node_name=name if on_host else name + ":MatMul",
            all_start_micros=start,
            op_start_rel_micros=1 if on_host else 0,
            op_end_rel_micros=micros,
            all_end_rel_micros=micros,
        )
    nodes = profile(graph, trace)
    return {name: reported_micros(nodes[name], "gpu") for name in names}


def synthetic_gpu_rows(kernel_micros):
    """A made-up trace in the shape of a GPU's: the host enqueues in 20 us, and runs ahead."""
    rows, kernel_start = [], 10**6
    for index, micros in enumerate(kernel_micros):
        name = f"product{index}"
        rows.append((HOST, name, 10**6 + 20 * index, 20))
        for stream in ("/gpu:0/stream:7", "/gpu:0/stream:all"):
            rows.append((stream, name, kernel_start + 30, micros))
        kernel_start += micros
    return rows


def check_kernel_times(kernel_micros):
    reported = replay(synthetic_gpu_rows(kernel_micros))
    times = [reported[f"product{index}"] for index in range(len(kernel_micros))]
    assert times == kernel_micros, f"kernels of {kernel_micros} us are reported as {times} us"


if __name__ == "__main__":
    print("us for ten equal products on the CPU:", trace_products(200)["profiler"][0])
    check_kernel_times([150000] * 10)
