"""Tells whether a report is about something that an ordinary machine lacks."""

from tfrepro.claims.claim import Doubt, DoubtKind
from tfrepro.claims.words import Words, has

_A_GPU = r"\b(?:GPUs?|CUDA|cuDNN|cuBLAS|ROCm|TensorRT|Metal)\b(?! is (?:not |un)available)"
_HOST_MEMORY = r"(?<!GPU )\bRAM\b|(?:host|system|CPU) memory"
_BOTH_DEVICES = r"^(?=.*\bCPU).*\b(?:GPU|CUDA)"
_ON_THE_CPU_TOO = (
    r"^(?!.*(?:differ|inconsisten|mismatch|disagree|discrepan|\bvs\b)).*(?:\bboth\b.*\bCPU"
    r"|\bCPU\b.*\bboth\b|\bCPU (?:and|as well|too|only)|(?:and|also|just) (?:on )?CPU|no GPU"
    r"|even (?:on|with) (?:an? |the )?GPU)"
)
_NEEDS_OF_THE_CODE = {
    "a GPU, on which the script puts its ops": (
        r"""(?m)^[^#\n]*(?:device\(\s*f?["'][^"']*gpu|["'/:]gpu:\d["'])"""
    ),
    "a GPU for each replica of its MirroredStrategy": (
        r"(?s)\A(?!.*set_(?:logical|virtual)_device_configuration).*MirroredStrategy\("
    ),
}
_LOG_OF_A_GPU = (
    r"/device:GPU:\d+\}|\.cu\.cc|gpu_launch|_gpu\.(?:cc|h)|cuda_(?:dnn|blas)\.cc:\d+\] (?!Unable)"
)
_WORDS_OF_A_FIELD = 4  # as in "Mac OS X 10.13"
_SANITIZER = r"\bA(?:ddress)?SAN|sanitizer|valgrind|heap.buffer|use.after.free"
_ELSEWHERE = {
    "a TPU": r"\bTPUs?\b",
    "another platform": (
        r"^(?!.*\b(?:linux|ubuntu|colab)\b).*"
        r"(?:(?-i:\b(?:Windows|[mM]ac ?OS|M[1-4]|ARM|Android|iOS)\b)|aarch64|arm64|s390x|apple sil)"
    ),
    "another backend of Keras": r"^(?!.*(?:tensorflow|\btf\b|\bOK\b|works)).*(?:jax|torch) backend",
}


def doubt_of_hardware(words: Words, code: str) -> Doubt | None:
    """Say what the report needs, if a pass here would say nothing of it."""
    is_of_a_gpu = words.saying(_A_GPU) or words.mentioning(_BOTH_DEVICES)
    is_a_field = has(r"^\W*\w+:.{0,30}$", is_of_a_gpu)  # such as "Hardware: one GPU"
    if is_of_a_gpu and not is_a_field and not words.mentioning(_ON_THE_CPU_TOO):
        # A leak of the host's memory, or a slow call, may show without the card too.
        is_a_cost = has(_HOST_MEMORY, is_of_a_gpu) or has(r"\bslow", words.title)
        is_of_the_host = is_a_cost and not has(_A_GPU, words.title)
        kind = DoubtKind.NEEDS_A_GPU if is_of_the_host else DoubtKind.ABOUT_A_GPU
        return Doubt(kind, "it needs a GPU, which the report is about")
    for need, pattern in _NEEDS_OF_THE_CODE.items():
        if has(pattern, code):
            return Doubt(DoubtKind.NEEDS_A_GPU, f"it needs {need}")
    if has(_LOG_OF_A_GPU, words.text):
        return Doubt(DoubtKind.NEEDS_A_GPU, "it needs a GPU, from which the report's log comes")
    places = [place for place, pattern in _ELSEWHERE.items() if words.saying(pattern)]
    is_just_named = len(words.saying(_ELSEWHERE["another platform"]).split()) <= _WORDS_OF_A_FIELD
    is_in_the_title = has(_ELSEWHERE["another platform"], words.title)
    if has(r"\b(?:linux|ubuntu|colab)\b", words.title) or (is_just_named and not is_in_the_title):
        places = [place for place in places if place != "another platform"]
    if has(_SANITIZER, words.text):
        places.append("a build with a sanitizer")
    if not places:
        return None
    return Doubt(DoubtKind.OTHER_MACHINE, f"it needs {places[0]}, which the report is about")
