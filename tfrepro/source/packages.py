"""The packages that may be installed because a stranger's script imports them."""

from packaging.utils import canonicalize_name

# By the module's name. All are widely used, come as wheels, and are small beside TensorFlow.
WELL_KNOWN = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "h5py": "h5py",
    "keras": "keras",
    "keras_core": "keras-core",
    "matplotlib": "matplotlib",
    "ml_dtypes": "ml-dtypes",
    "mpmath": "mpmath",
    "numpy": "numpy",
    "packaging": "packaging",
    "pandas": "pandas",
    "psutil": "psutil",
    "pytest": "pytest",
    "scipy": "scipy",
    "seaborn": "seaborn",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "sympy": "sympy",
    "tensorflow_addons": "tensorflow-addons",
    "tensorflow_probability": "tensorflow-probability",
    "tensorflow_text": "tensorflow-text",
    "tf_keras": "tf-keras",
    "tqdm": "tqdm",
    "yaml": "pyyaml",
}


def is_well_known(package: str) -> bool:
    return canonicalize_name(package) in WELL_KNOWN.values()
