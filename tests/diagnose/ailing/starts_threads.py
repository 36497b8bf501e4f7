# tf: >=2.0
import threading

import tensorflow as tf

never = threading.Event()
for _ in range(60):
    total = tf.reduce_sum(tf.ones([4]))
    threading.Thread(target=never.wait, daemon=True).start()  # leak: threads
