import tensorflow as tf


class Assigner(tf.keras.layers.Layer):
    """Picks the depot that is least late. Ties go to the earlier depot."""

    def __init__(self, depots, handling=0.05):
        super().__init__()
        self.positions = tf.constant([depot.position for depot in depots])
        self.speeds = tf.constant([depot.speed for depot in depots])
        self.handling = handling

    def travel_time(self, addresses):
        blocks = tf.reduce_sum(tf.abs(addresses[:, None] - self.positions), axis=-1)
        return blocks / self.speeds + self.handling

    @tf.function
    def call(self, parcels):
        addresses, deadlines = parcels[:, :2], parcels[:, 2:]
        lateness = tf.nn.relu(self.travel_time(addresses) - deadlines)
        return tf.argmin(lateness, axis=1)
