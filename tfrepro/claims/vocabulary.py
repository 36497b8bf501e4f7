"""The words in which reporters say each kind of trouble, as patterns that ignore case.

Some end with the same in Spanish, Portuguese, French, German, Russian, Chinese and Japanese.
"""
# ruff: noqa: RUF001


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


ERROR_NAME = r"(?-i:\b[A-Z]\w+Error\b)"
RAISE = r"(?:rais|throw|threw|reject|refus|complain|validat|error(?:s|ed)? out)"
DENIAL = r"(?:\b(?:no|not|never|without|instead of|rather than)\b|n't)"

CRASHES = either(
    r"seg(?:mentation)?[ -]?fault|core ?dump|\babort(?:s|ed|ing)?\b|floating.point exception",
    r"\bSIG(?:SEGV|ABRT|FPE)|\bFPE\b|check[ -]?fail|null ?pointer|fatal (?:python )?error",
    r"(?:kernel|interpreter|process|python) (?:\w+ )?(?:dies|died|killed|crash)|kills? the",
)
MAY_CRASH = r"(?<!future )(?<!later )\bcrash"  # which may well mean an exception
HANGS = either(
    r"\bhang(?:s|ing|ed)?\b|\bhung\b|freez|deadlock|(?:infinite|endless|dead)[ -]loop|\bstuck\b",
    r"(?:never|(?:does not|doesn't|won't) ever) (?:return|finish|end|terminate|complete|stop|come)",
    r"(?:blocks?|runs?|spins?|waits?) (?:forever|indefinitely)",
    "se cuelga|bucle infinito|loop infinito|boucle infinie|endlosschleife|завис(?:ает|ани)",
    "卡死|卡住|死循环|ハング",
)

_MEMORY = r"\b(?:memory|RAM|RSS|footprint)\b"
_RISES = (
    r"(?:grow|increas|climb|ris(?:e|ing)|go(?:es|ing)? up|creep|accumulat|pil(?:e|ing)|balloon)"
)
LEAKS = either(
    rf"\bleak(?!y)|{_MEMORY}.*{_RISES}|{_RISES}.*{_MEMORY}",
    rf"memory.*(?:released|freed|given back)|(?:eats?|consumes?) .*{_MEMORY}",
    "fuga de memoria|vazamento|fuite (?:de )?mémoire|speicherleck|утечк|泄[漏露]|リーク",
)
SLOWS_DOWN = either(
    r"slower and slower|longer and longer|slows? down (?:over|with|as|after)",
    r"(?:progressively|increasingly|gradually|gets?|getting|becomes?) (?:\w+ )?(?:slower|longer)",
    rf"\b(?:time|duration|latency)\b(?: \w+){{0,6}} {_RISES}",
    r"(?:each|every) .* (?:longer|slower) than the",
)
RETRACES = r"\bre-?trac(?:e|es|ed|ing)\b"
IS_SLOW = either(
    r"\bslow|\bfaster\b|performance|\b(?:takes?|took|taking) .*(?:long|ages|time)|overhead",
    r"\bspeed|times (?:as long|the)|\bcosts?\b|expensive|sluggish",
    r"\blent[oae]?s?\b|langsam|медленн|慢|遅",
)

# "A small error" and "an error below 1e-9" are numbers.
_AN_ERROR = r"(?<!small )(?<!tive )(?<!lute )(?<!ding )error\b(?! (?:\w+ ){0,2}[<~]? ?\d)"
ASKS_FOR_AN_ERROR = either(
    r"\b(?:should|ought|must|supposed|expect(?:ed|s|ing)?|want(?:ed)?|please"
    r"|would be (?:better|good|nice|great|helpful)|(?:needs?|has|have) to)\b"
    r"(?![^.;]{0,25}\b(?:not|no|never|without|instead of|rather than|but|got)\b|n't)[^.;]{0,60}?"
    + either(RAISE, rf"\ban? (?:[\w`-]+ ){{0,2}}`?[\w.]*(?:{_AN_ERROR}|exception\b)", r"\bfail\b"),
    r"should(?: not|n't) (?:be )?(?:accept|allow|possible|succeed)",
    r"(?<!no )(?<!não )(?<!ne )(?:debería|deveria|devrait) "
    r"(?:lanzar|lançar|gerar|lever|rechaz|rejet)",
    r"sollte(?:(?!kein|nicht)[^.])*(?:werfen|auslösen|ablehnen|abgelehnt)",
    r"(?<!не )должн?\w+ (?:\w+ )?(?:выбр[ао]|броса|выда\w+ ошибк)|(?<!不)应[该当]?(?:抛出|报错)",
)
NAMES_AN_ERROR = either(RAISE, rf"\ban? (?:\w+ )?(?:{_AN_ERROR}|exception)", ERROR_NAME)
RAISES_NOTHING = either(
    rf"(?:\bnot|n't|\bnever|fails? to|nothing is)\W+(?:\w+\W+)?{RAISE}",
    r"silently (?:accept|succe|pass|construct|build)|\blets? [^,]{1,40} through",
    r"inconsistent\w* validat|nothing (?:checks|enforces|validates)",
    r"\bno (?:error|exception) is (?:raised|thrown)",
    r"accept\w* (?:[\w-]+ ){0,3}(?:invalid|illegal|negative|non-|out.of|zero|bad)",
    r"\b(?:miss\w*|lack\w*|no) (?:[\w-]+ ){0,3}(?:check(?:ing|s)?|validation)\b",
    r"(?:invalid|illegal|out.of.(?:range|bounds)).*(?:no|without(?: an| any)?) (?:error|exception)",
)
ALLOWS_A_RESULT = r"\beither\b|\bor (?:at least )?(?:rais|throw|return|give|produce)"

