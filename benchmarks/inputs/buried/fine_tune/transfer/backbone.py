from tensorflow.keras import Input, Model, layers


def conv_block(x, filters, name):
    x = layers.Conv1D(filters, 3, padding="same", use_bias=False, name=f"{name}_conv")(x)
    x = layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
    return layers.ReLU(name=f"{name}_relu")(x)


def make_backbone(window, channels, widths=(4, 8)):
    x = inputs = Input((window, channels))
    for i, filters in enumerate(widths):
        x = conv_block(x, filters, f"block{i}")
    return Model(inputs, layers.GlobalAveragePooling1D()(x), name="backbone")
