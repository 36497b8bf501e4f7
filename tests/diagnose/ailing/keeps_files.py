# tf: >=1.0
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()

one, files = tf.constant(1.0) + v1.placeholder_with_default(0.0, []), []
with v1.Session() as session:
    for step in range(80):
        files.append(open(f"{step}.log", "w"))  # noqa: SIM115  # leak: descriptors
        print(session.run(one), file=files[-1])
