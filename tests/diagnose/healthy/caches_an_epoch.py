# tf: >=2.2
import tensorflow as tf

images = tf.data.Dataset.range(600).map(lambda index: tf.ones([128, 128]) * float(index)).cache()
smooth = tf.function(lambda image: tf.matmul(image, image) / 128)
maps = [smooth(image).numpy() for image in images]
print(len(maps))
