from tensorflow import keras


def add_head(backbone, classes, dropout=0.2):
    inputs = keras.Input(backbone.input_shape[1:])
    # The new data set is too small to estimate statistics from.
    x = backbone(inputs, training=False)
    x = keras.layers.Dropout(dropout)(x)
    return keras.Model(inputs, keras.layers.Dense(classes)(x))


def fine_tune(backbone, windows, labels, unfreeze, learning_rate=1e-3, epochs=2):
    backbone.trainable = unfreeze
    model = add_head(backbone, classes=int(labels.max()) + 1)
    model.compile(
        optimizer=keras.optimizers.SGD(learning_rate),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    model.fit(windows, labels, batch_size=8, epochs=epochs, shuffle=False, verbose=0)
    return model
