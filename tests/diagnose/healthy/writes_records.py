# tf: >=2.0
import os
import tempfile

import tensorflow as tf

with tempfile.TemporaryDirectory() as folder:
    for shard in range(30):
        with tf.io.TFRecordWriter(os.path.join(folder, f"{shard}.records")) as writer:
            for row in tf.ones([40, 50]):
                feature = tf.train.Feature(float_list=tf.train.FloatList(value=row.numpy()))
                features = tf.train.Features(feature={"row": feature})
                writer.write(tf.train.Example(features=features).SerializeToString())
    records = tf.data.TFRecordDataset(tf.io.gfile.glob(os.path.join(folder, "*")))
    print(sum(1 for _ in records))