DISAGREES = either(
    r"differ|inconsisten|mismatch|disagree|discrepan|diverge|deviat|\bagree|\bmatch|\bsame\b",
    r"identical|consistent|\bequal|unlike|\bvs\b|whereas|while (?:eager|numpy|xla)",
)
# That two things are alike may be the very complaint, as with dropout that has no effect.
ARE_ALIKE = either(
    r"\b(?:same|identical|equal) (?:\w+ )?(?:output|result|value|number|sample|mask|order|weight)",
    r"\b(?:is|are|stays?|remains?) (?:\w+ )?(?:the same|identical|equal|unchanged)\b",
    r"\bha(?:s|ve) no effect",
)
ARE_UNLIKE = r"differ|inconsisten|mismatch|disagree|discrepan|diverge|deviat|\bwhereas\b"
AN_ASSERTION_FAILS = r"\bassert\w*`? (?:\w+ ){0,3}(?:fails|is failing|failed)"
IS_WRONG = r"wrong|incorrect"
WRONG_RESULT = r"(?:wrong|incorrect) (?:result|value|output)"
ROUNDING_ERROR = r"(?:relative|absolute|numerical|rounding|large|small|squared) error"
FAILS = r"\b(?:errors?|exceptions?|raise[sd]|throw[sn]|traceback)\b(?!\W+(?:an? )?(?:nan|inf)\b)"
MAY_FAIL = either(
    r"\bfail|crash|(?:not|n't) (?:\w+ )?(?:work|support|run)",
    r"\bbr(?:oke|eaks)|\bcan(?:not|'t)(?! be right)|unable",
)
# An error's bare name says too little in a sentence that is not understood.
IN_ENGLISH = (
    r"^\W*\S+\W*$|\b(?:the|is|it|with|when|of|on|for|and|to|by|from|instead|rais\w+|throws|gets?)\b"
)

# In the comments of a script:
ON_PURPOSE = r"^(?=.*(?:rais|throw|threw|error|reject|refus|fail)).*" + either(
    r"as expected|as it should|correctly|rightly|properly",
    r"contrast|comparison|on purpose|already",
)
IS_ACCEPTED = either(
    r"accept|silent|succe|(?<!as it )\bshould|\bpass(?:es)?\b",
    rf"\bno (?:error|exception)|(?:not|n't) {RAISE}|raises? nothing",
)
IS_A_CONTROL = r"\b(?:valid|control|baseline|sanity|works|normal)\b"

# What a bug may need, and this machine lacks:
SANITIZER = r"\bA(?:ddress)?SAN|sanitizer|valgrind|heap.buffer|use.after.free"
A_GPU = r"\b(?:GPUs?|CUDA|cuDNN|cuBLAS|ROCm|TensorRT|Metal)\b(?! is (?:not |un)available)"
ANOTHER_PLATFORM = either(
    r"(?-i:\b(?:Windows|[mM]ac ?OS|M[1-4]|ARM|Android|iOS)\b)",
    r"aarch64|arm64|s390x|apple silicon",
)
ELSEWHERE = {
    "a TPU": r"\bTPUs?\b",
    "another platform": ANOTHER_PLATFORM,
    "another backend of Keras": r"^(?!.*(?:tensorflow|\btf\b|\bOK\b|works)).*(?:jax|torch) backend",
    "a build with a sanitizer": SANITIZER,
}
ON_LINUX = r"\b(?:linux|ubuntu|debian|colab)\b"
NAMES_BOTH_DEVICES = r"^(?=.*\bCPU).*\b(?:GPU|CUDA)"
ON_THE_CPU_TOO = r"^(?!.*(?:differ|inconsisten|mismatch|disagree|discrepan|\bvs\b)).*" + either(
    r"\bboth\b.*\bCPU|\bCPU\b.*\bboth\b",
    r"\bCPU (?:and|as well|too)|(?:and|also) (?:on )?CPU",
)
LOG_OF_A_GPU = either(
    r"/device:GPU:\d+\}|\.cu\.cc|gpu_launch|_gpu\.(?:cc|h)",
    r"cuda_(?:dnn|blas)\.cc:\d+\] (?!Unable)",
)
