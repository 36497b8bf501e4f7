# tf: >=2.2
import tensorflow as tf

layers = tf.keras.layers
maker = tf.keras.Sequential([layers.Dense(16, "relu"), layers.Dense(2)])
judge = tf.keras.Sequential([layers.Dense(16, "tanh"), layers.Dense(1)])
optimizers = [tf.keras.optimizers.Adam(1e-3) for _ in range(2)]
tf.random.set_seed(0)


@tf.function
def step():
    real = tf.random.normal([64, 2]) + 3
    with tf.GradientTape(persistent=True) as tape:
        fake = judge(maker(tf.random.normal([64, 4])))
        losses = [tf.nn.softplus(-fake), tf.nn.softplus(fake) + tf.nn.softplus(-judge(real))]
    for loss, model, optimizer in zip(losses, (maker, judge), optimizers):
        optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))


for _ in range(2000):
    step()
