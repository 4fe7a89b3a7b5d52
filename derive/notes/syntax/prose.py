"""What the English or Chinese prose around a formula says about how it is meant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from derive.notes.syntax.document import Formula


class Mood(Enum):
    """How the prose introduces a formula."""

    PLAIN = auto()
    ASSUMES = auto()  # "suppose that", "subject to"
    SOLVES = auto()  # "set the derivative to zero"
    FOLLOWS = auto()  # "hence", "expanding gives"


@dataclass(frozen=True)
class Cues:
    """The bearing of the prose on one formula.

    Attributes:
        passing: It holds for a moment only: "when x = 0".
        qualifies: It is in a "where" clause of the formula before.
        varies: The prose announces a new or changed thing: "now", "instead", "define".
        cites: The prose appeals to something said elsewhere: "by (3.2)", "substituting".
        denies: The prose says that the formula is wrong, or asks whether it is.
    """

    mood: Mood = Mood.PLAIN
    passing: bool = False
    qualifies: bool = False
    varies: bool = False
    cites: bool = False
    denies: bool = False


def _any(english: str, chinese: str = "") -> re.Pattern[str]:
    """Matches a whole English word or phrase, or Chinese characters anywhere."""
    return re.compile(rf"\b(?:{english})\b" + (f"|{chinese}" if chinese else ""), re.IGNORECASE)


_ASSUMES = _any(
    r"assum\w+|suppos\w+|if|when(?:ever)?|unless|let(?! us|'s)|given|such that|subject to|s\.t|"
    r"satisf\w+|provided|requir\w+|constrain\w+|condition\w?|must|we need|wants?|ensur\w+|"
    r"impos\w+|obeys?|called|says?|said|defin\w+|property|until|iff|choose|pick|long as|"
    r"with|where|for",
    "假设|假定|假如|设|若|如果|当|满足|使得|要使|约束|条件|要求|称|定义|令|且|其中|已知|只要|需",
)
_SOLVES = _any(
    r"solv\w+|solutions?|roots?|equat(?:e|es|ing)|(?:to|be|equals?) (?:zero|0)|vanish\w*|"
    r"stationar\w+|first.order condition|critical|boundary|fixed.point|"
    r"intersect\w*|normal equations?",
    "解得|求解|解出|方程|[为于零]\\s*[0零]|置零|驻点|极值|边界|的根",
)
_FOLLOWS = _any(
    r"hence|thus|therefore|then|so|consequently|gives?|giving|yields?|gets?|obtains?|shows?|"
    r"follows? that|implies|finds?|have|see|leaves?|leads? to|(?:re)?writ\w+ as|rewrit\w+|"
    r"simplif\w+|expand\w*|reduces?|rearrang\w+|equivalent\w*|identity|inequality|always|equals|"
    r"(?:this|which|that) is|multipl\w+ out|in terms of|(?:matrix|vector) (?:form|notation)|"
    r"is just|verify|check|factor\w*|collaps\w+|cancels?|note that|because|since|indeed|becomes?",
    "则|所以|因此|于是|从而|故|得|可知|有|化简|展开|整理|即|那么|显然|写[成为作]|恒|等价",
)
_WORKING = re.compile(r"\s*(?:(?:By|After|On) )?[A-Za-z]{2,}ing\b")  # "Taking logs, …"
_PASSING = _any("if|when|whenever|at|for|case|e\\.g", "若|如果|当|时|例如|比如")
_VARIES = _any(
    r"now|if|when|case|suppose|consider|let|example|defin\w+|averag\w+|use|take|set|add\w*|"
    r"minimi[sz]\w+|maximi[sz]\w+",
    "令|设|若|如果|当|定义|记|例|取|最[大小]化",
)
_CHANGES = _any(
    r"instead|redefin\w+|normali[sz]\w+|\w*scal(?:e|ed|ing)|replac\w+|modif\w+|chang\w+|new|"
    r"another|alternativ\w+|drop\w*|ignor\w+|omit\w*|up to|convention|approximat\w+",
    "改|换|忽略|省略|略去|去掉|另",
)
_CITES = _any(
    r"since|because|using|substitut\w+|plug\w*|recall\w*|eqref|by (?:eq\w*|assumption|the fact)",
    "由于|因为|根据|代入|带入|利用|由式|结合|注意到",
)
_DENIES = _any(
    r"wrong(?:ly)?|incorrect\w*|mistake\w*|false|erroneous\w*|not true|not hold|tempt\w+|whether|"
    r"fallac\w+|absurd|contradiction|disprove|not the case|not have|cannot|never write|typo",
    "错误|不成立|不一定|是否|有误|矛盾|不能",
)
_WHERE = re.compile(
    r"[\s,，;；.。(（*]*(?::\w+:\S*\s*)?"
    r"(?:(?:where|with|for|if|when|whenever|provided|here|in which|"
    r"as long as|assuming|given|since|because)\b|其中|式中|这里)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!s\.t)(?<!\b[Ee]q)[.!?](?=\s|$)|[。！？]|"
    r"(?:^|\n)\s*(?:#.*|[*-] |\d+\. )"
)
_CLAUSE_END = re.compile(r"[,，;；]")
CONNECTOR = re.compile(r"\s*(?:[,，、]\s*)?(?:and(?: that)?|or|和|与|及|且|以及)?\s*")

_TOPICS = {
    "sigmoid": _any("sigmoid|logistic", "(?i:sigmoid)|逻辑|对数几率"),
    "complex": _any("imaginary|complex (?:number|plane|conj)\\w*", "虚数|复数"),
    "digamma": _any("digamma"),
    "Einstein": _any("einstein|summation convention", "爱因斯坦"),
    "beta": _any("beta", "贝塔|(?i:beta)"),
    "normal": _any("normal|gaussian", "正态|高斯"),
    "bits": _any("bits?|entropy|base", "比特|熵"),
    "matrices": _any("matrix|matrices", "矩阵"),
    "symmetric": _any("symmetric|symmetry", "对称"),
    "independent": _any(r"independent\w*|uncorrelated|iid|i\.i\.d", "独立|不相关"),
    "expansion": _any(r"taylor|maclaurin|expan\w+|(?:first|second|third).order|small", "泰勒|展开"),
    "labels": _any(
        "labels?|binary|one.hot|bernoulli|probabilit\\w+|distribution", "标记|标签|概率|类别"
    ),
}
_TRAITS = {
    "semidefinite": _any("semi.?definite|psd", "半正定"),
    "positive definite": _any("positive.definite", "(?<!半)正定"),
    "symmetric": _any("symmetric|covariance|precisions?|hessian|gram|kernel matrix", "对称|协方差"),
    "invertible": _any("invertible|non.?singular", "可逆"),
    "orthonormal": _any(
        "(?<!row.)ortho(?:normal|gonal)(?! rows)|unit (?:vector|length|norm)", "正交|单位向量"
    ),
    "identity": _any("identity", "单位矩?阵"),
    "diagonal": _any("diagonal", "对角"),
    "special": _any(
        r"idempotent|projection matrix|triangular|cent(?:e?red)|standardi[sz]ed|stochastic|ones",
        "幂等|中心化|三角|全1|全 1",
    ),
    "positive": _any("positive(?!.(?:semi|def|class|exam|sam|label))", "正数|正实数|正整数"),
    "random": _any("random|noise", "随机|噪声"),
    "constant": _any("constants?|fixed|deterministic|non.?random", "常数|常量"),
}
_MEMORY = 400


def cues(formulas: Sequence[Formula]) -> Iterator[Cues]:
    """The cues of each formula, in order."""
    sentence, passage, last, previous = "", "", Cues(), None
    for formula in formulas:
        before = formula.before[-_MEMORY:]
        closed = previous is not None and previous.display and bool(before.strip()) and (
            bool(re.match(r"\s*[A-Z]", before)) or previous.source.rstrip()[-1:] == "."
        )  # fmt: skip
        *earlier, tail = _SENTENCE_END.split(before)
        if earlier and formula.display and not tail.strip():
            # The sentence before still bears on the formula, but what it assumes is complete.
            tail = earlier.pop() + ","
        sentence = (tail if earlier or closed else f"{sentence} § {tail}")[-_MEMORY:]
        listed = previous is not None and not earlier and bool(CONNECTOR.fullmatch(before))
        main_clause = (
            last.passing and before.strip() in (",", "，") and _SENTENCE_END.match(formula.after)
        )
        if listed and not main_clause and previous and (previous.display or not formula.display):
            cue = last
        else:
            where = _WHERE.match(formula.before) if previous else None
            opens = bool(where and not _SENTENCE_END.search(formula.before, where.end()))
            opens = opens and not (formula.display and previous and not previous.display)
            within = last.qualifies and not earlier and not closed and not formula.display
            cue = _cues(
                sentence,
                tail,
                formula,
                qualifies=within or (opens and not _new_case(formula, previous)),
            )
        passage = ("" if previous and previous.display else passage[-_MEMORY:]) + before
        yield replace(cue, varies=True) if _CHANGES.search(passage) else cue
        last, previous = cue, formula


def _new_case(formula: Formula, previous: Formula | None) -> bool:
    """Whether "For", "If" or "With" opens a new sentence, and so looks ahead."""
    word = re.search(r"[A-Za-z]+", re.sub(r":\w+:\S*", "", formula.before))
    return bool(word and word[0][0].isupper() and word[0] not in ("Here", "Where"))


def _cues(sentence: str, tail: str, formula: Formula, *, qualifies: bool) -> Cues:
    clause = (
        _CLAUSE_END.split(tail.rstrip(" \n,，:："))[-1]
        if not tail.rstrip().endswith((",", "，"))
        else ""
    )
    following = _SENTENCE_END.split(formula.after[:_MEMORY], maxsplit=1)[0]
    rest = "" if formula.display and re.match(r"\s*[A-Z]", following) else following
    assumed = _last(_ASSUMES, clause, formula.display)
    if _SOLVES.search(sentence) or _SOLVES.search(_CLAUSE_END.split(rest)[0]):
        mood = Mood.SOLVES
    elif assumed > _last(_FOLLOWS, clause, False):
        mood = Mood.ASSUMES
    else:
        follows = _FOLLOWS.search(sentence) or _WORKING.match(sentence)
        mood = Mood.FOLLOWS if follows else Mood.PLAIN
    asks = formula.after[len(following) :][:1] in ("?", "？") and following == rest
    return Cues(
        mood,
        passing=not formula.display
        and bool(_PASSING.search(clause[-24:]) or rest.lstrip()[:1] == "时"),
        qualifies=qualifies,
        varies=bool(_VARIES.search(sentence)),
        cites=bool(_CITES.search(sentence)),
        denies=bool(_DENIES.search(sentence) or _DENIES.search(rest)) or asks,
    )


def _last(pattern: re.Pattern[str], text: str, display: bool) -> int:
    """Where the last cue ends. A preposition only counts right before an inline formula."""
    ends = [
        match.end()
        for match in pattern.finditer(text)
        if match[0].lower() not in ("with", "for", "given", "where")
        or (not display and len(text[match.end() :].split()) < 3)
    ]
    return max(ends, default=-1)


def topics(prose: str) -> set[str]:
    return {topic for topic, pattern in _TOPICS.items() if pattern.search(prose)}


def traits(before: str, after: str) -> set[str]:
    """The properties that the words next to a symbol give it: "a symmetric A", "A is random"."""
    leading = re.split(
        r"[,，;；.。:：]|\n\n|\b(?:and|of|by|to|for|with|at|on|in|from|is|are)\b|[的和与]",
        before[-60:],
    )[-1]
    linked = re.match(
        r"\s*(?:(?:is|are|be|being|denotes?|has|have)\b|均?[是为]|表示|可逆|对称|正定|正交)", after
    )
    trailing = (
        re.split(r"[;；.。，]|\b(?:and (?:an?|let|the)|of|so|then|we)\b", after[:80])[0]
        if linked
        else ""
    )
    words = f"{leading} | {trailing}"
    if re.search(r"function|函数|\b(?:not|non)\b(?!.?(?:singular|random))|不|非", words):
        return set()
    return {trait for trait, pattern in _TRAITS.items() if pattern.search(words)}
