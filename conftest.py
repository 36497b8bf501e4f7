"""Inside this checkout, the plugin's most used options also go without their `--tf-` prefix."""


def pytest_addoption(parser):
    group = parser.getgroup("tfrepro")
    group.addoption("--thorough", dest="tf_thorough", action="store_true", help="--tf-thorough")
    group.addoption("--device", dest="tf_device", help="--tf-device")
