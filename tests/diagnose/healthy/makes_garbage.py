# tf: >=2.0
import tensorflow as tf


class Node:
    def __init__(self, value):
        self.value, self.parent = value, self  # only the garbage collector frees it


for step in range(1500):
    Node(tf.ones([200, 200]) * float(step))
