"""Words that suggest a kind of trouble, as patterns that ignore case.

They only add a claim, which a run must then bear out. So they may be loose, and a miss costs an
answer but never makes a false one. Some end with the same in a few other languages.
"""


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


ERROR_NAME = r"(?-i:\b[A-Z]\w+Error\b)"
SIGNAL = r"seg(?:mentation)?[ -]?fault|core ?dump|floating.point exception|\bSIG(?:SEGV|ABRT|FPE)"
CRASHES = (
    r"\bcrash|\babort|\b(?:dies|died|kill(?:s|ed))\b|check[ -]?fail|\bFPE\b|null ?pointer|fatal"
)
HANGS = either(
    r"\bh[au]ng|freez|deadlock|(?:infinite|endless|dead)[ -]loop|\bstuck\b|forever|indefinitely",
    r"(?:never|not|n't) (?:\w+ )?(?:return|finish|end|terminate|complete|come)s?"
    r"(?:\W*$|\W\W| back)",
    "cuelga|infinito|infinie|endlos|hängt|завис|卡死|卡住|死循环|ハング",
)
MEMORY = r"\bmemor|\bRAM\b|\bRSS\b|\bOOM\b|mémoire|memória|speicher|памят|内存|メモリ"
LEAKS = either(
    r"\d ?[KMG]i?B\b|\bleak(?!y|\w* into)|fuga|vazamento|fuite|leck|утечк|泄[漏露]|リーク",
    rf"^(?=.*{either(MEMORY)}).*(?:grow|increas|climb|ris[ei]|\bup\b|more|higher|accumulat|releas|free)",
)
MEMORY_GROWS = either(
    rf"^(?=.*{either(MEMORY, '[KMG]i?B')}).*(?:leak|grow|increas|climb|ris[ei]|go\w* up)",
    r"^(?=.*\d ?[KMG]i?B\b).*\b(?:each|every|per|from \d)",
)
SLOWS_DOWN = either(
    r"(?:slower|longer) and (?:slower|longer)|slow\w* down|(?:each|every) .* (?:longer|slower)",
    r"(?:\w+ly|gets?|getting|becomes?) (?:\w+ )?(?:slower|longer)|\btime\b.{0,40}(?:grow|increas)",
)
IS_SLOW = either(
    r"\bslow|\bfaster\b|performance|\bt(?:akes?|ook|aking) .*(?:long|ages|time|\d)|overhead|speed",
    r"times (?:as long|the)|\bcosts?\b|expensive|\blent[oae]?s?\b|langsam|медленн|慢|遅",
)
IS_NO_FASTER = r"(?:\bno|\bnot|n't) (?:\w+ )?(?:faster|speed|improv)|as slow as|same (?:speed|time)"
LOGS = r"\blog(?:s|ged|ging)?\b|warn|message|spam|nois[ey]|silent|stderr"

_RAISE = r"(?:rais|throw|threw|reject|refus|complain|validat|error(?:s|ed)? out)"
_AN_ERROR = r"\ban? (?:[\w`,-]+ ){0,2}`?[\w.]*(?:error\b(?! (?:\w+ ){0,2}[<~]? ?\d)|exception)"
NAMES_AN_ERROR = either(_RAISE, _AN_ERROR, ERROR_NAME)
ASKS_FOR_AN_ERROR = either(
    r"\b(?:should|ought|must|supposed|expect\w*|want\w*|please|would|(?:needs?|has|have) to)\b"
    r"(?![^.;]{0,25}\b(?:not|no|never|without|instead of|rather than|but|got)\b|n't)[^.;]{0,60}?"
    + either(NAMES_AN_ERROR, r"\bfail\b"),
    r"\ban? (?:\w+ (?:or )?){0,2}(?:error|exception|check\w*) (?:is|was) (?:expected|needed)",
    r"should(?: not|n't) (?:be )?(?:accept|allow|possible|succeed)",
    r"(?<!no )(?<!não )(?<!ne )(?:debería|deveria|devrait) (?:lan[zç]ar|gerar|lever|rechaz|rejet)",
    r"sollte(?:(?!kein|nicht)[^.])*(?:werfen|auslösen|ablehnen|abgelehnt)|(?<!不)应[该当]?(?:抛出|报错)",
)
IS_ACCEPTED = either(
    rf"(?:(?<!should )(?<!must )(?<!ought )\bnot|(?<!should)n't|\bnever|fails? to|nothing is)"
    rf"\W+(?:\w+\W+)?{_RAISE}",
    r"raises? nothing|\baccept",
    r"silently (?:succe|pass|construct|build)|\blets? .{1,40} through",
    r"\b(?:miss\w*|lack\w*|no|inconsistent) (?:[\w-]+ ){0,3}(?:check(?:ing|s)?|validation)\b",
)
IS_OBSCURE = r"(?:cryptic|confusing|misleading|unclear|unhelpful|obscure) (?:\S+ ){0,2}(?:err|mess)"
LIKEWISE = r"\btoo\b|\balso\b|as well|\bsame\b|likewise|\bboth\b|consistent"
DOES_RAISE = r"\bfails\b(?! to| silently)|\braises\b(?! no)|\bthrows\b(?! no)"
IS_SILENT = r"\b(?:no|without)(?: an| any)? (?:error|exception|compl)"
ON_PURPOSE = r"^(?=.*(?:rais|thr[oe]w|error|reject|fail)).*" + either(
    "as expected|as it should|correctly|rightly|properly|contrast|on purpose"
)
FAILS = either(
    r"\b(?:errors?|exceptions?|raise[sd]|throw[sn]|traceback)\b(?!\W+(?:an? )?(?:nan|inf)\b)",
    r"\bfail|crash|(?:not|n't) (?:\w+ )?(?:work|support|run)",
    r"\bbr(?:oke|eaks)|\bcan(?:not|'t)|unable",
    r"fall[ao]|\berro\b|excep[cç]|erreur|échou|fehler|ошибк|исключен|падает|报错|错误|异常|エラー|例外|오류",
)
DISAGREES = either(
    r"diff[eé]r|inconsisten|mismatch|agree|discrepan|diverge|\bmatch|\bsame\b|identical|\bequal",
    "distint|diferen|unterschied|совпад|расход|不一|不同|相同|異な",
)
# That two things are alike may be the very complaint, as with dropout that has no effect.
ARE_ALIKE = r"\b(?:same|identical|equal|unchanged)\b|\bha(?:s|ve) no effect"
ARE_UNLIKE = r"differ|inconsisten|mismatch|disagree|discrepan|diverge|deviat|\bwhereas\b"
IN_ENGLISH = r"\b(?:the|is|it|with|when|of|for|and|from|this|that|not|should|are)\b"
IS_WRONG = r"wrong|incorrect|instead of|\bshould be\b|unexpected"
IS_EXACT = either(
    r"(?<!half.)(?<!mixed.)(?<!single.)precision|\bulps?\b|bit.?(?:wise|exact)|round(?:ing|-off)",
    r"(?:negative|signed) zero|-0\.0\b",
)
