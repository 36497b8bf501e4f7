# tf: >=1.0
import tensorflow as tf

v1 = getattr(tf.compat, "v1", tf)
getattr(v1, "disable_eager_execution", lambda: None)()


def score(rate):
    with tf.Graph().as_default(), v1.Session() as session:
        weight = v1.Variable(5.0)
        loss = tf.square(weight - 2)
        train = v1.train.GradientDescentOptimizer(rate).minimize(loss)
        session.run(v1.global_variables_initializer())
        for _ in range(60):
            session.run(train)
        return session.run(loss)


print(min(score(rate / 100) for rate in range(1, 25)))
